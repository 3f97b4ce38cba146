/* Names communicators so that all their members agree, without a message. A name is a hash of the
 * job, the members, and which of its parent's collective calls made the communicator. */
#ifndef EMBER_PRELOAD_MPI_COMM_H
#define EMBER_PRELOAD_MPI_COMM_H

#include "preload/mpi/call.h"

struct comm {
    /* Its name in the keys of messages that this rank sends, and receives. The two differ only for
     * an intercommunicator. */
    uint64_t outward, inward;
    uint64_t rounds; /* collective calls so far */
    int rank;
    int peers; /* the size of the group that it sends to */
    bool inter;
};

/* `job` tells this job from others in the same trace. */
void comms_begin(uint64_t job);

/* NULL if the call is not followed, the handle is null, or a member belongs to another job. */
struct comm *comm_of(const struct call *call, MPI_Comm handle);

/* The key of the communicator's next collective call. */
uint64_t comm_next_round(struct comm *comm);

#endif
