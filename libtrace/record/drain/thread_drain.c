#include "record/drain/thread_drain.h"

#include <string.h>

#include "record/drain/allowed_cpus.h"

/* More held events than this are written even though a preload might date one of its own earlier.
 */
enum { HELD_LIMIT = 4096 };

/* The kernel forgets a thread when it ends, so a ringless thread's time after its last reading is
 * an estimate. Readings come often enough to keep that to a small part of its life. */
enum { READINGS_PER_LIFE = 32 };
#define LEAST_READING_GAP_NS (4 * EMBER_MS)
#define MOST_READING_GAP_NS (64 * EMBER_MS)

/* A thread that the wrappers start has used far less than this when it takes its ring. */
#define LATE_RING_CPU_NS EMBER_MS

static bool wants_schedule(const struct ember_drain_context *context)
{
    return (context->settings.classes & EMBER_CLASS_SCHED) != 0;
}

static uint32_t queue_count(const struct ember_thread_drain *thread)
{
    return thread->ring != NULL ? EMBER_QUEUE_COUNT : 0;
}

static struct ember_waiting waiting_between(void *user, int64_t from_ns, int64_t to_ns)
{
    struct ember_thread_drain *const thread = user;
    if (thread->ring == NULL)
        return (struct ember_waiting){0};
    return ember_lookahead_waiting(&thread->lookahead, &thread->slots[EMBER_QUEUE_MAIN],
                                   &thread->track.cursor.context, &thread->context->timebase,
                                   from_ns, to_ns);
}

static int64_t count_stops(void *user)
{
    return ember_samples_stops(&((const struct ember_thread_drain *)user)->samples);
}

static void count_cpu(struct ember_thread_drain *thread)
{
    const int64_t cpu_ns = thread->schedule.reading.usage.cpu_ns;
    atomic_fetch_add_explicit(&thread->context->cpu_ns, cpu_ns - thread->counted_cpu_ns,
                              memory_order_relaxed);
    thread->counted_cpu_ns = cpu_ns;
}

static void hold_thread_begin(struct ember_thread_drain *thread, int64_t time_ns)
{
    ember_value *const field = ember_held_add(&thread->held, time_ns, EMBER_EV_THREAD_BEGIN)->field;
    field[EMBER_F_THREAD_BEGIN_TID].u = thread->schedule.tid;
    field[EMBER_F_THREAD_BEGIN_SITE].u = thread->ring != NULL ? thread->ring->created_at : 0;
    thread->free_until_ns = time_ns;
}

static void begin(struct ember_thread_drain *thread, uint32_t tid, int64_t begin_ns,
                  struct ember_usage base)
{
    const struct ember_drain_context *const context = thread->context;
    thread->is_live = true;
    thread->has_asked_for_switches = false;
    thread->switch_count_at_tick = 0;
    thread->begin_ns = thread->track.last_ns = begin_ns;
    thread->counted_cpu_ns = base.cpu_ns;
    memcpy(thread->comm, context->facts.comm, sizeof thread->comm);
    thread->schedule = (struct ember_schedule){
        .pid = context->pid,
        .tid = tid,
        .held = &thread->held,
        .waiting = waiting_between,
        .count_stops = count_stops,
        .user = thread,
    };
    ember_schedule_begin(&thread->schedule, begin_ns, base);
    ember_allowed_cpus_add(thread->context, tid);
    hold_thread_begin(thread, begin_ns);
    ember_samples_begin(&thread->samples, context, tid, begin_ns);
}

/* The latest that a thread can have had the totals `base`, if it had `usage` at `time_ns`. */
static int64_t latest_begin_ns(const struct ember_usage *base, const struct ember_usage *usage,
                               int64_t time_ns)
{
    const int64_t ready_ns = base->ready_ns >= 0 ? usage->ready_ns - base->ready_ns : 0;
    return time_ns - ember_max(usage->cpu_ns - base->cpu_ns, 0) - ember_max(ready_ns, 0);
}

void ember_thread_drain_begin(struct ember_thread_drain *thread, bool is_first, bool is_written)
{
    struct ember_drain_context *const context = thread->context;
    const struct ember_drain_options *const options = &context->options;
    struct ember_ring *const ring = thread->ring;
    ember_drain_now_ns(context);
    for (int kind = 0; kind < EMBER_QUEUE_COUNT; kind++)
        ember_slots_init(&thread->slots[kind], &options->shared->rings, ring,
                         (enum ember_queue_kind)kind);
    ember_thread_cursor_init(&thread->track.cursor, ring->thread);
    thread->lookahead = (struct ember_lookahead){0};

    const int64_t ring_ns = ember_timebase_ns(&context->timebase, ring->begin_ticks);
    const struct ember_usage usage = ring->begin_usage;
    const struct ember_usage base = is_first ? options->base : (struct ember_usage){0};
    if (!options->shared->is_remote || is_written || usage.cpu_ns <= base.cpu_ns ||
        (!is_first && usage.cpu_ns < LATE_RING_CPU_NS)) {
        begin(thread, ring->tid, ring_ns, usage);
        /* What a new thread did before it took its ring is too short to draw, but adds up. */
        if (options->shared->is_remote && !is_written && !is_first)
            thread->schedule.base.cpu_ns = thread->counted_cpu_ns = 0;
        return;
    }
    int64_t begin_ns = latest_begin_ns(&base, &usage, ring_ns);
    /* The totals leave out the time for which it slept until `record` answered. */
    if (is_first)
        begin_ns = ember_min(begin_ns, context->area->started.ns);
    if (is_first && options->begin_ns != 0)
        begin_ns = ember_min(begin_ns, options->begin_ns);
    begin(thread, ring->tid, ember_clamp(begin_ns, options->exec_ns, ring_ns), base);
    ember_schedule_add_start(&thread->schedule,
                             &(struct ember_thread_reading){.usage = usage, .runnable = true},
                             ring_ns);
}

void ember_thread_drain_begin_ringless(struct ember_thread_drain *thread,
                                       const struct ember_found_thread *found)
{
    const int64_t begin_ns = ember_min(
        found->begin_ns, latest_begin_ns(&found->base, &found->reading.usage, found->reading_ns));
    thread->is_on_probation = true;
    begin(thread, found->tid, ember_max(begin_ns, thread->context->options.exec_ns), found->base);
    ember_schedule_add_start(&thread->schedule, &found->reading, found->reading_ns);
    thread->next_reading_ns = found->reading_ns + LEAST_READING_GAP_NS;
}

void ember_thread_drain_accept(struct ember_thread_drain *thread)
{
    thread->is_on_probation = false;
    ember_thread_cursor_init(&thread->track.cursor,
                             atomic_fetch_add(&thread->context->area->thread_count, 1) + 1);
}

void ember_thread_drain_forget(struct ember_thread_drain *thread)
{
    thread->schedule.reading.usage = thread->schedule.base;
    count_cpu(thread);
    ember_samples_finish(&thread->samples);
    thread->is_live = thread->is_on_probation = false;
}

void ember_thread_drain_reopen(struct ember_thread_drain *thread, int64_t now_ns)
{
    /* A thread on probation still holds what came before the window. */
    ember_held_finish(&thread->held);
    hold_thread_begin(thread, now_ns);
    ember_samples_begin(&thread->samples, thread->context, thread->schedule.tid, now_ns);
    thread->schedule.base = thread->schedule.reading.usage;
    if (wants_schedule(thread->context))
        ember_schedule_tell_totals(&thread->schedule, now_ns, true);
}

static int64_t read_queue(struct ember_thread_drain *thread, enum ember_queue_kind kind,
                          int64_t until_ns)
{
    if (thread->ring == NULL)
        return INT64_MAX;
    return ember_slots_read(&thread->slots[kind], &thread->context->timebase, until_ns,
                            &thread->context->output, &thread->track);
}

/* Samples are collected last, so that none is missing from among the events that will be read. */
static void refresh_queues(struct ember_thread_drain *thread)
{
    for (uint32_t kind = 0; kind < queue_count(thread); kind++)
        ember_slots_refresh(&thread->slots[kind]);
    thread->free_until_ns =
        ember_max(thread->free_until_ns, ember_samples_collect(&thread->samples));
}

/* Samples are held back with the scheduler's events, for the same reason. */
static int64_t next_held_ns(const struct ember_thread_drain *thread)
{
    return ember_min(ember_held_next_ns(&thread->held), ember_samples_next_ns(&thread->samples));
}

static void move_first_held(struct ember_thread_drain *thread)
{
    struct ember_output *const output = &thread->context->output;
    if (ember_samples_next_ns(&thread->samples) < ember_held_next_ns(&thread->held))
        ember_samples_move_first(&thread->samples, output, &thread->track);
    else
        ember_held_move_first(&thread->held, output, &thread->track);
}

/* Fills one chunk with events up to `until_ns`. Returns whether it ran out of room. */
static bool merge(struct ember_thread_drain *thread, int64_t until_ns)
{
    struct ember_output *const output = &thread->context->output;
    int64_t side_ns = read_queue(thread, EMBER_QUEUE_SIDE, -1);
    for (;;) {
        const int64_t held_ns = next_held_ns(thread);
        /* A held event goes first in a tie, as a thread's begin and its shares must. */
        const int64_t before_held_ns = ember_min(held_ns - 1, until_ns);
        const int64_t own_ns =
            read_queue(thread, EMBER_QUEUE_MAIN, ember_min(before_held_ns, side_ns));
        if (output->is_full)
            return true;
        if (side_ns <= before_held_ns)
            side_ns = read_queue(thread, EMBER_QUEUE_SIDE, ember_min(before_held_ns, own_ns));
        else if (held_ns <= until_ns &&
                 (held_ns <= thread->free_until_ns || ember_min(own_ns, side_ns) != INT64_MAX))
            move_first_held(thread);
        else
            return false;
    }
}

static void write_events(struct ember_thread_drain *thread, int64_t until_ns, bool just_one_chunk)
{
    if (thread->is_on_probation)
        return;
    refresh_queues(thread);
    for (bool has_more = true; has_more;) {
        has_more = merge(thread, until_ns) && !just_one_chunk;
        bool has_freed = false;
        for (uint32_t kind = 0; kind < queue_count(thread); kind++)
            has_freed |= ember_slots_release(&thread->slots[kind]);
        if (has_freed)
            ember_area_wake_hosts(thread->context->area, ember_stalled_on(thread->ring));
        ember_output_end_chunk(&thread->context->output);
    }
}

/* A name that the program gave through the API outranks the kernel's 15 bytes. It may still be in
 * the queue, so that is written first. */
static void follow_name(struct ember_thread_drain *thread, const char *comm, int64_t time_ns)
{
    if (comm[0] == 0 || strncmp(comm, thread->comm, EMBER_COMM_BYTES - 1) == 0)
        return;
    memcpy(thread->comm, comm, EMBER_COMM_BYTES - 1);
    write_events(thread, time_ns, false);
    if (!thread->slots[EMBER_QUEUE_MAIN].has_name && ember_held_reserve(&thread->held, 3))
        memcpy(ember_held_add(&thread->held, time_ns, EMBER_EV_THREAD_NAME)->comm, thread->comm,
               EMBER_COMM_BYTES);
}

static bool is_due(const struct ember_thread_drain *thread)
{
    for (uint32_t kind = 0; kind < queue_count(thread); kind++)
        if (ember_slots_are_due(&thread->slots[kind]))
            return true;
    return ember_held_count(&thread->held) > HELD_LIMIT && !thread->is_on_probation;
}

/* The times are multiples of a power of two, so that many threads are read in one step. */
static void plan_next_reading(struct ember_thread_drain *thread, int64_t now_ns)
{
    int64_t gap_ns = LEAST_READING_GAP_NS;
    while (gap_ns < MOST_READING_GAP_NS &&
           2 * gap_ns * READINGS_PER_LIFE <= now_ns - thread->begin_ns)
        gap_ns *= 2;
    thread->next_reading_ns = (now_ns / gap_ns + 1) * gap_ns;
    if (thread->schedule.is_gone && thread->gone_ns == 0)
        thread->gone_ns = now_ns;
}

/* A process that exits waits for the drainer, and that time is none of its own. */
static void ask_kernel(struct ember_thread_drain *thread, int64_t now_ns, enum ember_visit visit,
                       bool is_keeping)
{
    static const enum ember_freshness needs[] = {
        [EMBER_VISIT_IF_DUE] = EMBER_FRESH_IF_NEEDED,
        [EMBER_VISIT_TICK] = EMBER_FRESH_TOTALS,
        [EMBER_VISIT_LAST] = EMBER_FRESH_FROM_KERNEL,
    };
    const bool is_tick = visit != EMBER_VISIT_IF_DUE;
    struct ember_drain_context *const context = thread->context;
    struct ember_schedule *const schedule = &thread->schedule;
    if (atomic_load(&context->area->state) == EMBER_AREA_EXITING)
        now_ns =
            ember_min(now_ns, ember_max(ember_drain_exit_ns(context),
                                        ember_max(schedule->reading_ns, schedule->covered_ns)));
    if (thread->ring == NULL && (is_tick || now_ns >= thread->next_reading_ns)) {
        ember_schedule_advance(schedule, now_ns, EMBER_FRESH_FROM_KERNEL);
        plan_next_reading(thread, now_ns);
    } else if (wants_schedule(context)) {
        ember_schedule_advance(schedule, now_ns, needs[visit]);
    } else if (is_tick &&
               ember_read_thread_times(context->pid, schedule->tid, &schedule->reading)) {
        ember_read_thread_status(context->pid, schedule->tid, &schedule->reading);
    }
    count_cpu(thread);
    if (is_tick)
        ember_allowed_cpus_add(context, schedule->tid);
    if (is_tick && (wants_schedule(context) || is_keeping))
        ember_schedule_tell_totals(schedule, now_ns, is_keeping);
    follow_name(thread, schedule->reading.comm, now_ns);
}

/* The time is taken before the queues are looked at, so that all the thread's events up to it are
 * there, to be put in order with the scheduler's. */
static void visit_now(struct ember_thread_drain *thread, enum ember_visit visit)
{
    struct ember_drain_context *const context = thread->context;
    const bool is_tick = visit != EMBER_VISIT_IF_DUE;
    const int64_t now_ns = ember_drain_now_ns(context);
    /* In a flight recorder each thread writes at each tick, or a silent one would be left out. */
    const bool is_keeping = context->output.mode == EMBER_OUTPUT_KEEP;

    if (context->pid != 0 && thread->gone_ns == 0 && atomic_load(&context->area->exec_ticks) == 0)
        ask_kernel(thread, now_ns, visit, is_keeping);
    else if (thread->ring == NULL)
        plan_next_reading(thread, now_ns);
    /* The totals of a thread that has just ended are in its ring, and date from before its events.
     */
    if ((!is_tick && !is_due(thread)) ||
        (thread->ring != NULL && atomic_load(&thread->ring->state) == EMBER_RING_ENDED))
        return;

    /* Once it exits, the process only waits for us, and that is told as a cost of its own. */
    if (atomic_load(&context->area->state) == EMBER_AREA_EXITING)
        thread->samples.end_ns = ember_drain_exit_ns(context);

    /* A preload may date an event back to before what the kernel did since the thread's last one.
     * So the scheduler's events are then held until an event of the thread's own follows them. */
    const bool may_be_backdated = context->options.shared->is_remote && thread->ring != NULL;
    if (!may_be_backdated || is_keeping || visit == EMBER_VISIT_LAST ||
        ember_held_count(&thread->held) > HELD_LIMIT)
        thread->free_until_ns = now_ns;
    /* Another CPU's counter may be a little ahead, and a flush must take its events too. */
    write_events(thread, is_tick ? now_ns + EMBER_MS : now_ns, !is_tick);
    if (is_due(thread))
        ember_drain_wake_by(context, now_ns);
}

void ember_thread_drain_visit(struct ember_thread_drain *thread, enum ember_visit visit)
{
    if (visit != EMBER_VISIT_IF_DUE || is_due(thread) || thread->schedule.switches.page != NULL ||
        ember_schedule_wants_short_readings(&thread->schedule) ||
        (thread->ring == NULL && ember_monotonic_ns() >= thread->next_reading_ns))
        visit_now(thread, visit);
    if (thread->ring == NULL)
        ember_drain_wake_by(thread->context, thread->next_reading_ns);
}

static void write_the_rest(struct ember_thread_drain *thread, int64_t end_ns, bool thread_ends)
{
    struct ember_output *const output = &thread->context->output;
    thread->free_until_ns = INT64_MAX;
    thread->samples.end_ns = end_ns;

    /* Most threads' events fit in one chunk, and their end then needs none of its own. */
    refresh_queues(thread);
    while (merge(thread, INT64_MAX - 1))
        ember_output_end_chunk(output);
    for (uint32_t kind = 0; kind < queue_count(thread); kind++)
        ember_slots_close(&thread->slots[kind], end_ns, output, &thread->track);
    if (thread_ends)
        ember_output_add(output, &thread->track, EMBER_EV_THREAD_END, end_ns, NULL);
    ember_output_end_chunk(output);

    ember_schedule_finish(&thread->schedule);
    ember_samples_finish(&thread->samples);
    thread->is_live = false;
}

/* `usage` is NULL unless the thread itself told its totals at `end_ns`. */
static void take_last_totals(struct ember_thread_drain *thread, int64_t end_ns,
                             const struct ember_usage *usage)
{
    if (!wants_schedule(thread->context))
        return;
    ember_schedule_end(&thread->schedule, end_ns, usage);
    ember_schedule_tell_totals(&thread->schedule, end_ns, usage != NULL);
    count_cpu(thread);
}

static void take_own_end(struct ember_thread_drain *thread, int64_t end_ns, bool has_told_it)
{
    take_last_totals(thread, end_ns, has_told_it ? &thread->ring->end_usage : NULL);
    if (has_told_it)
        follow_name(thread, thread->ring->end_comm, end_ns);
}

void ember_thread_drain_take_sign_off(struct ember_thread_drain *thread, int64_t end_ns)
{
    take_own_end(thread, end_ns, true);
}

void ember_thread_drain_catch_up(struct ember_thread_drain *thread, int64_t end_ns)
{
    ember_schedule_end(&thread->schedule, end_ns, NULL);
    count_cpu(thread);
}

void ember_thread_drain_end(struct ember_thread_drain *thread)
{
    ember_drain_now_ns(thread->context);
    const int64_t end_ns = ember_timebase_ns(&thread->context->timebase, thread->ring->end_ticks);
    take_own_end(thread, end_ns, thread->ring->knows_end != 0);
    write_the_rest(thread, end_ns, true);
}

/* It ended between the last sign of its life and the first reading that failed. */
void ember_thread_drain_end_ringless(struct ember_thread_drain *thread)
{
    struct ember_schedule *const schedule = &thread->schedule;
    const int64_t alive_ns = ember_max(schedule->reading_ns, schedule->covered_ns);
    const int64_t end_ns = alive_ns + ember_max(thread->gone_ns - alive_ns, 0) / 2;
    ember_schedule_add_tail(schedule, end_ns, ember_schedule_likely_tail_ns(schedule, end_ns));
    take_last_totals(thread, end_ns, NULL);
    write_the_rest(thread, end_ns, true);
}

void ember_thread_drain_hand_over(struct ember_thread_drain *thread,
                                  const struct ember_thread_drain *successor)
{
    take_last_totals(thread, successor->begin_ns, &successor->schedule.base);
    write_the_rest(thread, successor->begin_ns, true);
}

void ember_thread_drain_cut_off(struct ember_thread_drain *thread, int64_t end_ns)
{
    const uint64_t exec_ticks = atomic_load(&thread->context->area->exec_ticks);
    take_own_end(thread, end_ns,
                 exec_ticks != 0 && thread->ring != NULL && thread->ring->end_ticks == exec_ticks);
    write_the_rest(thread, end_ns, false);
}

bool ember_thread_drain_is_damaged(const struct ember_thread_drain *thread)
{
    return thread->slots[EMBER_QUEUE_MAIN].is_damaged || thread->slots[EMBER_QUEUE_SIDE].is_damaged;
}
