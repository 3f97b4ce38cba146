#include "preload/mpi/comm.h"

#include <stdlib.h>

#include "preload/mpi/table.h"

static struct table comms; /* of struct comm, by handle; one without peers has no name */
static uint64_t job_hash;

/* Hashes the members' ranks in the job, and frees the group. 0 if one is of another job. */
static uint64_t hash_members(MPI_Group group, int *size)
{
    MPI_Group world = NULL;
    NEXT(PMPI_Comm_group)(MPI_COMM_WORLD, &world);
    NEXT(PMPI_Group_size)(group, size);
    int *local = calloc((size_t)*size * 2, sizeof *local);
    uint64_t hash = 0;
    if (local != NULL) {
        int *global = local + *size;
        for (int i = 0; i < *size; i++)
            local[i] = i;
        NEXT(PMPI_Group_translate_ranks)(group, *size, local, world, global);
        hash = job_hash;
        for (int i = 0; i < *size && hash != 0; i++)
            hash = global[i] == MPI_UNDEFINED ? 0 : table_mix(hash, (uint64_t)global[i]);
    }
    free(local);
    NEXT(PMPI_Group_free)(&world);
    NEXT(PMPI_Group_free)(&group);
    return hash;
}

static struct comm describe(MPI_Comm handle, uint64_t origin)
{
    struct comm comm = {0};
    int inter = 0;
    MPI_Group group = NULL;
    NEXT(PMPI_Comm_rank)(handle, &comm.rank);
    NEXT(PMPI_Comm_test_inter)(handle, &inter);
    NEXT(PMPI_Comm_group)(handle, &group);
    const uint64_t here = hash_members(group, &comm.peers);
    uint64_t there = here;
    if (inter) {
        NEXT(PMPI_Comm_remote_group)(handle, &group);
        there = hash_members(group, &comm.peers);
    }
    if (here == 0 || there == 0)
        comm.peers = 0;
    comm.inter = inter != 0;
    comm.outward = table_mix(table_mix(origin, here), there);
    comm.inward = table_mix(table_mix(origin, there), here);
    return comm;
}

static struct comm *lookup(MPI_Comm handle)
{
    return (struct comm *)(uintptr_t)table_get(&comms, (uintptr_t)handle);
}

static void replace(MPI_Comm handle, struct comm *comm)
{
    free(lookup(handle));
    table_set(&comms, (uintptr_t)handle, (uintptr_t)comm);
}

static struct comm *adopt(MPI_Comm handle, struct comm description)
{
    struct comm *comm = malloc(sizeof *comm);
    if (comm != NULL)
        *comm = description;
    replace(handle, comm);
    return comm;
}

void comms_begin(uint64_t job)
{
    job_hash = job | 1;

    /* Not by describe(): if each rank hashed all members, the job would take quadratic time. */
    struct comm world = {.outward = job_hash, .inward = job_hash};
    NEXT(PMPI_Comm_rank)(MPI_COMM_WORLD, &world.rank);
    NEXT(PMPI_Comm_size)(MPI_COMM_WORLD, &world.peers);
    adopt(MPI_COMM_WORLD, world);
}

struct comm *comm_of(const struct call *call, MPI_Comm handle)
{
    if (!call->followed || handle == NULL || handle == MPI_COMM_NULL)
        return NULL;
    tables_lock();
    struct comm *comm = lookup(handle);
    if (comm == NULL) /* It was made by a call that is not wrapped, so only its members name it. */
        comm = adopt(handle, describe(handle, 0));
    tables_unlock();
    return comm != NULL && comm->peers > 0 ? comm : NULL;
}

uint64_t comm_next_round(struct comm *comm)
{
    return table_mix(comm->outward ^ (comm->inter ? comm->inward : 0), ++comm->rounds);
}

/* The members of a new communicator must agree on its context, so each waits for all. */
static uint64_t begin_creating(struct call *call, MPI_Comm parent)
{
    struct comm *comm = comm_of(call, parent);
    const uint64_t round = comm != NULL ? comm_next_round(comm) : 0;
    if (comm != NULL)
        call_post_and_await(call, round, 0);
    call_wait(call, EMBER_REASON_MESSAGE);
    return round;
}

static int end_creating(struct call *call, int result, const MPI_Comm *made, uint64_t round)
{
    if (call->followed && result == MPI_SUCCESS && *made != MPI_COMM_NULL) {
        tables_lock();
        adopt(*made, describe(*made, round));
        tables_unlock();
    }
    return call_end(call, result);
}

#define WRAP_CREATOR(function, parameters, ...)                                                    \
    WRAPPER(function) parameters                                                                   \
    {                                                                                              \
        struct call call = CALL_BEGIN();                                                           \
        const uint64_t round = begin_creating(&call, parent);                                      \
        return end_creating(&call, NEXT(function)(parent, __VA_ARGS__), made, round);              \
    }

/* clang-format off */
WRAP_CREATOR(MPI_Comm_dup, (MPI_Comm parent, MPI_Comm *made), made)
WRAP_CREATOR(MPI_Comm_dup_with_info, (MPI_Comm parent, MPI_Info info, MPI_Comm *made), info, made)
WRAP_CREATOR(MPI_Comm_create, (MPI_Comm parent, MPI_Group group, MPI_Comm *made), group, made)
WRAP_CREATOR(MPI_Comm_split, (MPI_Comm parent, int color, int key, MPI_Comm *made), color, key, made)
WRAP_CREATOR(MPI_Comm_split_type, (MPI_Comm parent, int type, int key, MPI_Info info, MPI_Comm *made),
      type, key, info, made)
WRAP_CREATOR(MPI_Intercomm_merge, (MPI_Comm parent, int high, MPI_Comm *made), high, made)
WRAP_CREATOR(MPI_Cart_create, (MPI_Comm parent, int rank, const int sizes[], const int periods[],
                        int reorder, MPI_Comm *made), rank, sizes, periods, reorder, made)
WRAP_CREATOR(MPI_Cart_sub, (MPI_Comm parent, const int kept[], MPI_Comm *made), kept, made)
/* clang-format on */

static int release(struct call *call, int (*next)(MPI_Comm *), MPI_Comm *handle)
{
    /* Also inside another call, where a library frees its own communicator along with the user's.
     */
    if (job_hash != 0 && handle != NULL) {
        tables_lock();
        replace(*handle, NULL);
        tables_unlock();
    }
    return call_end(call, next(handle));
}

WRAPPER(MPI_Comm_free)(MPI_Comm *handle)
{
    struct call call = CALL_BEGIN();
    return release(&call, NEXT(MPI_Comm_free), handle);
}

WRAPPER(MPI_Comm_disconnect)(MPI_Comm *handle)
{
    struct call call = CALL_BEGIN();
    call_wait(&call, EMBER_REASON_MESSAGE);
    return release(&call, NEXT(MPI_Comm_disconnect), handle);
}
