/* The wrappers of a job's start and end. */
#include <stdio.h>

#include "preload/mpi/clocks.h"
#include "preload/mpi/comm.h"
#include "preload/mpi/fortran.h"
#include "preload/mpi/roll.h"
#include "preload/mpi/table.h"

static MPI_Comm own_comm; /* NULL unless every rank has the preload */

static uint64_t job_hash(void)
{
    uint64_t hash = 0;
    for (const char *at = roll_job_name(); *at != '\0'; at++)
        hash = table_mix(hash, (unsigned char)*at);
    return hash;
}

static struct call begin_starting(const char *function, const void *caller)
{
    static _Atomic ember_site name;
    ember_start();
    library_note_caller(caller);
    fortran_redirect(); /* It may have come with a plugin. */
    calls_follow(library_is_open_mpi());
    struct call call = call_begin(function, &name, caller);
    if (call.followed)
        roll_open();
    else
        ember_emit_info("note", "MPI calls were not recorded: the library is not Open MPI.");
    call_wait(&call, EMBER_REASON_IO);
    return call;
}

static int end_starting(struct call *call, int result)
{
    if (!call->followed || result != MPI_SUCCESS) {
        calls_follow(false);
        return call_end(call, result);
    }
    int ranks = 0;
    int threads = 0;
    NEXT(PMPI_Comm_size)(MPI_COMM_WORLD, &ranks);
    NEXT(PMPI_Query_thread)(&threads);
    if (threads == MPI_THREAD_MULTIPLE)
        tables_share();
    comms_begin(job_hash());

    if (roll_is_full(ranks)) {
        NEXT(PMPI_Comm_dup)(MPI_COMM_WORLD, &own_comm);
        clocks_compare(own_comm);
    } else {
        char text[16];
        snprintf(text, sizeof text, "%d", ranks);
        ember_emit_info("ranks", text);
    }
    return call_end(call, result);
}

REAL_EXPORT int MPI_Init(int *argc, char ***argv)
{
    struct call call = begin_starting(__func__, REAL_CALLER);
    if (NEXT(MPI_Init) == NULL)
        return call_end(&call, MPI_ERR_OTHER);
    return end_starting(&call, NEXT(MPI_Init)(argc, argv));
}

REAL_EXPORT int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    struct call call = begin_starting(__func__, REAL_CALLER);
    if (NEXT(MPI_Init_thread) == NULL)
        return call_end(&call, MPI_ERR_OTHER);
    return end_starting(&call, NEXT(MPI_Init_thread)(argc, argv, required, provided));
}

/* The ranks would wait for each other in any case. Here it shows for whom. */
static void meet_at_the_end(struct call *call)
{
    struct comm *world = comm_of(call, MPI_COMM_WORLD);
    if (world != NULL && own_comm != NULL) {
        call_meet(call, comm_next_round(world), 0);
        call_wait(call, EMBER_REASON_MESSAGE);
        call_settle(call, NEXT(PMPI_Barrier)(own_comm));
    }
}

REAL_EXPORT int MPI_Finalize(void)
{
    struct call call = CALL_BEGIN();
    meet_at_the_end(&call);
    call_wait(&call, EMBER_REASON_IO);
    if (call.followed && own_comm != NULL) {
        clocks_compare(own_comm);
        NEXT(PMPI_Comm_free)(&own_comm);
    }
    calls_follow(false);
    return call_end(&call, NEXT(MPI_Finalize)());
}
