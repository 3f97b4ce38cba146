#include "recorder/sampling/by_stop.h"

#include <sched.h>

#include "record/common/system.h"
#include "recorder/sampling/by_perf.h"
#include "recorder/sampling/calls.h"
#include "recorder/sampling/totals.h"
#include "recorder/sampling/turns.h"

/* A child that a debugger forks asks to be traced at once, and most others soon call exec. */
#define YOUNG_FORK_NS (3 * EMBER_MS)
/* A process that has reaped a child this recently may fork another at any moment. */
#define FORKING_NS (100 * EMBER_MS)
#define DESCRIPTORS_LIFE_NS (250 * EMBER_MS)
#define WORTH_A_WORD_NS (20 * EMBER_MS)
#define RETRY_REFUSED_NS (50 * EMBER_MS)
/* A thread on another CPU stops sooner than the sampler could sleep and wake. */
#define SPIN_NS (EMBER_MS / 20)
/* The sampler may itself have taken a thread's CPU this long before its round began. */
#define WAKING_NS (EMBER_MS / 20)

/* A thread that waits for a CPU is stopped only once it has run for this many samples' time. */
enum { OVERDUE_SAMPLES = 2 };

#define SYSTEM_ROUNDING_NS (10 * EMBER_MS)
/* After so many in a row, the thread is in calls whatever the kernel counts. */
enum { MOST_SKIDS = 8 };

/* To read a file or a page can mean to wait for such a process. If it had stopped meanwhile, it
 * would be waiting for the sampler. */
static bool serves_kernel(struct ember_sampled_thread *thread)
{
    struct sampled_process *const process = thread->process;
    if (thread->sampler->round_ns - process->descriptors_read_ns > DESCRIPTORS_LIFE_NS) {
        process->serves_kernel = task_files_serves_kernel(&thread->files);
        process->descriptors_read_ns = thread->sampler->round_ns;
    }
    return process->serves_kernel;
}

enum notice by_stop_obstacle(struct ember_sampled_thread *thread)
{
    struct program_traits traits;
    if (!address_space_traits(thread->process->space, thread->files.tid, &traits))
        return NOTICE_UNREADABLE;
    /* A thread has one tracer at most, so these would fail if they came during a stop. */
    return traits.is_foreign                      ? NOTICE_FOREIGN
           : traits.has_leak_checker              ? NOTICE_LEAK_CHECKER
           : traits.uses_ptrace                   ? NOTICE_TRACER
           : thread->sampler->stop_source == NULL ? NOTICE_NO_STOPS
           : serves_kernel(thread)                ? NOTICE_SERVER
                                                  : NOTICE_NONE;
}

static int64_t overdue_ns(const struct sampler *sampler)
{
    return OVERDUE_SAMPLES * sampler->periods_per_sample * sampler->period_ns;
}

static bool is_contended(const struct ember_sampled_thread *thread)
{
    return thread->recent_ready_ns * 3 > thread->recent_cpu_ns;
}

/* Each timeslice but the current one has ended in a switch. This also notes how the last one did.
 */
static bool is_on_cpu(struct ember_sampled_thread *thread)
{
    int64_t sleeps = 0, switches = 0;
    if (!task_files_read_switches(&thread->files, &sleeps, &switches))
        return false;
    if (switches != thread->switches)
        thread->was_preempted = sleeps == thread->sleeps;
    thread->sleeps = sleeps;
    thread->switches = switches;
    return switches < thread->times.timeslices;
}

/* A thread without a CPU cannot stop, and while it stays traced no debugger can attach to it. */
static bool is_due(struct ember_sampled_thread *thread)
{
    const struct sampler *const sampler = thread->sampler;
    if (thread->owed_ns < (sampler->periods_per_sample - 1) * sampler->period_ns)
        return false;
    thread->was_preempted &= is_contended(thread);
    if (!is_contended(thread) || is_on_cpu(thread))
        return true;
    return thread->stopped_at_cpu_ns == 0
               ? thread->owed_ns >= sampler->period_ns
               : thread->times.cpu_ns - thread->stopped_at_cpu_ns >= overdue_ns(sampler);
}

/* The kernel does not discard an ignored signal, such as SIGCHLD, that is sent to a traced thread.
 * It wakes another thread with it, and a fragile call there would fail. A child that is not
 * yet listed waits in sampler_await_parent(). */
static bool could_wake_a_sibling(struct ember_sampled_thread *thread, const struct task_stat *stat)
{
    struct sampled_process *const process = thread->process;
    if (stat->children_faults != process->children_faults)
        process->reaped_ns = thread->sampler->round_ns;
    process->children_faults = stat->children_faults;
    if (process->fragile_sleepers == 0 || stat->catches_child_signal)
        return false;
    thread->sampler->has_met_fragile_process = true;
    return thread->sampler->round_ns - process->reaped_ns < FORKING_NS ||
           task_files_has_children(&thread->files);
}

/* A short process that could not be sampled is not worth a word. */
static void explain(struct ember_sampled_thread *thread, enum notice notice)
{
    if (thread->owed_ns >= WORTH_A_WORD_NS)
        queue_notice(thread, notice, ember_monotonic_ns());
}

static void note_refusal(struct ember_sampled_thread *thread)
{
    struct task_stat stat;
    if (!task_files_read_stat(&thread->files, &stat) || stat.is_exiting)
        return;
    thread->process->refused_until_ns = thread->sampler->round_ns + RETRY_REFUSED_NS;
    thread->stops_until_ns = 0;
    if (thread->sampler->perf_access == PERF_REFUSED)
        explain(thread, task_files_has_tracer(&thread->files) ? NOTICE_TRACED : NOTICE_REFUSED);
}

void by_stop_request(struct ember_sampled_thread *thread)
{
    struct sampler *const sampler = thread->sampler;
    struct program_traits traits = {0};
    address_space_traits(thread->process->space, thread->files.tid, &traits);
    const struct repair_means means = {!traits.is_go,
                                       address_space_preload_entry(thread->process->space)};
    const struct stop_request request = {thread->files.pid, thread->files.tid, means, thread};
    const enum stop_answer answer = stop_source_request(sampler->stop_source, request);
    if (answer == STOP_REFUSED)
        note_refusal(thread);
    if (answer != STOP_REQUESTED)
        return;
    thread->is_stop_pending = true;
    /* A sampler that is late got its CPU at a moment of the program's choosing. */
    thread->fair_since_ns = sampler->is_round_late ? INT64_MAX : sampler->round_ns - WAKING_NS;
    if (thread->cpu == sched_getcpu())
        return;
    const int64_t until_ns = ember_monotonic_ns() + SPIN_NS;
    while (thread->is_stop_pending && ember_monotonic_ns() < until_ns)
        stop_source_poll(sampler->stop_source);
}

bool by_stop_is_harmless(struct ember_sampled_thread *thread, const struct task_stat *stat)
{
    const struct sampler *const sampler = thread->sampler;
    if (sampler->round_ns < thread->process->refused_until_ns ||
        (stat->is_bare_fork && thread->files.tid == thread->files.pid &&
         thread->times.cpu_ns < YOUNG_FORK_NS))
        return false;
    enum notice obstacle = by_stop_obstacle(thread);
    if (obstacle == NOTICE_NONE && could_wake_a_sibling(thread, stat)) {
        obstacle = NOTICE_FRAGILE;
        thread->stops_until_ns = 0;
    }
    if (obstacle != NOTICE_NONE && (sampler->perf_access == PERF_REFUSED ||
                                    obstacle == NOTICE_UNREADABLE || obstacle == NOTICE_FOREIGN))
        explain(thread, obstacle);
    return obstacle == NOTICE_NONE;
}

/* A thread that shares its CPU holds up its siblings all the time anyway. */
void by_stop_sample(struct ember_sampled_thread *thread, const struct task_stat *stat)
{
    struct sampler *const sampler = thread->sampler;
    if (sampler->stops_left == 0 || !by_stop_is_harmless(thread, stat) || !is_due(thread))
        return;
    sampler->stops_left--;
    if (is_contended(thread) ||
        sampler->round_ns >= MAX(sampler->turns_until_ns, thread->local_until_ns))
        by_stop_request(thread);
    else
        g_queue_push_tail(&sampler->turns, thread);
}

/* A thread that was waiting for a CPU stops where it lost its last one. That is as good as a random
 * moment if a timer preempted it. It says nothing of where the CPU time went if the thread slept
 * there, or if the call itself made the kernel notice that the timeslice was over. */
static bool is_misleading(const struct ember_sampled_thread *thread,
                          const struct snapshot *snapshot, int64_t waited_ns)
{
    return snapshot->mode == MODE_SYSTEM_CALL && waited_ns > 0 &&
           snapshot->time_ns - waited_ns < thread->fair_since_ns &&
           (!thread->was_preempted ||
            (call_describe(snapshot->call).flags & CALL_RESCHEDULES) != 0);
}

/* A request from another CPU takes a microsecond or two to interrupt the thread, but any system
 * call in that time stops it at once. So stops find too much time in calls. They are held to the
 * kernel's own count of system time, and the next sample stands for one that is left out. */
static bool has_skidded(struct ember_sampled_thread *thread, const struct snapshot *snapshot)
{
    const bool is_excess =
        snapshot->mode == MODE_SYSTEM_CALL && thread->owed_system_ns < -SYSTEM_ROUNDING_NS;
    thread->skids = is_excess && thread->skids < MOST_SKIDS ? thread->skids + 1 : 0;
    if (thread->skids > 0)
        turns_note_skid(thread);
    return thread->skids > 0;
}

void by_stop_handle(void *user, const struct snapshot *snapshot)
{
    struct ember_sampled_thread *const thread = user;
    thread->is_stop_pending = false;
    thread->stops += snapshot != NULL;
    const int64_t ready_before_ns = thread->times.ready_ns;
    if (snapshot == NULL || !totals_read_times(thread, snapshot->time_ns))
        return;
    if (snapshot->call != NO_CALL)
        thread->interrupted_call = snapshot->call;
    thread->stopped_at_cpu_ns = thread->times.cpu_ns;
    if (thread->owed_ns <= 0 ||
        is_misleading(thread, snapshot, thread->times.ready_ns - ready_before_ns) ||
        has_skidded(thread, snapshot))
        return;
    struct stack_memory stack;
    stack_memory_init_live(&stack, thread->files.tid);
    struct backtrace *backtrace = address_space_unwind(thread->process->space, thread->files.tid,
                                                       &snapshot->registers, &stack);
    by_perf_note_stop(thread, snapshot, backtrace);
    backtrace = interpreter_add_frames(thread, snapshot, backtrace);
    queue_notice(thread, NOTICE_PTRACE, snapshot->time_ns);
    queue_running(thread, snapshot, backtrace, &stack, thread->owed_ns);
}
