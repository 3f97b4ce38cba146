/* The header of the MPI library that this build of the wrappers is for: see wrappers.h. A handle is
 * a pointer in Open MPI and an int in MPICH. In both, 0 is never a valid one. */
#ifndef EMBER_PRELOAD_MPI_ABI_H
#define EMBER_PRELOAD_MPI_ABI_H

#include <mpi.h>

#include "preload/mpi/library.h"

/* The preload's own calls are to PMPI_ functions, so that other tools do not see them. */
#define NEXT(name) __extension__((__typeof__(&(name)))LIBRARY_CACHED(library_function, #name))

/* Open MPI's MPI_COMM_WORLD and its like are addresses of the library's variables. */
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(type, global)                                                       \
    ((type)LIBRARY_CACHED(library_first_definition, #global))

/* The program may run with a newer library than this header. */
#ifndef MPI_SESSION_NULL
typedef MPI_Comm MPI_Session;
int PMPI_Group_from_session_pset(MPI_Session session, const char *name, MPI_Group *group);
#endif

#endif
