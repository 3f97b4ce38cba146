/* Prints which of some optional libraries it finds, by weak references and by dlsym(). */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#define NAMES(X)                                                                                   \
    X(MPI_Init)                                                                                    \
    X(MPI_Finalize)                                                                                \
    X(PMIx_Commit)                                                                                 \
    X(GOMP_parallel)                                                                               \
    X(omp_set_lock)                                                                                \
    X(__kmpc_fork_call)                                                                            \
    X(ompt_start_tool) X(ember_mark) X(ember_start) X(ZSTD_compress2) X(_Unwind_Backtrace)

#define DECLARE(name) void name(void) __attribute__((weak));
NAMES(DECLARE)

int main(void)
{
#define PROBE(name)                                                                                \
    if (name != NULL || dlsym(RTLD_DEFAULT, #name) != NULL)                                        \
        puts(#name);
    NAMES(PROBE)
    puts("done");
    return 0;
}
