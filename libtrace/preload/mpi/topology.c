#include "preload/mpi/topology.h"

#include <stdlib.h>

/* There is room for `room` numbers. At first both lists are the same one. */
static struct neighbours *create(int count, size_t room)
{
    struct neighbours *const all = calloc(1, sizeof *all + room * sizeof all->ranks[0]);
    if (all != NULL) {
        all->source_count = all->destination_count = count;
        all->sources = all->destinations = all->ranks;
    }
    return all;
}

static struct neighbours *in_grid(MPI_Comm comm)
{
    int dimensions = 0;
    NEXT(PMPI_Cartdim_get)(comm, &dimensions);
    struct neighbours *const all = create(2 * dimensions, 2 * (size_t)dimensions);
    for (int i = 0; all != NULL && i < dimensions; i++) {
        int *const pair = &all->ranks[2 * (size_t)i];
        NEXT(PMPI_Cart_shift)(comm, i, 1, &pair[0], &pair[1]);
    }
    return all;
}

static struct neighbours *in_graph(MPI_Comm comm, int rank)
{
    int count = 0;
    NEXT(PMPI_Graph_neighbors_count)(comm, rank, &count);
    struct neighbours *const all = create(count, (size_t)count);
    if (all != NULL)
        NEXT(PMPI_Graph_neighbors)(comm, rank, count, all->ranks);
    return all;
}

/* The weights are not wanted, but need room. */
static struct neighbours *in_distributed_graph(MPI_Comm comm)
{
    int in = 0;
    int out = 0;
    int is_weighted = 0;
    NEXT(PMPI_Dist_graph_neighbors_count)(comm, &in, &out, &is_weighted);
    struct neighbours *const all = create(in, 2 * ((size_t)in + (size_t)out));
    if (all == NULL)
        return NULL;
    all->destination_count = out;
    all->destinations = all->sources + in;
    int *const weights = all->destinations + out;
    NEXT(PMPI_Dist_graph_neighbors)
    (comm, in, all->sources, weights, out, all->destinations, weights + in);
    return all;
}

struct neighbours *topology_neighbours(MPI_Comm comm, int rank)
{
    int kind = MPI_UNDEFINED;
    NEXT(PMPI_Topo_test)(comm, &kind);
    return kind == MPI_CART         ? in_grid(comm)
           : kind == MPI_GRAPH      ? in_graph(comm, rank)
           : kind == MPI_DIST_GRAPH ? in_distributed_graph(comm)
                                    : NULL;
}
