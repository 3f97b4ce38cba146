/* Remembers what a request will await, from the call that makes it to the one that completes it.
 * Each of these takes the real call's `result`, and ends the call. */
#ifndef EMBER_PRELOAD_MPI_REQUEST_H
#define EMBER_PRELOAD_MPI_REQUEST_H

#include "preload/mpi/match.h"

/* Hands the call's awaits over to the request. */
int request_keep_awaits(struct call *call, int result, const MPI_Request *handle);

/* A `persistent` receive, like a send kept here, does nothing until MPI_Start. */
int request_keep_receive(struct call *call, int result, const MPI_Request *handle,
                         struct receive receive, bool persistent);
int request_keep_send(struct call *call, int result, const MPI_Request *handle, uint64_t channel,
                      uint64_t bytes);

#endif
