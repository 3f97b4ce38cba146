/* The wrappers of a job's start and end. */
#include <stdio.h>

#include "preload/mpi/clocks.h"
#include "preload/mpi/comm.h"
#include "preload/mpi/handshake.h"
#include "preload/mpi/table.h"

static MPI_Comm own_comm; /* NULL unless every rank has the preload */

static uint64_t job_hash(void)
{
    uint64_t hash = 0;
    for (const char *at = handshake_job_name(); *at != '\0'; at++)
        hash = table_mix(hash, (unsigned char)*at);
    return hash;
}

/* The call of MPI_Finalize that is under way, or NULL. */
static struct call *finalizing;

/* The ranks would wait for each other in any case. A barrier of our own shows for whom. */
static void final_barrier(struct call *call)
{
    struct comm *world = comm_of(call, MPI_COMM_WORLD);
    if (world != NULL) {
        call_post_and_await(call, comm_next_round(world), 0);
        call_wait(call, EMBER_REASON_MESSAGE);
    }
    call_end_wait(call, NEXT(PMPI_Barrier)(own_comm));
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, latest first, and their callbacks may
 * still communicate. This one was set before any of the program's, and so runs after them all. It
 * runs even if the program's MPI_Finalize did not come through the wrapper. */
static int end_job(MPI_Comm self, int key, void *value, void *user)
{
    (void)self, (void)key, (void)value, (void)user;
    struct call *const call = finalizing != NULL ? finalizing : &(struct call){0};
    call_follow_nested(call, false);
    if (own_comm != NULL)
        final_barrier(call);
    call_wait(call, EMBER_REASON_IO);
    if (own_comm != NULL) {
        clocks_compare(own_comm);
        NEXT(PMPI_Comm_free)(&own_comm);
    }
    calls_follow(false);
    return MPI_SUCCESS;
}

static int copy_no_attribute(MPI_Comm comm, int key, void *user, void *from, void *to, int *copies)
{
    (void)comm, (void)key, (void)user, (void)from, (void)to;
    *copies = false;
    return MPI_SUCCESS;
}

static void arrange_end_of_job(void)
{
    int key = MPI_KEYVAL_INVALID;
    NEXT(PMPI_Comm_create_keyval)(copy_no_attribute, end_job, &key, NULL);
    NEXT(PMPI_Comm_set_attr)(MPI_COMM_SELF, key, NULL);
    NEXT(PMPI_Comm_free_keyval)(&key); /* It lives on until its attribute is deleted. */
}

static struct call begin_starting(const char *function, const void *caller)
{
    static _Atomic ember_site name;
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_begun))
        return (struct call){0};
    ember_start();
    ember_hide_from_valgrind(&own_comm);
    library_pin();
    calls_follow(library_is_open_mpi());
    struct call call = call_begin(function, &name, caller);
    if (call.followed)
        handshake_begin();
    else
        calls_follow(false);
    if (!library_is_open_mpi())
        ember_emit_unseen("MPI calls were not recorded: the library is not Open MPI.",
                          "Build the program against Open MPI to see its messages.");
    call_wait(&call, EMBER_REASON_IO);
    return call;
}

static int end_starting(struct call *call, int result)
{
    if (!call->followed)
        return result;
    if (result != MPI_SUCCESS) {
        calls_follow(false);
        return call_end(call, result);
    }
    int ranks = 0;
    int threads = 0;
    NEXT(PMPI_Comm_size)(MPI_COMM_WORLD, &ranks);
    NEXT(PMPI_Query_thread)(&threads);
    if (threads == MPI_THREAD_MULTIPLE)
        tables_share();
    ember_emit_info("capabilities", "messages");
    comms_begin(job_hash());
    arrange_end_of_job();

    if (handshake_end(ranks)) {
        NEXT(PMPI_Comm_dup)(MPI_COMM_WORLD, &own_comm);
        clocks_compare(own_comm);
    } else {
        char text[16];
        snprintf(text, sizeof text, "%d", ranks);
        ember_emit_info("ranks", text);
    }
    return call_end(call, result);
}

WRAPPER(MPI_Init)(int *argc, char ***argv)
{
    struct call call = begin_starting(__func__, REAL_CALLER);
    return end_starting(&call, NEXT(MPI_Init)(argc, argv));
}

WRAPPER(MPI_Init_thread)(int *argc, char ***argv, int required, int *provided)
{
    struct call call = begin_starting(__func__, REAL_CALLER);
    return end_starting(&call, NEXT(MPI_Init_thread)(argc, argv, required, provided));
}

WRAPPER(MPI_Finalize)(void)
{
    struct call call = CALL_BEGIN();
    if (!call.followed)
        return NEXT(MPI_Finalize)();
    finalizing = &call;
    call_follow_nested(&call, true);
    const int result = NEXT(MPI_Finalize)();
    finalizing = NULL;
    return call_end(&call, result);
}
