/* The wrappers of calls from one rank to another. */
#include "preload/mpi/request.h"
#include "preload/mpi/table.h"

static void post_message(const struct call *call, int count, MPI_Datatype type, int destination,
                         int tag, MPI_Comm comm)
{
    const uint64_t channel = match_channel(call, comm, destination, tag);
    if (channel != 0)
        match_send(call, channel, buffer_bytes(count, type));
}

#define SEND_PARAMETERS                                                                            \
    const void *buffer, int count, MPI_Datatype type, int destination, int tag, MPI_Comm comm

/* One mode of sending: blocking, immediate and persistent. */
#define SENDS(blocking, immediate, persistent)                                                     \
    WRAPPER(blocking)(SEND_PARAMETERS)                                                             \
    {                                                                                              \
        struct call call = CALL_BEGIN();                                                           \
        post_message(&call, count, type, destination, tag, comm);                                  \
        call_wait(&call, EMBER_REASON_MESSAGE);                                                    \
        return call_end(&call, NEXT(blocking)(buffer, count, type, destination, tag, comm));       \
    }                                                                                              \
    WRAPPER(immediate)(SEND_PARAMETERS, MPI_Request * handle)                                      \
    {                                                                                              \
        struct call call = CALL_BEGIN();                                                           \
        post_message(&call, count, type, destination, tag, comm);                                  \
        return call_end(&call,                                                                     \
                        NEXT(immediate)(buffer, count, type, destination, tag, comm, handle));     \
    }                                                                                              \
    WRAPPER(persistent)(SEND_PARAMETERS, MPI_Request * handle)                                     \
    {                                                                                              \
        struct call call = CALL_BEGIN();                                                           \
        const uint64_t channel = match_channel(&call, comm, destination, tag);                     \
        const int result = NEXT(persistent)(buffer, count, type, destination, tag, comm, handle);  \
        return request_keep_send(&call, result, handle, channel,                                   \
                                 channel != 0 ? buffer_bytes(count, type) : 0);                    \
    }

SENDS(MPI_Send, MPI_Isend, MPI_Send_init)
SENDS(MPI_Bsend, MPI_Ibsend, MPI_Bsend_init)
SENDS(MPI_Ssend, MPI_Issend, MPI_Ssend_init)
SENDS(MPI_Rsend, MPI_Irsend, MPI_Rsend_init)

/* A receive that lasts one call. */
struct blocking_receive {
    struct receive receive;
    MPI_Status own_status;
};

/* Returns the status to pass on. */
static MPI_Status *receive_begin(struct call *call, struct blocking_receive *blocking, int source,
                                 int tag, MPI_Comm comm, MPI_Status *status)
{
    blocking->receive = match_describe(comm_of(call, comm), source, tag);
    if (blocking->receive.comm == 0)
        return status;
    tables_lock();
    match_start(&blocking->receive);
    tables_unlock();
    return status != MPI_STATUS_IGNORE ? status : &blocking->own_status;
}

static int receive_end(struct call *call, struct blocking_receive *blocking, int result, bool took,
                       const MPI_Status *status)
{
    if (blocking->receive.comm != 0) {
        tables_lock();
        if (took && (result == MPI_SUCCESS || result == MPI_ERR_TRUNCATE)) {
            match_set_status(&blocking->receive, status);
            match_count(call, &blocking->receive);
        }
        match_abandon(&blocking->receive);
        tables_unlock();
    }
    return call_end(call, result);
}

WRAPPER(MPI_Recv)
(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    struct call call = CALL_BEGIN();
    struct blocking_receive blocking;
    status = receive_begin(&call, &blocking, source, tag, comm, status);
    call_wait(&call, EMBER_REASON_MESSAGE);
    const int result = NEXT(MPI_Recv)(buffer, count, type, source, tag, comm, status);
    return receive_end(&call, &blocking, result, true, status);
}

WRAPPER(MPI_Irecv)
(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
 MPI_Request *handle)
{
    struct call call = CALL_BEGIN();
    const struct receive receive = match_describe(comm_of(&call, comm), source, tag);
    const int result = NEXT(MPI_Irecv)(buffer, count, type, source, tag, comm, handle);
    return request_keep_receive(&call, result, handle, receive, false);
}

WRAPPER(MPI_Recv_init)
(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
 MPI_Request *handle)
{
    struct call call = CALL_BEGIN();
    const struct receive receive = match_describe(comm_of(&call, comm), source, tag);
    const int result = NEXT(MPI_Recv_init)(buffer, count, type, source, tag, comm, handle);
    return request_keep_receive(&call, result, handle, receive, true);
}

WRAPPER(MPI_Sendrecv)
(const void *out, int out_count, MPI_Datatype out_type, int destination, int out_tag, void *in,
 int in_count, MPI_Datatype in_type, int source, int in_tag, MPI_Comm comm, MPI_Status *status)
{
    struct call call = CALL_BEGIN();
    struct blocking_receive blocking;
    status = receive_begin(&call, &blocking, source, in_tag, comm, status);
    post_message(&call, out_count, out_type, destination, out_tag, comm);
    call_wait(&call, EMBER_REASON_MESSAGE);
    const int result = NEXT(MPI_Sendrecv)(out, out_count, out_type, destination, out_tag, in,
                                          in_count, in_type, source, in_tag, comm, status);
    return receive_end(&call, &blocking, result, true, status);
}

WRAPPER(MPI_Sendrecv_replace)
(void *buffer, int count, MPI_Datatype type, int destination, int out_tag, int source, int in_tag,
 MPI_Comm comm, MPI_Status *status)
{
    struct call call = CALL_BEGIN();
    struct blocking_receive blocking;
    status = receive_begin(&call, &blocking, source, in_tag, comm, status);
    post_message(&call, count, type, destination, out_tag, comm);
    call_wait(&call, EMBER_REASON_MESSAGE);
    const int result = NEXT(MPI_Sendrecv_replace)(buffer, count, type, destination, out_tag, source,
                                                  in_tag, comm, status);
    return receive_end(&call, &blocking, result, true, status);
}

/* A matching probe takes its message, so MPI_Mrecv has nothing left to await. */
WRAPPER(MPI_Mprobe)(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    struct call call = CALL_BEGIN();
    struct blocking_receive blocking;
    status = receive_begin(&call, &blocking, source, tag, comm, status);
    call_wait(&call, EMBER_REASON_MESSAGE);
    const int result = NEXT(MPI_Mprobe)(source, tag, comm, message, status);
    return receive_end(&call, &blocking, result, true, status);
}

WRAPPER(MPI_Improbe)
(int source, int tag, MPI_Comm comm, int *found, MPI_Message *message, MPI_Status *status)
{
    struct call call = CALL_BEGIN_POLL();
    struct blocking_receive blocking;
    status = receive_begin(&call, &blocking, source, tag, comm, status);
    const int result = NEXT(MPI_Improbe)(source, tag, comm, found, message, status);
    const bool took = result == MPI_SUCCESS && call_found(&call, *found);
    return receive_end(&call, &blocking, result, took, status);
}

WRAPPER(MPI_Mrecv)
(void *buffer, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status)
{
    struct call call = CALL_BEGIN();
    call_wait(&call, EMBER_REASON_MESSAGE);
    return call_end(&call, NEXT(MPI_Mrecv)(buffer, count, type, message, status));
}

WRAPPER(MPI_Probe)(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    struct call call = CALL_BEGIN();
    MPI_Status own_status;
    if (call.followed && status == MPI_STATUS_IGNORE)
        status = &own_status;
    call_wait(&call, EMBER_REASON_MESSAGE);
    const int result = NEXT(MPI_Probe)(source, tag, comm, status);
    if (result == MPI_SUCCESS)
        match_peek(&call, comm, status);
    return call_end(&call, result);
}

WRAPPER(MPI_Iprobe)(int source, int tag, MPI_Comm comm, int *found, MPI_Status *status)
{
    struct call call = CALL_BEGIN_POLL();
    MPI_Status own_status;
    if (call.followed && status == MPI_STATUS_IGNORE)
        status = &own_status;
    const int result = NEXT(MPI_Iprobe)(source, tag, comm, found, status);
    if (result == MPI_SUCCESS && call_found(&call, *found))
        match_peek(&call, comm, status);
    return call_end(&call, result);
}
