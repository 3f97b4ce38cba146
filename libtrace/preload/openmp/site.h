/* The places of constructs in the program. */
#ifndef EMBER_PRELOAD_OPENMP_SITE_H
#define EMBER_PRELOAD_OPENMP_SITE_H

#include "preload/openmp/frame.h"

/* The pragma that a compiler outlined this function from. */
static inline ember_site site_of_body(const void *function)
{
    return ember_site_of_code(EMBER_CODE_ENTRY, function);
}

/* Whether a return address is the program's. A body that ends in a tail call returns to whatever
 * ran it: this library, or the runtime. */
bool site_is_programs(const void *caller);

/* The call that returns to `caller` or, if that is not the program's, the construct around it. */
ember_site site_of_call(const void *caller);

/* Says that the module which holds `code` is a runtime, unless it is also the program. */
void site_exclude_runtime(const void *code);

/* Whether an address lies in this library. */
bool site_is_own(const void *code);

#endif
