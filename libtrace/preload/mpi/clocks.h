/* Compares each rank's clock with that of rank 0. */
#ifndef EMBER_PRELOAD_MPI_CLOCKS_H
#define EMBER_PRELOAD_MPI_CLOCKS_H

#include "preload/mpi/abi.h"

/* Records a clock_sync. All ranks must call it, with a communicator that is the preload's own. */
void clocks_compare(MPI_Comm comm);

#endif
