#include "preload/mpi/foreign.h"

#include <string.h>

#include "preload/common.h"
#include "preload/mpi/library.h"

#define CONSEQUENCE "MPI calls were not recorded, so a rank that waits may seem to work: "

static void report(void)
{
    ember_start();
    if (library_family() == LIBRARY_OPEN_MPI)
        ember_emit_unseen(CONSEQUENCE "emberline was built without Open MPI.",
                          "Install the headers of Open MPI and PMIx, and build emberline again.");
    else if (library_family() == LIBRARY_MPICH)
        ember_emit_unseen(CONSEQUENCE "emberline was built without MPICH.",
                          "Install the headers of MPICH, and build emberline again.");
    else
        ember_emit_unseen(CONSEQUENCE "the library is not Open MPI or MPICH, or is too old.",
                          "Build the program against one of those, with MPI 3 or later.");
}

/* No such function has more than four arguments, and each is passed as a word. */
#define WRAP_START(name)                                                                           \
    static int wrap_##name(uintptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth)   \
    {                                                                                              \
        report();                                                                                  \
        return (__extension__(__typeof__(&wrap_##name)) library_function(#name))(first, second,    \
                                                                                 third, fourth);   \
    }

WRAP_START(MPI_Init)
WRAP_START(MPI_Init_thread)
WRAP_START(MPI_Session_init)

static void *find(const char *name)
{
    return strcmp(name, "MPI_Init") == 0           ? (void *)wrap_MPI_Init
           : strcmp(name, "MPI_Init_thread") == 0  ? (void *)wrap_MPI_Init_thread
           : strcmp(name, "MPI_Session_init") == 0 ? (void *)wrap_MPI_Session_init
                                                   : NULL;
}

/* The one note stands for every function. */
static bool is_local(const char *name)
{
    (void)name;
    return true;
}

const struct wrappers foreign_wrappers = {find, is_local};
