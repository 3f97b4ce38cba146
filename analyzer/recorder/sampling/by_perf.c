#include "recorder/sampling/by_perf.h"

#include "record/common/system.h"
#include "recorder/sampling/by_stop.h"

#define HANDOVER_NS EMBER_SECOND
/* The CPU time that /proc shows can lag by this much. */
#define LONGEST_TICK_NS (10 * EMBER_MS)

/* The most holds eight samples, and the least two. */
enum { MOST_RING_BYTES = 128 * 1024, LEAST_RING_BYTES = 32 * 1024 };

/* A thread is handed over when its ring has been silent for this many periods of its CPU time, or
 * when it takes this many faults in a millisecond. */
enum { BLIND_PERIODS = 3, MANY_FAULTS_PER_MS = 50 };

/* When rings are short, a thread gives up its own after this many samples. */
enum { SAMPLES_PER_TURN = 4 };

static int64_t ring_period_ns(const struct ember_sampled_thread *thread)
{
    return thread->ring_periods * thread->sampler->period_ns;
}

/* Where there are many threads, each gives fewer samples. */
static size_t ring_bytes(const struct sampler *sampler)
{
    return sampler->active.length > FULL_RATE_CPUS ? LEAST_RING_BYTES : MOST_RING_BYTES;
}

void by_perf_close(struct ember_sampled_thread *thread)
{
    if (thread->ring == NULL)
        return;
    g_clear_pointer(&thread->ring, perf_ring_close);
    g_ptr_array_remove_fast(thread->sampler->with_rings, thread);
    thread->sampler->spare_ring_bytes += thread->ring_bytes;
}

static bool can_be_stopped(struct ember_sampled_thread *thread)
{
    return thread->process->refused_until_ns == 0 && by_stop_obstacle(thread) == NOTICE_NONE;
}

static bool hand_over(struct ember_sampled_thread *thread)
{
    if (!can_be_stopped(thread))
        return false;
    by_perf_close(thread);
    thread->stops_until_ns = thread->sampler->round_ns + HANDOVER_NS;
    return true;
}

static void open_ring(struct ember_sampled_thread *thread)
{
    struct sampler *const sampler = thread->sampler;
    const enum notice obstacle = by_stop_obstacle(thread);
    if (obstacle == NOTICE_UNREADABLE || obstacle == NOTICE_FOREIGN)
        return;
    thread->ring_periods = sampler->periods_per_sample;
    thread->ring_bytes = ring_bytes(sampler);
    if (sampler->spare_ring_bytes >= thread->ring_bytes)
        thread->ring = perf_ring_open(thread->files.tid, sampler->perf_access,
                                      ring_period_ns(thread), thread->ring_bytes);
    if (thread->ring == NULL) {
        if (!hand_over(thread))
            sampler->is_ring_wanted = true;
        return;
    }
    sampler->spare_ring_bytes -= thread->ring_bytes;
    g_ptr_array_add(sampler->with_rings, thread);
    thread->ring_samples = 0;
    thread->ring_debt_ns = MAX(thread->owed_ns, 0);
}

/* Whether the thread seems to be in the kernel, where the ring cannot see it. */
static bool is_hidden(struct ember_sampled_thread *thread, int64_t new_faults)
{
    const int64_t period_ns = ring_period_ns(thread);
    /* The two clocks drift apart, and a ring that gives samples is in step. */
    if (thread->has_ring_spoken)
        thread->owed_ns = CLAMP(thread->owed_ns, -period_ns, period_ns);
    thread->has_ring_spoken = false;
    return thread->sampler->perf_access == PERF_USER_ONLY &&
           (thread->owed_ns - thread->ring_debt_ns > BLIND_PERIODS * period_ns + LONGEST_TICK_NS ||
            new_faults > MANY_FAULTS_PER_MS * MAX(period_ns / EMBER_MS, 4));
}

bool by_perf_sample(struct ember_sampled_thread *thread, int64_t new_faults)
{
    struct sampler *const sampler = thread->sampler;
    if (sampler->perf_access == PERF_REFUSED || sampler->round_ns < thread->stops_until_ns)
        return false;
    /* The kernel stops and starts a ring's timer at each switch, for about 2 us. */
    if ((thread->switches_often || (thread->ring != NULL && is_hidden(thread, new_faults))) &&
        hand_over(thread))
        return false;
    if (thread->ring != NULL && sampler->is_ring_wanted &&
        thread->ring_samples >= SAMPLES_PER_TURN) {
        sampler->is_ring_wanted = false;
        by_perf_close(thread);
        return false;
    }
    if (thread->ring_periods != sampler->periods_per_sample)
        by_perf_close(thread);
    if (thread->ring == NULL)
        open_ring(thread);
    return thread->ring != NULL;
}

/* Periods that ended in the kernel gave no sample, and get one without a stack. As the thread is
 * then handed over, those come a second apart at least. Returns the time that they account for. */
static int64_t account_for_kernel(struct ember_sampled_thread *thread,
                                  const struct perf_sample *sample)
{
    const int64_t period_ns = ring_period_ns(thread);
    const int64_t missed_ns = MAX(sample->cpu_ns - period_ns / 2, 0) / period_ns * period_ns;
    if (thread->sampler->perf_access != PERF_USER_ONLY || sample->follows_loss || missed_ns == 0)
        return 0;
    hand_over(thread);
    const struct snapshot unseen = {
        .time_ns = sample->snapshot.time_ns, .mode = MODE_SYSTEM_CALL, .call = NO_CALL};
    queue_running(thread, &unseen, NULL, NULL, missed_ns);
    return missed_ns;
}

static void take_sample(struct ember_sampled_thread *thread, struct perf_sample *sample)
{
    struct address_space *const space = thread->process->space;
    struct backtrace *const backtrace =
        address_space_unwind(space, thread->files.tid, &sample->snapshot.registers, &sample->stack);
    /* If a plugin has been replaced since the sample, it is not known which of the two ran. */
    const bool is_stale = address_space_was_remapped(space);
    const bool is_short = backtrace->end == EMBER_UNWIND_BROKEN && sample->stack.was_overrun;
    const bool is_interpreted = interpreter_needs_stop(thread, &sample->snapshot, backtrace);
    if (((is_stale || is_short || is_interpreted) && hand_over(thread)) || is_stale) {
        backtrace_unref(backtrace);
        return;
    }
    if (is_interpreted)
        queue_notice(thread, NOTICE_UNSTOPPED_PYTHON, sample->snapshot.time_ns);
    queue_notice(thread, NOTICE_PERF, sample->snapshot.time_ns);
    const int64_t period_ns = ring_period_ns(thread);
    /* Whole periods keep the trace small. */
    const int64_t cpu_ns = MAX((sample->cpu_ns + period_ns / 2) / period_ns, 1) * period_ns;
    const int64_t kernel_ns = account_for_kernel(thread, sample);
    queue_running(thread, &sample->snapshot, backtrace, &sample->stack,
                  cpu_ns - kernel_ns + thread->ring_debt_ns);
    thread->ring_debt_ns = 0;
    thread->ring_samples++;
    thread->has_ring_spoken = true;
}

void by_perf_read(struct ember_sampled_thread *thread)
{
    struct perf_sample *const sample = &thread->sampler->perf_sample;
    while (thread->ring != NULL && perf_ring_read(thread->ring, sample))
        take_sample(thread, sample);
}

void by_perf_note_stop(struct ember_sampled_thread *thread, const struct snapshot *snapshot,
                       const struct backtrace *backtrace)
{
    if (thread->sampler->perf_access == PERF_REFUSED)
        return;
    if ((thread->sampler->perf_access == PERF_USER_ONLY && snapshot->mode != MODE_USER) ||
        backtrace->stack_bytes > PERF_STACK_BYTES ||
        interpreter_needs_stop(thread, snapshot, backtrace) ||
        address_space_was_remapped(thread->process->space))
        thread->stops_until_ns = snapshot->time_ns + HANDOVER_NS;
}
