#include "preload/mpi/comm.h"

#include <stdlib.h>

#include "preload/mpi/group.h"
#include "preload/mpi/table.h"

/* Each holds a struct comm by its handle. One without peers has no name. */
static struct table comms, windows, files;

/* By a hash of some members and a tag: how many communicators they have made without a parent. */
static struct table parentless_counts;

/* Frees the group. */
static uint64_t name_once(MPI_Group group, int *size)
{
    const uint64_t name = group_name(group, size);
    NEXT(PMPI_Group_free)(&group);
    return name;
}

static struct comm with_origin(struct comm comm, uint64_t origin)
{
    return (struct comm){
        .outward = table_mix(comm.outward, origin),
        .inward = table_mix(comm.inward, origin),
        .rank = comm.rank,
        .peers = comm.peers,
        .inter = comm.inter,
    };
}

/* Names a communicator by its members alone. */
static struct comm describe(MPI_Comm handle)
{
    struct comm comm = {0};
    int inter = 0;
    MPI_Group group = 0;
    NEXT(PMPI_Comm_rank)(handle, &comm.rank);
    NEXT(PMPI_Comm_test_inter)(handle, &inter);
    NEXT(PMPI_Comm_group)(handle, &group);
    const uint64_t here = name_once(group, &comm.peers);
    uint64_t there = here;
    if (inter) {
        NEXT(PMPI_Comm_remote_group)(handle, &group);
        there = name_once(group, &comm.peers);
    }
    if (here == 0 || there == 0)
        comm.peers = 0;
    comm.inter = inter != 0;
    comm.outward = table_mix(table_mix(0, here), there);
    comm.inward = table_mix(table_mix(0, there), here);
    return comm;
}

static struct comm *lookup(const struct table *table, uintptr_t handle)
{
    return (struct comm *)(uintptr_t)table_get(table, handle);
}

static void replace(struct table *table, uintptr_t handle, struct comm *comm)
{
    struct comm *const old = lookup(table, handle);
    if (old != NULL)
        free(old->neighbours);
    free(old);
    table_set(table, handle, (uintptr_t)comm);
}

static struct comm *adopt(struct table *table, uintptr_t handle, struct comm description)
{
    struct comm *comm = malloc(sizeof *comm);
    if (comm != NULL)
        *comm = description;
    replace(table, handle, comm);
    return comm;
}

static void forget(struct table *table, uintptr_t handle)
{
    tables_lock();
    replace(table, handle, NULL);
    tables_unlock();
}

/* Not by describe(): if each rank hashed all members, the job would take quadratic time. */
void comm_adopt_world(void)
{
    struct comm world = {.outward = groups_job_name(), .inward = groups_job_name()};
    NEXT(PMPI_Comm_rank)(MPI_COMM_WORLD, &world.rank);
    NEXT(PMPI_Comm_size)(MPI_COMM_WORLD, &world.peers);
    tables_lock();
    adopt(&comms, (uintptr_t)MPI_COMM_WORLD, world);
    tables_unlock();
}

struct comm *comm_of(const struct call *call, MPI_Comm handle)
{
    if (!call->followed || handle == 0 || handle == MPI_COMM_NULL)
        return NULL;
    tables_lock();
    struct comm *comm = lookup(&comms, (uintptr_t)handle);
    if (comm == NULL) /* It is MPI_COMM_SELF, or was made by a call that passed the wrappers by. */
        comm = adopt(&comms, (uintptr_t)handle, describe(handle));
    tables_unlock();
    return comm != NULL && comm->peers > 0 ? comm : NULL;
}

static struct comm *comm_in(const struct call *call, const struct table *table, uintptr_t handle)
{
    if (!call->followed)
        return NULL;
    tables_lock();
    struct comm *const comm = lookup(table, handle);
    tables_unlock();
    return comm != NULL && comm->peers > 0 ? comm : NULL;
}

struct comm *comm_of_file(const struct call *call, MPI_File handle)
{
    return comm_in(call, &files, (uintptr_t)handle);
}

/* A name on which both groups of an intercommunicator agree. */
static uint64_t common_name(const struct comm *comm)
{
    return comm->outward ^ (comm->inter ? comm->inward : 0);
}

uint64_t comm_round(const struct comm *comm)
{
    return table_mix(common_name(comm), comm->rounds);
}

uint64_t comm_next_round(struct comm *comm)
{
    comm->rounds++;
    return comm_round(comm);
}

uint64_t comm_arrive(struct call *call, struct comm *comm)
{
    if (comm == NULL)
        return 0;
    const uint64_t round = comm_next_round(comm);
    if (comm->inter || comm->peers > 1) {
        call_post(call, round, 0);
        call_await(call, round);
    }
    return round;
}

uint64_t comm_meet(struct call *call, struct comm *comm, uint32_t reason)
{
    const uint64_t round = comm_arrive(call, comm);
    call_wait(call, comm != NULL ? reason : EMBER_REASON_MESSAGE);
    return round;
}

/* A rank that is no member may make the call too, and returns at once. */
static uint64_t meet_members(struct call *call, MPI_Group group, uint64_t tag)
{
    int rank = MPI_UNDEFINED;
    if (call->followed && group != 0 && group != MPI_GROUP_NULL)
        NEXT(PMPI_Group_rank)(group, &rank);
    if (rank == MPI_UNDEFINED)
        return 0;
    struct comm members = {.rank = rank};
    tables_lock();
    const uint64_t name = group_name(group, &members.peers);
    members.outward = table_mix(name, tag);
    members.rounds = table_advance(&parentless_counts, members.outward);
    tables_unlock();
    return comm_meet(call, name != 0 ? &members : NULL, EMBER_REASON_BARRIER);
}

uint64_t comm_meet_subgroup(struct call *call, MPI_Comm parent, MPI_Group group, int tag)
{
    const struct comm *const comm = comm_of(call, parent);
    return meet_members(call, group, table_mix(comm != NULL ? comm->outward : 0, (uint64_t)tag));
}

uint64_t comm_meet_group(struct call *call, MPI_Group group, const char *tag)
{
    return meet_members(call, group, call->followed && tag != NULL ? table_mix_text(0, tag) : 0);
}

static bool has_made(const struct call *call, int result)
{
    return call->followed && result == MPI_SUCCESS;
}

int comm_adopt(struct call *call, int result, const MPI_Comm *made, uint64_t origin)
{
    if (has_made(call, result) && *made != MPI_COMM_NULL) {
        tables_lock();
        adopt(&comms, (uintptr_t)*made, with_origin(describe(*made), origin));
        tables_unlock();
    }
    return call_end(call, result);
}

int comm_adopt_joined(struct call *call, int result, const MPI_Comm *made)
{
    if (has_made(call, result) && *made != MPI_COMM_NULL) {
        tables_lock();
        const struct comm comm = describe(*made);
        adopt(&comms, (uintptr_t)*made,
              with_origin(comm, table_advance(&parentless_counts, common_name(&comm))));
        tables_unlock();
    }
    return call_end(call, result);
}

static void adopt_copy(const struct call *call, struct table *table, uintptr_t handle,
                       MPI_Comm parent, uint64_t origin)
{
    const struct comm *const comm = comm_of(call, parent);
    tables_lock();
    adopt(table, handle, comm != NULL ? with_origin(*comm, origin) : (struct comm){0});
    tables_unlock();
}

void comm_adopt_copy(const struct call *call, int result, const MPI_Comm *made, MPI_Comm parent,
                     uint64_t origin)
{
    if (has_made(call, result))
        adopt_copy(call, &comms, (uintptr_t)*made, parent, origin);
}

int comm_adopt_window(struct call *call, int result, const MPI_Win *made, MPI_Comm parent,
                      uint64_t origin)
{
    if (has_made(call, result))
        adopt_copy(call, &windows, (uintptr_t)*made, parent, origin);
    return call_end(call, result);
}

int comm_adopt_file(struct call *call, int result, const MPI_File *made, MPI_Comm parent,
                    uint64_t origin)
{
    if (has_made(call, result))
        adopt_copy(call, &files, (uintptr_t)*made, parent, origin);
    return call_end(call, result);
}

/* A fence that completes no access need not wait for anyone. All members must say so alike. */
void comm_fence(struct call *call, int assertions, MPI_Win window)
{
    const bool completes = (assertions & MPI_MODE_NOPRECEDE) == 0;
    comm_meet(call, completes ? comm_in(call, &windows, (uintptr_t)window) : NULL,
              EMBER_REASON_BARRIER);
}

/* It is forgotten inside another call too, where a library frees its own communicator along with
 * the user's. */
void comm_free(struct call *call, const MPI_Comm *handle)
{
    if (handle != NULL)
        forget(&comms, (uintptr_t)*handle);
    call_wait(call, EMBER_REASON_MESSAGE);
}

void comm_free_window(struct call *call, const MPI_Win *handle)
{
    if (handle == NULL)
        return;
    comm_meet(call, comm_in(call, &windows, (uintptr_t)*handle), EMBER_REASON_BARRIER);
    forget(&windows, (uintptr_t)*handle);
}

void comm_forget_file(MPI_File handle)
{
    forget(&files, (uintptr_t)handle);
}
