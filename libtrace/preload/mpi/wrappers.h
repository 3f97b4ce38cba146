/* The wrappers for one family of MPI libraries. Open MPI and MPICH differ in the sizes of their
 * handles and statuses and in their constants, so everything that includes abi.h is built once for
 * each. One of the variables below is all that the rest of the preload sees of such a build. */
#ifndef EMBER_PRELOAD_MPI_WRAPPERS_H
#define EMBER_PRELOAD_MPI_WRAPPERS_H

#include <stdbool.h>

struct wrappers {
    void *(*find)(const char *name);    /* NULL if the function has no wrapper */
    bool (*is_local)(const char *name); /* whether it is known to need none */
};

/* The address is NULL if that family's header was not found when the preload was built. */
extern const struct wrappers open_mpi_wrappers __attribute__((weak, visibility("hidden")));
extern const struct wrappers mpich_wrappers __attribute__((weak, visibility("hidden")));

#endif
