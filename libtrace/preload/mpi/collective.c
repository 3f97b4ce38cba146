#include "preload/mpi/collective.h"

#include "preload/mpi/table.h"

bool collective_begin(struct round *round, struct call *call, MPI_Comm handle)
{
    struct comm *comm = comm_of(call, handle);
    if (comm == NULL)
        return false;
    *round = (struct round){call, comm, comm_next_round(comm), comm->rank, comm->peers};
    return !comm->inter && comm->peers > 1;
}

static struct amounts one_of(struct amounts amounts, int index)
{
    const MPI_Count count = amounts.counts == NULL ? amounts.count
                            : amounts.are_large    ? ((const MPI_Count *)amounts.counts)[index]
                                                   : ((const int *)amounts.counts)[index];
    return same(count, amounts.types != NULL ? amounts.types[index] : amounts.type);
}

static uint64_t bytes_for(struct amounts amounts, int index)
{
    const struct amounts one = one_of(amounts, index);
    return buffer_bytes(one.count, one.type);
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

void collective_all_to_all(const struct round *round, struct amounts amounts)
{
    const uint64_t bytes = bytes_for_all(round, amounts);
    if (bytes > 0)
        call_post_and_await(round->call, round->key, bytes);
}

void collective_all_gather(const struct round *round, struct amounts in)
{
    give(round, round->key, bytes_for_all(round, in));
    for (int rank = 0; rank < round->size && round->call->awaits.count == 0; rank++)
        if (rank != round->rank)
            take(round, round->key, bytes_for(in, rank));
}

void collective_in_pairs(const struct round *round, struct amounts out, struct amounts in)
{
    for (int rank = 0; rank < round->size; rank++) {
        if (rank == round->rank)
            continue;
        give(round, key_between(round, round->rank, rank), bytes_for(out, rank));
        take(round, key_between(round, rank, round->rank), bytes_for(in, rank));
    }
}

void collective_reduce_scatter(const struct round *round, struct amounts each)
{
    collective_in_pairs(round, each, one_of(each, round->rank));
}

void collective_broadcast(const struct round *round, int root, struct amounts amounts)
{
    (round->rank == root ? give : take)(round, round->key, bytes_for_all(round, amounts));
}

void collective_scatter(const struct round *round, int root, struct amounts out, struct amounts in)
{
    if (round->rank != root)
        take(round, key_between(round, root, round->rank), bytes_for(in, root));
    for (int rank = 0; round->rank == root && rank < round->size; rank++)
        if (rank != root)
            give(round, key_between(round, root, rank), bytes_for(out, rank));
}

void collective_gather(const struct round *round, int root, struct amounts out, struct amounts in)
{
    if (round->rank != root)
        give(round, round->key, bytes_for(out, root));
    for (int rank = 0; round->rank == root && rank < round->size; rank++)
        if (rank != root && round->call->awaits.count == 0)
            take(round, round->key, bytes_for(in, rank));
}

/* A rank needs all before it, but awaits only the last of them, which keeps the edges linear. */
void collective_scan(const struct round *round, struct amounts amounts)
{
    const uint64_t bytes = bytes_for(amounts, round->rank);
    if (round->rank + 1 < round->size)
        give(round, key_between(round, round->rank, round->rank + 1), bytes);
    if (round->rank > 0)
        take(round, key_between(round, round->rank - 1, round->rank), bytes);
}

void collective_with_neighbours(const struct round *round, MPI_Comm handle, struct amounts out,
                                struct amounts in)
{
    if (round->comm->neighbours == NULL)
        round->comm->neighbours = topology_neighbours(handle, round->rank);
    const struct neighbours *const all = round->comm->neighbours;
    for (int i = 0; all != NULL && i < all->destination_count; i++)
        if (all->destinations[i] >= 0 && all->destinations[i] != round->rank)
            give(round, key_between(round, round->rank, all->destinations[i]), bytes_for(out, i));
    for (int i = 0; all != NULL && i < all->source_count; i++)
        if (all->sources[i] >= 0 && all->sources[i] != round->rank)
            take(round, key_between(round, all->sources[i], round->rank), bytes_for(in, i));
}
