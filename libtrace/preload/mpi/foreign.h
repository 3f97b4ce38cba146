/* The wrappers for a library whose handles are not understood. Only its start is wrapped, to say
 * that the rest is not recorded. */
#ifndef EMBER_PRELOAD_MPI_FOREIGN_H
#define EMBER_PRELOAD_MPI_FOREIGN_H

#include "preload/mpi/wrappers.h"

extern const struct wrappers foreign_wrappers;

#endif
