/* The neighbours of a rank in a communicator that has a topology. */
#ifndef EMBER_PRELOAD_MPI_TOPOLOGY_H
#define EMBER_PRELOAD_MPI_TOPOLOGY_H

#include "preload/mpi/abi.h"

/* Both lists are in the order of a neighbourhood collective's buffers. Past the edge of a grid, the
 * neighbour is MPI_PROC_NULL. */
struct neighbours {
    int source_count, destination_count;
    int *sources, *destinations; /* within `ranks` */
    int ranks[];
};

/* One block, for the caller to free. NULL if there is no topology, or no memory. */
struct neighbours *topology_neighbours(MPI_Comm comm, int rank);

#endif
