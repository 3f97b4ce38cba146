/* Gets the program's MPI calls to the wrappers, none of which is exported.
 *
 * MPI libraries have no symbol versions, so an exported MPI_Finalize would be found by any program
 * that tests for one. Instead, each module's imports are redirected as the module is loaded, and
 * only if they would have reached an MPI library. */
#ifndef EMBER_PRELOAD_MPI_REDIRECT_H
#define EMBER_PRELOAD_MPI_REDIRECT_H

struct wrapper {
    const char *name;
    void *function;
};

/* Starts the definition of a wrapper. Its parameters come next: WRAPPER(MPI_Finalize)(void). */
#define WRAPPER(function)                                                                          \
    static const struct wrapper listed_##function                                                  \
        __attribute__((used, section("ember_mpi"), aligned(sizeof(void *)))) = {#function,         \
                                                                                (void *)function}; \
    int function

#endif
