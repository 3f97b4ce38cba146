#include "recorder/sampling/rounds.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/common/system.h"
#include "recorder/sampling/by_perf.h"
#include "recorder/sampling/by_stop.h"
#include "recorder/sampling/sleeping.h"
#include "recorder/sampling/totals.h"
#include "recorder/sampling/turns.h"
#include "recorder/signals.h"

/* Threads that have slept for DORMANT_NS get the visits that the others leave. */
enum { VISITS = 16, ACTIVE_VISITS = 12 };
#define DORMANT_NS (200 * EMBER_MS)
#define LATE_NS (EMBER_MS / 8)
#define STOPPED_NS (50 * EMBER_MS)
#define WINDOW_NS (200 * EMBER_MS)

/* Whether a child of `record` has been continued since the last call. The kernel would also answer
 * for a process that is being traced, and its real parent would then never get the news. */
static bool take_continuation(const struct sampled_process *process)
{
    siginfo_t info = {0};
    return process->is_own_child && waitid(P_PID, process->pid, &info, WCONTINUED | WNOHANG) == 0 &&
           info.si_code == CLD_CONTINUED;
}

static bool is_stopped_child(const struct sampled_process *process)
{
    siginfo_t info = {0};
    return waitid(P_PID, process->pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
           info.si_code == CLD_STOPPED;
}

/* Returns whether the thread is asleep at a known place. */
static bool look_closely(struct ember_sampled_thread *thread, bool has_run)
{
    sleeping_forget(thread);
    struct task_stat stat;
    int64_t new_faults = 0;
    if (!totals_read_stat(thread, &stat, &new_faults))
        return false;
    const bool is_runnable = stat.state == 'R';
    thread->is_stopped = stat.state == 'T';
    /* A stop that the rounds have seen must not later pass for one that they missed. */
    if (thread->process->was_stopped && !thread->is_stopped)
        take_continuation(thread->process);
    thread->process->was_stopped = thread->is_stopped;
    /* A ring costs too much to open for a process that only starts up and waits. */
    const bool is_busy = is_runnable || (has_run && thread->owed_ns > thread->sampler->period_ns);
    const bool has_ring = (is_busy || thread->ring != NULL) && by_perf_sample(thread, new_faults);
    if (is_runnable) {
        thread->ran_ns = thread->sampler->round_ns;
        CPU_SET((size_t)stat.cpu, &thread->sampler->busy_cpus);
        if (!has_ring)
            by_stop_sample(thread, &stat);
    }
    return (stat.state == 'S' || stat.state == 'D') && sleeping_look(thread);
}

static void visit(struct ember_sampled_thread *thread)
{
    const int64_t now_ns = ember_monotonic_ns();
    if (thread->is_stop_pending || !totals_read_times(thread, now_ns))
        return;
    const int64_t since_ns = thread->visited_ns;
    const bool has_run = thread->ran_ns > thread->visited_ns;
    thread->visited_ns = now_ns;
    if ((!has_run && thread->sleep.backtrace != NULL) || look_closely(thread, has_run)) {
        by_perf_read(thread);
        channels_look(thread->sampler->channels, thread, now_ns);
        queue_sleep(thread, now_ns, now_ns - since_ns);
    } else if (thread->is_stopped) {
        by_perf_read(thread);
        queue_stop(thread, now_ns, now_ns - since_ns);
    }
}

/* Visits the first threads of a queue, and puts each at the end of the one it now belongs in. */
static void visit_some(struct sampler *sampler, GQueue *queue, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct ember_sampled_thread *const thread = g_queue_pop_head_link(queue)->data;
        visit(thread);
        thread->is_dormant =
            !thread->is_stop_pending && sampler->round_ns - thread->ran_ns > DORMANT_NS;
        g_queue_push_tail_link(thread->is_dormant ? &sampler->dormant : &sampler->active,
                               &thread->link);
        if (thread->is_dormant)
            by_perf_close(thread);
        if (thread->is_dormant && sampler->spare_descriptors == 0)
            task_files_close(&thread->files);
    }
}

/* The number of periods is a power of two, and falls only when the load has fallen well below it.
 */
static void bound_total_rate(struct sampler *sampler)
{
    const int64_t elapsed_ns = sampler->round_ns - sampler->window_ns;
    if (elapsed_ns < WINDOW_NS)
        return;
    const double needed = (double)sampler->window_cpu_ns / (double)elapsed_ns / FULL_RATE_CPUS;
    while (needed > sampler->periods_per_sample * 1.1)
        sampler->periods_per_sample *= 2;
    while (sampler->periods_per_sample > 1 && needed < sampler->periods_per_sample * 0.4)
        sampler->periods_per_sample /= 2;
    sampler->window_ns = sampler->round_ns;
    sampler->window_cpu_ns = 0;
}

/* The kernel tells only a parent. A job's signals come to the children of `record` as well. */
static bool was_program_stopped(const struct sampler *sampler)
{
    bool was_stopped = false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, sampler->processes);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        struct sampled_process *const process = value;
        process->was_stopped = is_stopped_child(process);
        was_stopped |= process->was_stopped || take_continuation(process);
    }
    return was_stopped;
}

/* Ctrl+Z stops `record` with its program, so no round sees that. Any one thread can tell of it. */
static void note_own_stop(struct sampler *sampler, int64_t planned_ns)
{
    struct ember_sampled_thread *const thread =
        g_queue_peek_head(sampler->active.length > 0 ? &sampler->active : &sampler->dormant);
    if (sampler->round_ns - planned_ns < STOPPED_NS || !signals_take_pending(SIGCONT) ||
        thread == NULL || !was_program_stopped(sampler))
        return;
    by_perf_read(thread);
    const int64_t now_ns = ember_monotonic_ns();
    queue_stop(thread, now_ns, now_ns - planned_ns);
}

static void make_round(struct sampler *sampler)
{
    CPU_ZERO(&sampler->busy_cpus);
    sampler->stops_left = FULL_RATE_CPUS;
    bound_total_rate(sampler);
    /* Reading a ring can close it, which moves the last into its place. */
    for (guint i = sampler->with_rings->len; i-- > 0;)
        by_perf_read(sampler->with_rings->pdata[i]);
    const uint32_t active = MIN(sampler->active.length, ACTIVE_VISITS);
    const uint32_t dormant = MIN(sampler->dormant.length, VISITS - active);
    visit_some(sampler, &sampler->active, active);
    visit_some(sampler, &sampler->dormant, dormant);
    turns_begin(sampler);
}

/* Serves the stops that are still to come, and sleeps. Called with the lock, which it lets go of.
 */
static void sleep_until(struct sampler *sampler, int64_t deadline_ns)
{
    for (;;) {
        const bool is_stopping =
            sampler->stop_source != NULL && stop_source_poll(sampler->stop_source) > 0;
        const uint32_t rings = sampler->doorbell;
        const bool is_idle = sampler->is_idle =
            !is_stopping && g_hash_table_size(sampler->threads) == 0;
        pthread_mutex_unlock(&sampler->lock);
        const int64_t left_ns = deadline_ns - ember_monotonic_ns();
        if (left_ns <= 0 || sampler->is_closing)
            return;
        if (!is_stopping) {
            ember_futex_wait(&sampler->doorbell, rings, is_idle ? EMBER_SECOND : left_ns);
            return;
        }
        stop_source_wait(sampler->stop_source, deadline_ns);
        pthread_mutex_lock(&sampler->lock);
    }
}

/* Whatever the rate, at least as much time passes between two wakings as in one. */
static void rest(struct sampler *sampler, int64_t step_ns)
{
    const int64_t busy_ns = MIN(ember_monotonic_ns() - sampler->round_ns, EMBER_MS);
    const int64_t planned_ns = sampler->round_ns + MAX(step_ns, 2 * busy_ns);
    sleep_until(sampler, planned_ns);
    const int64_t now_ns = ember_monotonic_ns();
    pthread_mutex_lock(&sampler->lock);
    sampler->round_ns = now_ns;
    sampler->is_round_late = now_ns - planned_ns > LATE_NS;
    note_own_stop(sampler, planned_ns);
}

/* On a busy machine the sampler would else tend to get a CPU just as a thread gives it up, and so
 * see too much of the program's waits. Since Linux 6.12 a short slice lets it run when it wakes. */
static void ask_for_short_slice(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = EMBER_MS / 5;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static bool await_warm_perf(struct sampler *sampler)
{
    while (!sampler->is_closing && !*sampler->options.perf_is_warm)
        ember_futex_wait(&sampler->doorbell, 0, EMBER_MS);
    return !sampler->is_closing;
}

void *rounds_run(void *user)
{
    struct sampler *const sampler = user;
    if (!await_warm_perf(sampler))
        return NULL;
    ask_for_short_slice();
    prctl(PR_SET_TIMERSLACK, 1);
    const enum perf_access perf_access = perf_probe();
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)ember_random());

    pthread_mutex_lock(&sampler->lock);
    sampler->perf_access = perf_access;
    sampler->stop_source = stop_source_create(by_stop_handle);
    sampler->window_ns = sampler->round_ns = ember_monotonic_ns();
    while (!sampler->is_closing) {
        make_round(sampler);
        /* An uneven step cannot fall in with the program's own rhythm. */
        const double step = g_rand_double_range(random, 0.5, 1.5) * (double)sampler->period_ns;
        const int64_t turn_ns = (int64_t)step / (sampler->turns.length + 1);
        while (sampler->turns.length > 0) {
            turns_prepare_next(sampler);
            rest(sampler, turn_ns);
            turns_take_next(sampler);
        }
        rest(sampler, turn_ns);
    }
    g_clear_pointer(&sampler->stop_source, stop_source_destroy);
    pthread_mutex_unlock(&sampler->lock);
    return NULL;
}
