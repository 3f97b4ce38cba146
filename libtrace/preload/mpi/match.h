/* Gives a message the same key on both sides. Messages on one channel (a communicator, a sender, a
 * receiver and a tag) never overtake each other, so the key is the channel and a count. */
#ifndef EMBER_PRELOAD_MPI_MATCH_H
#define EMBER_PRELOAD_MPI_MATCH_H

#include "preload/mpi/comm.h"

/* A message's channel, or 0 if it goes nowhere. */
uint64_t match_channel(const struct call *call, MPI_Comm handle, int destination, int tag);

/* Posts the channel's next message, unless the channel is 0. */
void match_send(struct call *call, uint64_t channel, uint64_t bytes);

/* Partitioned sends and receives match only each other, once, in the order in which they are made.
 * These post and await the key of the next such pair. */
void match_send_partitioned(struct call *call, uint64_t channel, uint64_t bytes);
void match_await_partitioned(struct call *call, MPI_Comm handle, int source, int tag);

/* Receives take messages in the order in which they were started, but may be completed in any. So
 * each is listed from its start until it is counted. All zero is one that can get nothing. */
struct receive {
    struct receive *earlier, *later;
    uint64_t comm;
    uint64_t key;        /* once counted; 0 if there is nothing to await */
    MPI_Request request; /* to ask what a wildcard matched, or 0 if that is not safe */
    int rank, source, tag;
    bool listed;
    bool may_be_cancelled; /* MPI_Cancel was called on it */
};

struct receive match_describe(const struct comm *comm, int source, int tag);

/* These four need tables_lock(). */
void match_start(struct receive *receive);
void match_abandon(struct receive *receive);

/* Notes what a receive got. Do this for all that complete together before counting any of them. */
void match_set_status(struct receive *receive, const MPI_Status *status);

/* Counts a receive whose status has been set, and awaits its message. */
void match_count(struct call *call, struct receive *receive);

/* Awaits a message that a probe saw and left, in place of the receive that will take it. */
void match_peek(struct call *call, MPI_Comm handle, const MPI_Status *status);

#endif
