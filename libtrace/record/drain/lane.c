#include "record/drain/lane.h"

#include <string.h>

/* More held events than this are written even though a preload might date one of its own earlier.
 */
enum { HELD_LIMIT = 4096 };

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

int64_t ember_lanes_now_ns(struct ember_lane_context *context)
{
    return ember_timebase_advance(&context->timebase, ember_clock_pair(context->timebase.clock));
}

static bool wants_schedule(const struct ember_lane_context *context)
{
    return (context->settings.classes & EMBER_CLASS_SCHED) != 0;
}

static struct ember_waiting waiting_between(void *user, int64_t from_ns, int64_t to_ns)
{
    struct ember_lane *const lane = user;
    return ember_scout_waiting(&lane->scout, &lane->slots[EMBER_QUEUE_MAIN],
                               &lane->track.cursor.context, &lane->context->timebase, from_ns,
                               to_ns);
}

static void hold_thread_begin(struct ember_lane *lane, int64_t time_ns)
{
    ember_value *const field = ember_held_add(&lane->held, time_ns, EMBER_EV_THREAD_BEGIN)->field;
    field[EMBER_F_THREAD_BEGIN_TID].u = lane->ring->tid;
    field[EMBER_F_THREAD_BEGIN_SITE].u = lane->ring->created_at;
    lane->free_until_ns = time_ns;
}

void ember_lane_begin(struct ember_lane *lane)
{
    struct ember_lane_context *const context = lane->context;
    struct ember_ring *const ring = lane->ring;
    ember_lanes_now_ns(context);
    lane->is_live = true;
    lane->has_asked_for_switches = false;
    lane->switch_count_at_tick = 0;
    lane->begin_ns = lane->track.last_ns = ember_timebase_ns(&context->timebase, ring->begin_ticks);
    memcpy(lane->comm, context->comm, sizeof lane->comm);
    for (int kind = 0; kind < EMBER_QUEUE_COUNT; kind++)
        ember_slots_init(&lane->slots[kind], ring, (enum ember_queue_kind)kind, &context->settings);
    ember_thread_cursor_init(&lane->track.cursor, ring->thread);
    lane->scout = (struct ember_scout){0};

    lane->schedule = (struct ember_schedule){
        .pid = context->pid,
        .tid = ring->tid,
        .held = &lane->held,
        .waiting = waiting_between,
        .user = lane,
    };
    ember_schedule_begin(&lane->schedule, lane->begin_ns, ring->begin_usage);
    hold_thread_begin(lane, lane->begin_ns);
}

void ember_lane_reopen(struct ember_lane *lane, int64_t now_ns)
{
    hold_thread_begin(lane, now_ns);
    lane->schedule.base = lane->schedule.sample.usage;
    if (wants_schedule(lane->context))
        ember_schedule_tell_totals(&lane->schedule, now_ns, true);
}

static int64_t read_queue(struct ember_lane *lane, enum ember_queue_kind kind, int64_t until_ns)
{
    return ember_slots_read(&lane->slots[kind], &lane->context->timebase, until_ns,
                            &lane->context->output, &lane->track);
}

/* Fills one chunk with events up to `until_ns`. Returns whether it ran out of room. */
static bool merge(struct ember_lane *lane, int64_t until_ns)
{
    struct ember_output *const output = &lane->context->output;
    int64_t side_ns = read_queue(lane, EMBER_QUEUE_SIDE, -1);
    for (;;) {
        const int64_t held_ns = ember_held_next_ns(&lane->held);
        /* A held event goes first in a tie, as a thread's begin and its shares must. */
        const int64_t own_ns =
            read_queue(lane, EMBER_QUEUE_MAIN, earlier(earlier(held_ns - 1, side_ns), until_ns));
        if (output->is_full)
            return true;
        if (side_ns < held_ns && side_ns <= until_ns)
            side_ns =
                read_queue(lane, EMBER_QUEUE_SIDE, earlier(earlier(held_ns - 1, own_ns), until_ns));
        else if (held_ns <= until_ns &&
                 (held_ns <= lane->free_until_ns || earlier(own_ns, side_ns) != INT64_MAX))
            ember_held_move_first(&lane->held, output, &lane->track);
        else
            return false;
    }
}

static void write_events(struct ember_lane *lane, int64_t until_ns, bool just_one_chunk)
{
    for (int kind = 0; kind < EMBER_QUEUE_COUNT; kind++)
        ember_slots_refresh(&lane->slots[kind]);
    for (bool has_more = true; has_more;) {
        has_more = merge(lane, until_ns) && !just_one_chunk;
        bool has_freed = false;
        for (int kind = 0; kind < EMBER_QUEUE_COUNT; kind++)
            has_freed |= ember_slots_release(&lane->slots[kind]);
        if (has_freed)
            ember_area_wake_hosts(lane->context->area, ember_stalled_on(lane->ring));
        ember_output_end_chunk(&lane->context->output);
    }
}

/* A name that the program gave through the API outranks the kernel's 15 bytes. It may still be in
 * the queue, so that is written first. */
static void follow_name(struct ember_lane *lane, const char *comm, int64_t time_ns)
{
    if (comm[0] == 0 || strncmp(comm, lane->comm, EMBER_COMM_BYTES - 1) == 0)
        return;
    memcpy(lane->comm, comm, EMBER_COMM_BYTES - 1);
    write_events(lane, time_ns, false);
    if (!lane->slots[EMBER_QUEUE_MAIN].has_name &&
        ember_held_count(&lane->held) < EMBER_HELD_CAPACITY - 2)
        memcpy(ember_held_add(&lane->held, time_ns, EMBER_EV_THREAD_NAME)->comm, lane->comm,
               EMBER_COMM_BYTES);
}

static bool is_due(const struct ember_lane *lane)
{
    return ember_slots_are_due(&lane->slots[EMBER_QUEUE_MAIN]) ||
           ember_slots_are_due(&lane->slots[EMBER_QUEUE_SIDE]) ||
           ember_held_count(&lane->held) > HELD_LIMIT;
}

/* A process that exits waits for the drainer, and that time is none of its own. */
static void ask_kernel(struct ember_lane *lane, int64_t now_ns, enum ember_visit visit,
                       bool is_keeping)
{
    static const enum ember_freshness needs[] = {
        [EMBER_VISIT_IF_DUE] = EMBER_FRESH_IF_NEEDED,
        [EMBER_VISIT_TICK] = EMBER_FRESH_TOTALS,
        [EMBER_VISIT_LAST] = EMBER_FRESH_FROM_KERNEL,
    };
    const bool is_tick = visit != EMBER_VISIT_IF_DUE;
    struct ember_lane_context *const context = lane->context;
    struct ember_schedule *const schedule = &lane->schedule;
    if (atomic_load(&context->area->state) == EMBER_AREA_EXITING) {
        const int64_t exit_ns = ember_timebase_ns(&context->timebase, context->area->exit_ticks);
        now_ns = earlier(now_ns, later(exit_ns, later(schedule->sample_ns, schedule->covered_ns)));
    }
    if (wants_schedule(context))
        ember_schedule_advance(schedule, now_ns, needs[visit]);
    else if (is_tick && ember_sample_times(context->pid, schedule->tid, &schedule->sample))
        ember_sample_status(context->pid, schedule->tid, &schedule->sample);
    if (is_tick && (wants_schedule(context) || is_keeping))
        ember_schedule_tell_totals(schedule, now_ns, is_keeping);
    follow_name(lane, schedule->sample.comm, now_ns);
}

/* The time is taken before the queues are looked at, so that all the thread's events up to it are
 * there, to be put in order with the scheduler's. */
bool ember_lane_visit(struct ember_lane *lane, enum ember_visit visit)
{
    struct ember_lane_context *const context = lane->context;
    const bool is_tick = visit != EMBER_VISIT_IF_DUE;
    if (!is_tick && !is_due(lane) && lane->schedule.switches.page == NULL &&
        !ember_schedule_wants_short_samples(&lane->schedule))
        return false;
    const int64_t now_ns = ember_lanes_now_ns(context);
    /* In a flight recorder each thread writes at each tick, or a silent one would be left out. */
    const bool is_keeping = context->output.mode == EMBER_OUTPUT_KEEP;

    if (context->pid != 0 && atomic_load(&context->area->exec_ticks) == 0)
        ask_kernel(lane, now_ns, visit, is_keeping);
    if (!is_tick && !is_due(lane))
        return false;

    if (!context->holds_back || is_keeping || visit == EMBER_VISIT_LAST ||
        ember_held_count(&lane->held) > HELD_LIMIT)
        lane->free_until_ns = now_ns;
    /* Another CPU's counter may be a little ahead, and a flush must take its events too. */
    write_events(lane, is_tick ? now_ns + EMBER_MS : now_ns, !is_tick);
    return is_due(lane) && !ember_lane_is_damaged(lane);
}

static void write_the_rest(struct ember_lane *lane, int64_t end_ns, bool thread_ends)
{
    struct ember_output *const output = &lane->context->output;
    lane->free_until_ns = INT64_MAX;

    /* Most threads' events fit in one chunk, and their end then needs none of its own. */
    for (int kind = 0; kind < EMBER_QUEUE_COUNT; kind++)
        ember_slots_refresh(&lane->slots[kind]);
    while (merge(lane, INT64_MAX - 1))
        ember_output_end_chunk(output);
    for (int kind = 0; kind < EMBER_QUEUE_COUNT; kind++)
        ember_slots_close(&lane->slots[kind], end_ns, output, &lane->track);
    if (thread_ends)
        ember_output_add(output, &lane->track, EMBER_EV_THREAD_END, end_ns, NULL);
    ember_output_end_chunk(output);

    ember_schedule_finish(&lane->schedule);
    lane->is_live = false;
}

static void take_last_totals(struct ember_lane *lane, int64_t end_ns, bool has_told_them)
{
    const struct ember_ring *const ring = lane->ring;
    if (wants_schedule(lane->context)) {
        ember_schedule_end(&lane->schedule, end_ns, has_told_them ? &ring->end_usage : NULL);
        if (has_told_them || lane->schedule.switches.page != NULL)
            ember_schedule_tell_totals(&lane->schedule, end_ns, has_told_them);
    }
    if (has_told_them)
        follow_name(lane, ring->end_comm, end_ns);
}

void ember_lane_end_thread(struct ember_lane *lane)
{
    ember_lanes_now_ns(lane->context);
    const int64_t end_ns = ember_timebase_ns(&lane->context->timebase, lane->ring->end_ticks);
    take_last_totals(lane, end_ns, lane->ring->knows_end != 0);
    write_the_rest(lane, end_ns, true);
}

void ember_lane_cut_off(struct ember_lane *lane, int64_t end_ns)
{
    const uint64_t exec_ticks = atomic_load(&lane->context->area->exec_ticks);
    take_last_totals(lane, end_ns, exec_ticks != 0 && lane->ring->end_ticks == exec_ticks);
    write_the_rest(lane, end_ns, false);
}

bool ember_lane_is_damaged(const struct ember_lane *lane)
{
    return lane->slots[EMBER_QUEUE_MAIN].is_damaged || lane->slots[EMBER_QUEUE_SIDE].is_damaged;
}
