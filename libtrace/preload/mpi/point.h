/* The edges of calls from one rank to another. */
#ifndef EMBER_PRELOAD_MPI_POINT_H
#define EMBER_PRELOAD_MPI_POINT_H

#include "preload/mpi/match.h"

void point_send(struct call *call, MPI_Count count, MPI_Datatype type, int destination, int tag,
                MPI_Comm comm);

/* Plans the post of one partition, which holds `count` items. */
void point_plan_partitioned_send(struct call *call, MPI_Count count, MPI_Datatype type,
                                 int destination, int tag, MPI_Comm comm);

/* A receive that lasts one call. */
struct receiving {
    struct receive receive;
    const MPI_Status *status;
    MPI_Status own_status;
};

/* Returns the status to pass on. */
MPI_Status *point_begin_receive(const struct call *call, struct receiving *receiving, int source,
                                int tag, MPI_Comm comm, MPI_Status *status);

/* These end the call and return its `result`. `found` says whether there was a message. */
int point_end_receive(struct call *call, struct receiving *receiving, int result, bool found);
int point_end_probe(struct call *call, int result, bool found, MPI_Comm comm,
                    const MPI_Status *status);

#endif
