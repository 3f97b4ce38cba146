#include "runtimes/runtime.h"

#include "runtimes/runtime_rows.h" /* made by meson.build */

#define RUNTIME(name) extern const struct runtime name##_runtime;
RUNTIMES
#undef RUNTIME

#define RUNTIME(name) &name##_runtime,
const struct runtime *const runtimes[] = {RUNTIMES NULL};

bool runtime_is_used(const struct runtime *runtime, const struct trace_metadata *metadata)
{
    for (uint32_t i = 0; i < metadata->process_count; i++)
        if (runtime->detect(&metadata->processes[i]))
            return true;
    return false;
}

struct launch *runtimes_launch(char *const *argv, char **warning)
{
    struct launch *launch = NULL;
    *warning = NULL;
    for (size_t i = 0; runtimes[i] != NULL && launch == NULL && *warning == NULL; i++)
        if (runtimes[i]->launch != NULL)
            launch = runtimes[i]->launch(argv, warning);
    return launch;
}
