/* The edges of collective calls. Edges follow the data, whatever route the library takes: a rank
 * awaits those from which it gets something. A post has the bytes for all that await it. */
#ifndef EMBER_PRELOAD_MPI_COLLECTIVE_H
#define EMBER_PRELOAD_MPI_COLLECTIVE_H

#include "preload/mpi/comm.h"

/* One rank's view of one collective call. */
struct round {
    struct call *call;
    struct comm *comm;
    uint64_t key;
    int rank, size;
};

/* Returns whether the call has edges. On an intercommunicator it has none, and is only a wait. */
bool collective_begin(struct round *round, struct call *call, MPI_Comm handle);

/* What a rank has for each other: one amount, or one for each. The library ignores some arguments
 * on some ranks, which may then be anything, so none is looked at until it is needed. */
struct amounts {
    MPI_Count count;
    const void *counts; /* of int, or of MPI_Count if `are_large` */
    bool are_large;
    MPI_Datatype type;
    const MPI_Datatype *types;
};

static inline struct amounts same(MPI_Count count, MPI_Datatype type)
{
    return (struct amounts){.count = count, .type = type};
}

#define EACH(list, of_type)                                                                        \
    ((struct amounts){                                                                             \
        .counts = (list), .are_large = sizeof *(list) > sizeof(int), .type = (of_type)})
#define EACH_TYPED(list, of_types)                                                                 \
    ((struct amounts){                                                                             \
        .counts = (list), .are_large = sizeof *(list) > sizeof(int), .types = (of_types)})

void collective_broadcast(const struct round *round, int root, struct amounts amounts);
void collective_scatter(const struct round *round, int root, struct amounts out, struct amounts in);
void collective_gather(const struct round *round, int root, struct amounts out, struct amounts in);
void collective_all_gather(const struct round *round, struct amounts in);
void collective_all_to_all(const struct round *round, struct amounts amounts);
void collective_in_pairs(const struct round *round, struct amounts out, struct amounts in);
void collective_reduce_scatter(const struct round *round, struct amounts each);
void collective_scan(const struct round *round, struct amounts amounts);

/* The amounts are in the order of the neighbours, and not of the ranks. */
void collective_with_neighbours(const struct round *round, MPI_Comm handle, struct amounts out,
                                struct amounts in);

#endif
