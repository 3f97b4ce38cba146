/* The places of constructs in the program. */
#ifndef EMBER_PRELOAD_OPENMP_SITE_H
#define EMBER_PRELOAD_OPENMP_SITE_H

#include <stdatomic.h>

#include "preload/openmp/construct.h"

/* The pragma that a compiler outlined this function from. */
static inline ember_site site_of_body(const void *function)
{
    return ember_site_of_code(EMBER_CODE_ENTRY, function);
}

/* The linker defines these. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

/* Whether an address lies in this library. */
static inline bool site_is_own(const void *code)
{
    return (uintptr_t)code - (uintptr_t)__ehdr_start < (uintptr_t)__etext - (uintptr_t)__ehdr_start;
}

/* Relaxed: a runtime sets them as it starts, before it has threads. */
extern _Atomic uintptr_t site_runtime_start __attribute__((visibility("hidden")));
extern _Atomic uintptr_t site_runtime_bytes __attribute__((visibility("hidden")));

/* Says that the module which holds `code` is a runtime, unless it is also the program. */
void site_exclude_runtime(const void *code);

/* Whether a return address is the program's. A body that ends in a tail call returns to whatever
 * ran it: this library, or the runtime. */
static inline bool site_is_programs(const void *caller)
{
    return caller != NULL && !site_is_own(caller) &&
           (uintptr_t)caller - atomic_load_explicit(&site_runtime_start, memory_order_relaxed) >=
               atomic_load_explicit(&site_runtime_bytes, memory_order_relaxed);
}

/* The call that returns to `caller` or, if that is not the program's, the construct around it. */
static inline ember_site site_of_call(const void *caller)
{
    return LIKELY(site_is_programs(caller)) ? ember_site_of_code(EMBER_CODE_RETURN, caller)
                                            : construct_top()->site;
}

/* The site of the construct that starts here: its body if a wrapper saw that, else `caller`. */
static inline ember_site site_of_next(struct construct *construct, const void *caller)
{
    const void *body = construct->next_body;
    construct->next_body = NULL;
    return LIKELY(body != NULL) ? site_of_body(body) : site_of_call(caller);
}

#endif
