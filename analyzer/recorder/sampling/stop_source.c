#include "recorder/sampling/stop_source.h"

#include <errno.h>
#include <glib.h>
#include <sys/wait.h>
#include <time.h>

#include "record/common/system.h"
#include "recorder/sampling/task_files.h"
#include "recorder/sampling/tracee.h"

enum { MAX_PENDING = 32, ONLY_OUR_TRACEES = __WALL | __WNOTHREAD };
enum { TIMER_SIGNAL = SIGSTKFLT }; /* which the kernel never sends */
enum { EXEC_STOP = SIGTRAP | PTRACE_EVENT_EXEC << 8 };

struct pending {
    struct stop_request request;
    bool has_called_exec;
};

struct stop_source {
    stop_handler *handler;
    timer_t timer; /* interrupts waitid(), which has no timeout */
    bool is_timer_set;
    struct pending pending[MAX_PENDING];
    _Atomic uint32_t count;
};

enum tracee_state { NOT_OURS, RUNNING_OR_STOPPED, STOPPED_IN_EXEC, ENDED };

/* With WNOWAIT a signal that the tracee has stopped for stays its own, even if `record` dies. */
static enum tracee_state state_of(uint32_t tid)
{
    siginfo_t info = {0};
    if (waitid(P_PID, tid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | ONLY_OUR_TRACEES) != 0)
        return NOT_OURS;
    if (info.si_pid != 0 && info.si_code != CLD_TRAPPED)
        return ENDED;
    return info.si_pid != 0 && info.si_status == EXEC_STOP ? STOPPED_IN_EXEC : RUNNING_OR_STOPPED;
}

static void reap(uint32_t tid)
{
    siginfo_t info;
    waitid(P_PID, tid, &info, WEXITED | WNOHANG | ONLY_OUR_TRACEES);
}

/* An exec waits until the process's other threads have been reaped, and holds a lock that a request
 * to trace needs. Without this, the two could wait for each other. */
static void reap_ended_threads(const struct stop_source *source)
{
    for (uint32_t i = 0; i < source->count; i++) {
        const struct stop_request *const request = &source->pending[i].request;
        if (request->tid != request->pid && state_of(request->tid) == ENDED)
            reap(request->tid);
    }
}

/* Anyone else's signal is for the main thread, which passes it on to the program. The kernel lets
 * only a queued one be sent in another's name. */
static void on_signal(int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    const int saved_errno = errno;
    if (info->si_code == SI_TIMER) {
        reap_ended_threads(info->si_value.sival_ptr);
    } else {
        info->si_code = SI_QUEUE;
        syscall(SYS_rt_tgsigqueueinfo, getpid(), getpid(), number, info);
    }
    errno = saved_errno;
}

struct stop_source *stop_source_create(stop_handler *handler)
{
    struct stop_source *const source = g_new0(struct stop_source, 1);
    source->handler = handler;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TIMER_SIGNAL,
                             .sigev_value.sival_ptr = source};
    event._sigev_un._tid = (pid_t)ember_tid();
    if (!REPAIR_IS_POSSIBLE || timer_create(CLOCK_MONOTONIC, &event, &source->timer) != 0) {
        g_free(source);
        return NULL;
    }
    sigaction(TIMER_SIGNAL, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO},
              NULL);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, TIMER_SIGNAL);
    pthread_sigmask(SIG_UNBLOCK, &own, NULL);
    return source;
}

/* It repeats, since the first signal can come just before the call that it was to interrupt. */
static void set_timer(struct stop_source *source, int64_t time_ns)
{
    const struct itimerspec setting = {{0, EMBER_MS},
                                       {time_ns / EMBER_SECOND, time_ns % EMBER_SECOND}};
    timer_settime(source->timer, TIMER_ABSTIME, &setting, NULL);
    source->is_timer_set = time_ns != 0;
}

void stop_source_destroy(struct stop_source *source)
{
    if (source == NULL)
        return;
    const int64_t deadline_ns = ember_monotonic_ns() + EMBER_SECOND;
    while (stop_source_poll(source) > 0 && ember_monotonic_ns() < deadline_ns)
        stop_source_wait(source, deadline_ns);
    ember_block_signals(NULL);
    timer_delete(source->timer);
    g_free(source);
}

static bool is_pending(const struct stop_source *source, uint32_t tid)
{
    for (uint32_t i = 0; i < source->count; i++)
        if (source->pending[i].request.tid == tid)
            return true;
    return false;
}

enum stop_answer stop_source_request(struct stop_source *source, struct stop_request request)
{
    if (source->count == MAX_PENDING || is_pending(source, request.tid))
        return STOP_LATER;
    if (source->count > 0 && !source->is_timer_set)
        set_timer(source, ember_monotonic_ns() + EMBER_MS);
    if (!tracee_request(PTRACE_SEIZE, request.tid, 0, PTRACE_O_TRACEEXEC))
        return errno == ESRCH ? STOP_LATER : STOP_REFUSED;
    tracee_request(PTRACE_INTERRUPT, request.tid, 0, 0);
    source->pending[source->count] = (struct pending){request, false};
    source->count++;
    return STOP_REQUESTED;
}

void stop_source_disown(struct stop_source *source, const void *user)
{
    for (uint32_t i = 0; i < source->count; i++)
        if (source->pending[i].request.user == user)
            source->pending[i].request.user = NULL;
}

bool stop_source_is_tracing(const struct stop_source *source, uint32_t pid)
{
    for (uint32_t i = 0; i < source->count; i++)
        if (source->pending[i].request.pid == pid)
            return true;
    return false;
}

static void report(struct stop_source *source, const struct pending *pending,
                   const struct snapshot *snapshot)
{
    if (pending->request.user != NULL)
        source->handler(pending->request.user, snapshot);
}

/* The kernel marks its own stops with the event in the code. Any other is for a signal, which came
 * between the two steps of the request. Returns whether the thread was released. */
static bool release(struct stop_source *source, struct pending *pending, const siginfo_t *stop)
{
    const uint32_t tid = pending->request.tid;
    if (stop->si_code == EXEC_STOP) {
        /* The call has yet to store its result, so the thread must go a little further. */
        pending->has_called_exec = true;
        tracee_request(PTRACE_INTERRUPT, tid, 0, 0);
        tracee_request(PTRACE_CONT, tid, 0, 0);
        return false;
    }
    const bool is_signal = stop->si_code != (stop->si_signo | PTRACE_EVENT_STOP << 8);
    struct snapshot snapshot;
    const bool is_sample = !pending->has_called_exec &&
                           repair_stopped_thread(tid, pending->request.means, &snapshot) &&
                           !is_signal && stop->si_signo == SIGTRAP;
    if (pending->has_called_exec)
        repair_exec(tid);
    snapshot.time_ns = ember_monotonic_ns();
    report(source, pending, is_sample ? &snapshot : NULL);
    pending->request.user = NULL;
    /* This fails if the thread has been killed, and must then be reaped. */
    return tracee_request(PTRACE_DETACH, tid, 0, is_signal ? (uint64_t)stop->si_signo : 0);
}

/* To reap a tracee hands it to its parent. But if that is `record`, it would take the status. */
static bool is_our_child(const struct stop_request *request)
{
    struct task_files files;
    task_files_init(&files, request->pid, request->tid, NULL);
    struct task_stat stat;
    return request->tid == request->pid && task_files_read_stat(&files, &stat) &&
           stat.parent == (uint32_t)getpid();
}

/* Returns whether the request is over. The main thread's waitid() can swallow the news that its own
 * child has stopped, so the thread itself is asked. */
static bool poll_one(struct stop_source *source, struct pending *pending)
{
    struct stop_request *const request = &pending->request;
    siginfo_t stop;
    if (tracee_request(PTRACE_GETSIGINFO, request->tid, 0, (uint64_t)&stop))
        return release(source, pending, &stop);
    switch (state_of(request->tid)) {
    case STOPPED_IN_EXEC:
        /* If the exec has changed its id, the kernel refuses requests until the stop is waited for.
         */
        waitid(P_PID, request->tid, &stop, WSTOPPED | WNOHANG | ONLY_OUR_TRACEES);
        return poll_one(source, pending);
    case RUNNING_OR_STOPPED:
        return false;
    case ENDED:
        if (!is_our_child(request))
            reap(request->tid);
        break;
    case NOT_OURS:
        if (is_pending(source, request->pid) || state_of(request->pid) == NOT_OURS)
            break;
        request->tid = request->pid; /* a thread that calls exec takes the process's id */
        return poll_one(source, pending);
    }
    report(source, pending, NULL);
    return true;
}

uint32_t stop_source_poll(struct stop_source *source)
{
    for (uint32_t i = source->count; i-- > 0;) {
        if (poll_one(source, &source->pending[i])) {
            source->pending[i] = source->pending[source->count - 1];
            source->count--;
        }
    }
    if (source->count == 0 && source->is_timer_set)
        set_timer(source, 0);
    return source->count;
}

/* An end is not waited for, since one of `record`'s own children would be reported again and again.
 * The poll at the deadline finds it. */
void stop_source_wait(struct stop_source *source, int64_t deadline_ns)
{
    set_timer(source, MIN(deadline_ns, ember_monotonic_ns() + 5 * EMBER_MS));
    siginfo_t info;
    if (waitid(P_ALL, 0, &info, WSTOPPED | WNOWAIT | ONLY_OUR_TRACEES) != 0 && errno == ECHILD)
        g_usleep(100);
}
