/* Remembers what a request will post and await, from the call that makes it to the one that
 * completes it. Each function that takes the real call's `result` ends the call, and returns that.
 */
#ifndef EMBER_PRELOAD_MPI_REQUEST_H
#define EMBER_PRELOAD_MPI_REQUEST_H

#include "preload/mpi/match.h"

enum request_kind {
    REQUEST_STARTED,     /* it is under way, and is completed once */
    REQUEST_PERSISTENT,  /* each MPI_Start makes its posts */
    REQUEST_PARTITIONED, /* it is persistent too, but each MPI_Pready makes its post */
};

/* Hands the call's awaits, and the posts that it has planned, over to the request. */
int request_keep_plan(struct call *call, int result, const MPI_Request *handle,
                      enum request_kind kind);

/* A persistent receive, like a send kept here, does nothing until MPI_Start. */
int request_keep_receive(struct call *call, int result, const MPI_Request *handle, MPI_Comm comm,
                         int source, int tag, bool is_persistent);
int request_keep_send(struct call *call, int result, const MPI_Request *handle, uint64_t channel,
                      uint64_t bytes);

void request_post_partitions(struct call *call, MPI_Request handle, int64_t count);

/* Call it before MPI_Cancel, as another thread may be waiting for the request. */
void request_note_cancel(const struct call *call, const MPI_Request *handle);

/* A call that completes or starts requests, with those among them that we have an entry for. */
struct watch {
    struct call *call;
    const MPI_Request *handles;
    struct request **known; /* by index; NULL itself if there are none */
    int count;
    MPI_Status *own_statuses;
};

struct watch watch_begin(struct call *call, int count, const MPI_Request *handles);
void watch_start(struct watch *watch);

/* The statuses to pass on: somewhere to learn what the receives got, if the program gave none. */
MPI_Status *watch_statuses(struct watch *watch, MPI_Status *given, int count);

/* `count` requests are complete: those at `indexes`, or the first ones. */
void watch_complete(struct watch *watch, int count, const int *indexes, const MPI_Status *statuses);

int watch_end(struct watch *watch, int result);

#endif
