#include "preload/mpi/job.h"

#include <stdio.h>

#include "preload/mpi/clocks.h"
#include "preload/mpi/comm.h"
#include "preload/mpi/group.h"
#include "preload/mpi/handshake.h"
#include "preload/mpi/launcher.h"
#include "preload/mpi/table.h"

enum { NEWEST_KNOWN_VERSION = 5 }; /* of the standard, whose functions calls.def lists */

static MPI_Comm own_comm; /* 0 unless every rank has the preload */

/* The open sessions, and one more between MPI_Init and MPI_Finalize. */
static _Atomic uint32_t open_count;

/* The call of MPI_Finalize that is under way, or NULL. */
static struct call *finalizing;

static void report_if_too_new(void)
{
    int version = 0;
    int subversion = 0;
    NEXT(PMPI_Get_version)(&version, &subversion);
    if (version <= NEWEST_KNOWN_VERSION)
        return;
    char what[128];
    snprintf(what, sizeof what,
             "MPI %d.%d is newer than emberline knows, so some waits and edges may be missing.",
             version, subversion);
    ember_emit_unseen(what, "Try a newer emberline.");
}

void job_open(void)
{
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&has_begun)) {
        ember_start();
        ember_hide_from_valgrind(&own_comm);
        library_pin();
        groups_begin(launcher_job_hash());
        ember_emit_info("capabilities", "messages");
        report_if_too_new();
    }
    open_count++;
    calls_follow(true);
}

static void job_close(void)
{
    if (--open_count == 0)
        calls_follow(false);
}

/* For a job whose ranks do not compare their clocks, which would tell this too. */
static void describe_size(int ranks)
{
    char text[16];
    snprintf(text, sizeof text, "%d", ranks);
    ember_emit_info("ranks", text);
}

/* MPI_Finalize first deletes the attributes of MPI_COMM_SELF, latest first, and their callbacks may
 * still communicate. This one was set before any of the program's, and so runs after them all. It
 * runs even if the program's MPI_Finalize did not come through the wrapper.
 *
 * The ranks will wait for each other in any case. Where it can, a barrier of our own parts that
 * wait from the library's teardown. Otherwise the rest of the call stands for the barrier. */
static int end_job(MPI_Comm self, int key, void *value, void *user)
{
    (void)self, (void)key, (void)value, (void)user;
    struct call *const call = finalizing != NULL ? finalizing : &(struct call){0};
    call_follow_nested(call, false);
    struct comm *const world = comm_of(call, MPI_COMM_WORLD);
    comm_meet(call, world, EMBER_REASON_BARRIER);
    if (own_comm != 0) {
        call_end_wait(call, NEXT(PMPI_Barrier)(own_comm));
        call_wait(call, EMBER_REASON_IO);
        clocks_compare(own_comm);
        NEXT(PMPI_Comm_free)(&own_comm);
        own_comm = 0;
    }
    groups_use_world(false);
    job_close();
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

void job_begin_init(struct call *call)
{
    if (call->followed)
        handshake_begin();
    call_wait(call, EMBER_REASON_IO);
}

int job_end_init(struct call *call, int result)
{
    if (!call->followed || result != MPI_SUCCESS) {
        job_close();
        return call_end(call, result);
    }
    int ranks = 0;
    int threads = 0;
    NEXT(PMPI_Comm_size)(MPI_COMM_WORLD, &ranks);
    NEXT(PMPI_Query_thread)(&threads);
    if (threads == MPI_THREAD_MULTIPLE)
        tables_share();
    groups_use_world(true);
    comm_adopt_world();
    arrange_end_of_job();

    if (handshake_end(ranks)) {
        NEXT(PMPI_Comm_dup)(MPI_COMM_WORLD, &own_comm);
        clocks_compare(own_comm);
    } else {
        describe_size(ranks);
    }
    return call_end(call, result);
}

void job_begin_finalize(struct call *call)
{
    if (call->followed)
        finalizing = call;
    call_follow_nested(call, true);
}

int job_end_finalize(struct call *call, int result)
{
    if (call->followed)
        finalizing = NULL;
    return call_end(call, result);
}

int job_end_session_init(struct call *call, int result, const MPI_Session *session)
{
    if (result != MPI_SUCCESS) {
        job_close();
        return call_end(call, result);
    }
    tables_share(); /* Each session may be another thread's. */
    tables_lock();
    groups_add_session(*session);
    const int ranks = groups_job_size();
    tables_unlock();
    describe_size(ranks);
    return call_end(call, result);
}

void job_begin_session_finalize(struct call *call, const MPI_Session *session)
{
    if (session != NULL) {
        tables_lock();
        groups_remove_session(*session);
        tables_unlock();
    }
    call_wait(call, EMBER_REASON_IO);
}

int job_end_session_finalize(struct call *call, int result)
{
    if (result == MPI_SUCCESS && open_count > 0)
        job_close();
    return call_end(call, result);
}
