#include "recorder/sampling/turns.h"

#include <sched.h>
#include <sys/syscall.h>

#include "record/common/system.h"
#include "recorder/sampling/by_stop.h"
#include "recorder/sampling/totals.h"

#define TURNS_LAST_NS (500 * EMBER_MS)

void turns_note_sample(struct sampler *sampler, const struct snapshot *snapshot,
                       const struct backtrace *backtrace, bool spins)
{
    if (spins || snapshot->call == SYS_sched_yield ||
        (backtrace != NULL && backtrace->count > 0 &&
         backtrace->frames[0]->file->is_parallel_runtime))
        sampler->turns_until_ns = snapshot->time_ns + TURNS_LAST_NS;
}

/* On the CPU of a real-time thread, the sampler might never get to run. */
void turns_note_skid(struct ember_sampled_thread *thread)
{
    const int policy = sched_getscheduler((pid_t)thread->files.tid);
    if (policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE)
        thread->local_until_ns = thread->sampler->round_ns + TURNS_LAST_NS;
}

static bool is_displacing(const struct sampler *sampler)
{
    const int32_t cpu = sched_getcpu();
    return cpu >= 0 && CPU_ISSET((size_t)cpu, &sampler->busy_cpus);
}

static bool needs_own_cpu(const struct ember_sampled_thread *thread)
{
    return is_displacing(thread->sampler) || thread->sampler->round_ns < thread->local_until_ns;
}

void turns_begin(struct sampler *sampler)
{
    GList *fair = sampler->turns.head;
    while (fair != NULL && needs_own_cpu(fair->data) &&
           ((const struct ember_sampled_thread *)fair->data)->cpu != sched_getcpu())
        fair = fair->next;
    if (fair == NULL)
        return;
    struct ember_sampled_thread *const thread = fair->data;
    g_queue_delete_link(&sampler->turns, fair);
    by_stop_request(thread);
}

/* The sampler stays bound to the CPU while it sleeps, or the kernel would wake it on an idle one.
 */
void turns_prepare_next(struct sampler *sampler)
{
    const struct ember_sampled_thread *const next = g_queue_peek_head(&sampler->turns);
    if (next == NULL || !needs_own_cpu(next))
        return;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)next->cpu, &only);
    pthread_mutex_unlock(&sampler->lock);
    sampler->is_bound = sched_getaffinity(0, sizeof sampler->own_cpus, &sampler->own_cpus) == 0 &&
                        sched_setaffinity(0, sizeof only, &only) == 0;
    pthread_mutex_lock(&sampler->lock);
}

void turns_take_next(struct sampler *sampler)
{
    struct ember_sampled_thread *const thread = g_queue_pop_head(&sampler->turns);
    struct task_stat stat;
    if (thread != NULL && totals_read_times(thread, sampler->round_ns) &&
        totals_read_stat(thread, &stat, &(int64_t){0}) && stat.state == 'R' &&
        by_stop_is_harmless(thread, &stat))
        by_stop_request(thread);
    if (sampler->is_bound)
        sched_setaffinity(0, sizeof sampler->own_cpus, &sampler->own_cpus);
    sampler->is_bound = false;
}
