/* Finds the OMPT tool that libomp would have started, had it not found ours first. libomp asks the
 * first ompt_start_tool() in the process, then each library in OMP_TOOL_LIBRARIES, and then Archer,
 * until one accepts. */
#ifndef EMBER_PRELOAD_OPENMP_OMPT_SEARCH_H
#define EMBER_PRELOAD_OPENMP_OMPT_SEARCH_H

#include <stdbool.h>

#include "preload/openmp/ompt_abi.h"

struct ompt_request {
    unsigned openmp_version;
    const char *runtime_version;
    const void *runtime; /* an address within it */
};

/* Each returns the tool that accepted, or NULL. */
struct ompt_tool *ompt_search_process(const struct ompt_request *request);

/* With `after_ours`, the runtime has itself asked those up to our entry in the list. */
struct ompt_tool *ompt_search_libraries(const struct ompt_request *request, bool after_ours);

#endif
