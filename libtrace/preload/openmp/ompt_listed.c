/* The whole of libemberline-ompt.so, which `record` names in OMP_TOOL_LIBRARIES.
 *
 * A libomp that is linked statically looks for ompt_start_tool() with dlsym(), from which the
 * preload hides it. That runtime then tries the list, and so opens this library, for itself alone.
 */
#include <dlfcn.h>

#include "preload/openmp/ompt_search.h"
#include "preload/real.h"

REAL_EXPORT ompt_starter ompt_start_tool;
REAL_EXPORT struct ompt_tool *ompt_start_tool(unsigned openmp_version, const char *runtime_version)
{
    struct ompt_tool *(*const start)(const struct ompt_request *) =
        dlvsym(RTLD_DEFAULT, "ember_start_listed_tool", "EMBERLINE_PRIVATE");
    const struct ompt_request request = {openmp_version, runtime_version, REAL_CALLER};
    return start != NULL ? start(&request) : NULL;
}
