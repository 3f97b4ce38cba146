#include "preload/mpi/match.h"

#include "preload/mpi/table.h"

/* By channel: how many messages were sent, received, and awaited early by a probe. */
static struct table sent, received, peeked;
static struct receive *first_listed, *last_listed;

static uint64_t channel_of(uint64_t comm, int source, int destination, int tag)
{
    const uint64_t ranks = (uint64_t)(uint32_t)source << 32 | (uint32_t)destination;
    return table_mix(table_mix(comm, ranks), (uint64_t)tag) | 1;
}

uint64_t match_channel(const struct call *call, MPI_Comm handle, int destination, int tag)
{
    const struct comm *comm = comm_of(call, handle);
    if (comm == NULL || destination < 0 || destination >= comm->peers || tag < 0)
        return 0;
    return channel_of(comm->outward, comm->rank, destination, tag);
}

/* The key of the next message on a channel. */
static uint64_t next_key(struct table *counts, uint64_t channel)
{
    tables_lock();
    const uint64_t count = table_advance(counts, channel);
    tables_unlock();
    return table_mix(channel, count);
}

void match_send(struct call *call, uint64_t channel, uint64_t bytes)
{
    if (channel != 0)
        call_post(call, next_key(&sent, channel), bytes);
}

/* Channels are odd, so an even number is free to be a channel's partitioned twin. */
void match_send_partitioned(struct call *call, uint64_t channel, uint64_t bytes)
{
    call_post(call, next_key(&sent, ~channel), bytes);
}

void match_await_partitioned(struct call *call, MPI_Comm handle, int source, int tag)
{
    const struct comm *comm = comm_of(call, handle);
    if (comm != NULL && source >= 0)
        call_await(call, next_key(&received, ~channel_of(comm->inward, source, comm->rank, tag)));
}

struct receive match_describe(const struct comm *comm, int source, int tag)
{
    if (comm == NULL || source == MPI_PROC_NULL)
        return (struct receive){0};
    return (struct receive){.comm = comm->inward, .rank = comm->rank, .source = source, .tag = tag};
}

void match_start(struct receive *receive)
{
    if (receive->comm == 0)
        return;
    receive->listed = true;
    receive->earlier = last_listed;
    receive->later = NULL;
    *(last_listed != NULL ? &last_listed->later : &first_listed) = receive;
    last_listed = receive;
}

void match_abandon(struct receive *receive)
{
    if (!receive->listed)
        return;
    receive->listed = false;
    *(receive->earlier != NULL ? &receive->earlier->later : &first_listed) = receive->later;
    *(receive->later != NULL ? &receive->later->earlier : &last_listed) = receive->earlier;
}

void match_set_status(struct receive *receive, const MPI_Status *status)
{
    if (!receive->listed)
        return;
    /* Only wildcards are filled in, since MPICH gives no status for MPI_Isendrecv. */
    if (receive->source == MPI_ANY_SOURCE)
        receive->source = status->MPI_SOURCE;
    if (receive->tag == MPI_ANY_TAG)
        receive->tag = status->MPI_TAG;
    receive->request = 0;
    /* MPICH leaves this part of a status unset for some messages that did arrive. */
    int cancelled = 0;
    if (receive->may_be_cancelled)
        NEXT(PMPI_Test_cancelled)(status, &cancelled);
    if (cancelled || receive->source < 0 || receive->tag < 0)
        match_abandon(receive);
}

static bool accepts(const struct receive *receive, const struct receive *message)
{
    return receive->comm == message->comm &&
           (receive->source == message->source || receive->source == MPI_ANY_SOURCE) &&
           (receive->tag == message->tag || receive->tag == MPI_ANY_TAG);
}

static bool is_wild(const struct receive *receive)
{
    return receive->source == MPI_ANY_SOURCE || receive->tag == MPI_ANY_TAG;
}

static void ask(struct receive *receive)
{
    int done = 0;
    MPI_Status status;
    if (NEXT(PMPI_Request_get_status)(receive->request, &done, &status) == MPI_SUCCESS && done)
        match_set_status(receive, &status);
}

static uint64_t channel_to(const struct receive *receive)
{
    return channel_of(receive->comm, receive->source, receive->rank, receive->tag);
}

static void count_one(struct receive *receive)
{
    const uint64_t channel = channel_to(receive);
    const uint64_t count = table_advance(&received, channel);
    if (table_get(&peeked, channel) == count)
        table_set(&peeked, channel, 0);
    else
        receive->key = table_mix(channel, count);
    match_abandon(receive);
}

/* MPI gives a message to the earliest receive that accepts it. So an earlier receive that would
 * have accepted this message must have had one already. This counts those whose message came on the
 * same channel. A wildcard receive whose source is not known yet is passed over. */
static void count_earlier(const struct receive *message)
{
    struct receive *next = first_listed;
    while (next != NULL && next != message) {
        struct receive *earlier = next;
        next = earlier->later;
        if (accepts(earlier, message) && earlier->request != 0)
            ask(earlier);
        if (earlier->listed && accepts(earlier, message) && !is_wild(earlier))
            count_one(earlier);
    }
}

void match_count(struct call *call, struct receive *receive)
{
    if (receive->listed) {
        count_earlier(receive);
        count_one(receive);
    }
    if (receive->key != 0)
        call_await(call, receive->key);
}

void match_peek(struct call *call, MPI_Comm handle, const MPI_Status *status)
{
    const struct comm *comm = comm_of(call, handle);
    if (comm == NULL || status->MPI_SOURCE < 0)
        return;
    const struct receive message = match_describe(comm, status->MPI_SOURCE, status->MPI_TAG);
    const uint64_t channel = channel_to(&message);
    tables_lock();
    count_earlier(&message);
    const uint64_t count = table_get(&received, channel) + 1;
    if (table_get(&peeked, channel) != count)
        call_await(call, table_mix(channel, count));
    table_set(&peeked, channel, count);
    tables_unlock();
}
