#include "preload/mpi/group.h"

#include <stdlib.h>

#include "preload/mpi/table.h"

static uint64_t job_name;
static bool has_world;

static struct open_session {
    MPI_Session handle;
    struct open_session *next;
} * sessions;

void groups_begin(uint64_t job)
{
    job_name = job | 1;
}

void groups_use_world(bool is_valid)
{
    has_world = is_valid;
}

void groups_add_session(MPI_Session session)
{
    struct open_session *const added = malloc(sizeof *added);
    if (added != NULL) {
        *added = (struct open_session){session, sessions};
        sessions = added;
    }
}

void groups_remove_session(MPI_Session session)
{
    struct open_session **link = &sessions;
    while (*link != NULL && (*link)->handle != session)
        link = &(*link)->next;
    struct open_session *const removed = *link;
    if (removed != NULL)
        *link = removed->next;
    free(removed);
}

uint64_t groups_job_name(void)
{
    return job_name;
}

/* If this returns true, the caller frees the group. */
static bool get_job_group(MPI_Group *group)
{
    if (has_world)
        return NEXT(PMPI_Comm_group)(MPI_COMM_WORLD, group) == MPI_SUCCESS;
    return sessions != NULL && NEXT(PMPI_Group_from_session_pset)(sessions->handle, "mpi://WORLD",
                                                                  group) == MPI_SUCCESS;
}

int groups_job_size(void)
{
    MPI_Group job = 0;
    int size = 0;
    if (get_job_group(&job)) {
        NEXT(PMPI_Group_size)(job, &size);
        NEXT(PMPI_Group_free)(&job);
    }
    return size;
}

uint64_t group_name(MPI_Group group, int *size)
{
    MPI_Group job = 0;
    NEXT(PMPI_Group_size)(group, size);
    int *const local = calloc((size_t)*size * 2, sizeof *local);
    uint64_t hash = 0;
    if (local != NULL && get_job_group(&job)) {
        int *const global = local + *size;
        for (int i = 0; i < *size; i++)
            local[i] = i;
        NEXT(PMPI_Group_translate_ranks)(group, *size, local, job, global);
        NEXT(PMPI_Group_free)(&job);
        hash = job_name;
        for (int i = 0; i < *size && hash != 0; i++)
            hash = global[i] == MPI_UNDEFINED ? 0 : table_mix(hash, (uint64_t)global[i]);
    }
    free(local);
    return hash;
}
