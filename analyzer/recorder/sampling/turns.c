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

static bool is_displacing(const struct sampler *sampler)
{
    const int32_t cpu = sched_getcpu();
    return cpu >= 0 && CPU_ISSET((size_t)cpu, &sampler->busy_cpus);
}

void turns_begin(struct sampler *sampler)
{
    GList *fair = sampler->turns.head;
    while (fair != NULL && is_displacing(sampler) &&
           ((const struct ember_sampled_thread *)fair->data)->cpu != sched_getcpu())
        fair = fair->next;
    if (fair == NULL)
        return;
    struct ember_sampled_thread *const thread = fair->data;
    g_queue_delete_link(&sampler->turns, fair);
    by_stop_request(thread);
}

/* The kernel wakes a thread where it last ran, unless another CPU is idle. */
static void move_to(int32_t cpu)
{
    cpu_set_t allowed, only;
    CPU_ZERO(&only);
    CPU_SET((size_t)cpu, &only);
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
        sched_setaffinity(0, sizeof only, &only) == 0)
        sched_setaffinity(0, sizeof allowed, &allowed);
}

void turns_prepare_next(struct sampler *sampler)
{
    const struct ember_sampled_thread *const next = g_queue_peek_head(&sampler->turns);
    if (next == NULL || next->cpu == sched_getcpu() || !is_displacing(sampler))
        return;
    const int32_t cpu = next->cpu;
    pthread_mutex_unlock(&sampler->lock);
    move_to(cpu);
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
}
