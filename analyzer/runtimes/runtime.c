#include "runtimes/runtime.h"

extern const struct runtime ghc_runtime, mpi_runtime, openmp_runtime;

const struct runtime *const runtimes[] = {
    &ghc_runtime,
    &mpi_runtime,
    &openmp_runtime,
    NULL,
};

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
