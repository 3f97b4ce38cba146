/* The wrappers of collective calls. Edges follow the data, whatever route the library takes: a rank
 * awaits those from which it gets something. A post has the bytes for all that await it. */
#include "preload/mpi/request.h"
#include "preload/mpi/table.h"

/* One rank's view of one collective call. */
struct round {
    struct call *call;
    uint64_t key;
    int rank, size;
};

/* Returns whether the call has edges. On an intercommunicator it has none, and is only a wait. */
static bool round_begin(struct round *round, struct call *call, MPI_Comm handle)
{
    struct comm *comm = comm_of(call, handle);
    if (comm == NULL)
        return false;
    *round = (struct round){call, comm_next_round(comm), comm->rank, comm->peers};
    return !comm->inter && comm->peers > 1;
}

/* What a rank has for each other: one amount, or one for each. The library ignores some arguments
 * on some ranks, which may then be anything, so none is looked at until it is needed. */
struct amounts {
    int count;
    MPI_Datatype type;
    const int *counts;
    const MPI_Datatype *types;
};

static struct amounts same(int count, MPI_Datatype type)
{
    return (struct amounts){.count = count, .type = type};
}

static struct amounts each(const int *counts, MPI_Datatype type)
{
    return (struct amounts){.counts = counts, .type = type};
}

static struct amounts each_typed(const int *counts, const MPI_Datatype *types)
{
    return (struct amounts){.counts = counts, .types = types};
}

static uint64_t bytes_for(struct amounts amounts, int rank)
{
    return buffer_bytes(amounts.counts != NULL ? amounts.counts[rank] : amounts.count,
                        amounts.types != NULL ? amounts.types[rank] : amounts.type);
}

static uint64_t key_between(const struct round *round, int from, int to)
{
    return table_mix(round->key, (uint64_t)(uint32_t)from << 32 | (uint32_t)to);
}

/* A call with nothing to carry may return at once, so it has no edge. */
static void give(const struct round *round, uint64_t key, uint64_t bytes)
{
    if (bytes > 0)
        call_post(round->call, key, bytes);
}

static void take(const struct round *round, uint64_t key, uint64_t bytes)
{
    if (bytes > 0)
        call_await(round->call, key);
}

static uint64_t bytes_for_all(const struct round *round, struct amounts amounts)
{
    return bytes_for(amounts, round->rank) * (uint64_t)(round->size - 1);
}

static void all_to_all(const struct round *round, struct amounts amounts)
{
    const uint64_t bytes = bytes_for_all(round, amounts);
    if (bytes > 0)
        call_post_and_await(round->call, round->key, bytes);
}

static void all_gather(const struct round *round, struct amounts in)
{
    give(round, round->key, bytes_for_all(round, in));
    for (int rank = 0; rank < round->size && round->call->awaits.count == 0; rank++)
        if (rank != round->rank)
            take(round, round->key, bytes_for(in, rank));
}

static void in_pairs(const struct round *round, struct amounts out, struct amounts in)
{
    for (int rank = 0; rank < round->size; rank++) {
        if (rank == round->rank)
            continue;
        give(round, key_between(round, round->rank, rank), bytes_for(out, rank));
        take(round, key_between(round, rank, round->rank), bytes_for(in, rank));
    }
}

static void reduce_scatter(const struct round *round, const int *counts, MPI_Datatype type)
{
    if (counts != NULL)
        in_pairs(round, each(counts, type), same(counts[round->rank], type));
}

static void broadcast(const struct round *round, int root, struct amounts amounts)
{
    (round->rank == root ? give : take)(round, round->key, bytes_for_all(round, amounts));
}

static void scatter(const struct round *round, int root, struct amounts out, struct amounts in)
{
    if (round->rank != root)
        take(round, key_between(round, root, round->rank), bytes_for(in, root));
    for (int rank = 0; round->rank == root && rank < round->size; rank++)
        if (rank != root)
            give(round, key_between(round, root, rank), bytes_for(out, rank));
}

static void gather(const struct round *round, int root, struct amounts out, struct amounts in)
{
    if (round->rank != root)
        give(round, round->key, bytes_for(out, root));
    for (int rank = 0; round->rank == root && rank < round->size; rank++)
        if (rank != root && round->call->awaits.count == 0)
            take(round, round->key, bytes_for(in, rank));
}

/* A rank needs all before it, but awaits only the last of them, which keeps the edges linear. */
static void scan(const struct round *round, struct amounts amounts)
{
    const uint64_t bytes = bytes_for(amounts, round->rank);
    if (round->rank + 1 < round->size)
        give(round, key_between(round, round->rank, round->rank + 1), bytes);
    if (round->rank > 0)
        take(round, key_between(round, round->rank - 1, round->rank), bytes);
}

/* A collective's blocking and immediate forms. The communicator, which comes last, is left out of
 * the lists. `edges` is a statement that may use `round` and the parameters. */
#define COLLECTIVE(blocking, immediate, parameters, arguments, edges)                              \
    WRAPPER(blocking)(SPREAD parameters MPI_Comm comm)                                             \
    {                                                                                              \
        struct call call = CALL_BEGIN();                                                           \
        struct round round;                                                                        \
        if (round_begin(&round, &call, comm))                                                      \
            edges;                                                                                 \
        call_wait(&call, EMBER_REASON_MESSAGE);                                                    \
        return call_end(&call, NEXT(blocking)(SPREAD arguments comm));                             \
    }                                                                                              \
    WRAPPER(immediate)(SPREAD parameters MPI_Comm comm, MPI_Request * handle)                      \
    {                                                                                              \
        struct call call = CALL_BEGIN();                                                           \
        struct round round;                                                                        \
        if (round_begin(&round, &call, comm))                                                      \
            edges;                                                                                 \
        return request_keep_awaits(&call, NEXT(immediate)(SPREAD arguments comm, handle), handle); \
    }

/* clang-format off */
#define OUT const void *out, int out_count, MPI_Datatype out_type
#define IN void *in, int in_count, MPI_Datatype in_type
#define OUTS const void *out, const int out_counts[], const int out_places[], MPI_Datatype out_type
#define INS void *in, const int in_counts[], const int in_places[], MPI_Datatype in_type
#define FOLD const void *out, void *in, int count, MPI_Datatype type, MPI_Op op

COLLECTIVE(MPI_Barrier, MPI_Ibarrier, (), (), call_post_and_await(&call, round.key, 0))
COLLECTIVE(MPI_Bcast, MPI_Ibcast, (void *buffer, int count, MPI_Datatype type, int root,),
           (buffer, count, type, root,),
           broadcast(&round, root, same(count, type)))
COLLECTIVE(MPI_Scatter, MPI_Iscatter, (OUT, IN, int root,),
           (out, out_count, out_type, in, in_count, in_type, root,),
           scatter(&round, root, same(out_count, out_type), same(in_count, in_type)))
COLLECTIVE(MPI_Scatterv, MPI_Iscatterv, (OUTS, IN, int root,),
           (out, out_counts, out_places, out_type, in, in_count, in_type, root,),
           scatter(&round, root, each(out_counts, out_type), same(in_count, in_type)))
COLLECTIVE(MPI_Gather, MPI_Igather, (OUT, IN, int root,),
           (out, out_count, out_type, in, in_count, in_type, root,),
           gather(&round, root, same(out_count, out_type), same(in_count, in_type)))
COLLECTIVE(MPI_Gatherv, MPI_Igatherv, (OUT, INS, int root,),
           (out, out_count, out_type, in, in_counts, in_places, in_type, root,),
           gather(&round, root, same(out_count, out_type), each(in_counts, in_type)))
COLLECTIVE(MPI_Allgather, MPI_Iallgather, (OUT, IN,),
           (out, out_count, out_type, in, in_count, in_type,),
           all_to_all(&round, same(in_count, in_type)))
COLLECTIVE(MPI_Allgatherv, MPI_Iallgatherv, (OUT, INS,),
           (out, out_count, out_type, in, in_counts, in_places, in_type,),
           all_gather(&round, each(in_counts, in_type)))
COLLECTIVE(MPI_Alltoall, MPI_Ialltoall, (OUT, IN,),
           (out, out_count, out_type, in, in_count, in_type,),
           all_to_all(&round, same(in_count, in_type)))
COLLECTIVE(MPI_Alltoallv, MPI_Ialltoallv, (OUTS, INS,),
           (out, out_counts, out_places, out_type, in, in_counts, in_places, in_type,),
           in_pairs(&round,
                    out == MPI_IN_PLACE ? each(in_counts, in_type) : each(out_counts, out_type),
                    each(in_counts, in_type)))
COLLECTIVE(MPI_Alltoallw, MPI_Ialltoallw,
           (const void *out, const int out_counts[], const int out_places[],
            const MPI_Datatype out_types[], void *in, const int in_counts[], const int in_places[],
            const MPI_Datatype in_types[],),
           (out, out_counts, out_places, out_types, in, in_counts, in_places, in_types,),
           in_pairs(&round,
                    out == MPI_IN_PLACE ? each_typed(in_counts, in_types)
                                        : each_typed(out_counts, out_types),
                    each_typed(in_counts, in_types)))
COLLECTIVE(MPI_Reduce, MPI_Ireduce, (FOLD, int root,), (out, in, count, type, op, root,),
           gather(&round, root, same(count, type), same(count, type)))
COLLECTIVE(MPI_Allreduce, MPI_Iallreduce, (FOLD,), (out, in, count, type, op,),
           all_to_all(&round, same(count, type)))
COLLECTIVE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, (FOLD,),
           (out, in, count, type, op,),
           all_to_all(&round, same(count, type)))
COLLECTIVE(MPI_Reduce_scatter, MPI_Ireduce_scatter,
           (const void *out, void *in, const int counts[], MPI_Datatype type, MPI_Op op,),
           (out, in, counts, type, op,),
           reduce_scatter(&round, counts, type))
COLLECTIVE(MPI_Scan, MPI_Iscan, (FOLD,), (out, in, count, type, op,),
           scan(&round, same(count, type)))
COLLECTIVE(MPI_Exscan, MPI_Iexscan, (FOLD,), (out, in, count, type, op,),
           scan(&round, same(count, type)))

/* These spin as the others do, but have no edges. */
#define WAIT_ONLY(function, parameters, arguments)                                                 \
    WRAPPER(function) parameters                                                            \
    {                                                                                              \
        struct call call = CALL_BEGIN();                                                           \
        call_wait(&call, EMBER_REASON_MESSAGE);                                                    \
        return call_end(&call, NEXT(function) arguments);                                          \
    }

WAIT_ONLY(MPI_Neighbor_allgather, (OUT, IN, MPI_Comm comm),
          (out, out_count, out_type, in, in_count, in_type, comm))
WAIT_ONLY(MPI_Neighbor_allgatherv, (OUT, INS, MPI_Comm comm),
          (out, out_count, out_type, in, in_counts, in_places, in_type, comm))
WAIT_ONLY(MPI_Neighbor_alltoall, (OUT, IN, MPI_Comm comm),
          (out, out_count, out_type, in, in_count, in_type, comm))
WAIT_ONLY(MPI_Neighbor_alltoallv, (OUTS, INS, MPI_Comm comm),
          (out, out_counts, out_places, out_type, in, in_counts, in_places, in_type, comm))
WAIT_ONLY(MPI_Win_fence, (int promise, MPI_Win window), (promise, window))
WAIT_ONLY(MPI_Win_complete, (MPI_Win window), (window))
WAIT_ONLY(MPI_Win_wait, (MPI_Win window), (window))
WAIT_ONLY(MPI_Win_lock, (int type, int rank, int promise, MPI_Win window),
          (type, rank, promise, window))
WAIT_ONLY(MPI_Win_unlock, (int rank, MPI_Win window), (rank, window))
WAIT_ONLY(MPI_Win_flush, (int rank, MPI_Win window), (rank, window))
/* clang-format on */
