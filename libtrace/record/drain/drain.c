#include "record/drain/drain.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "record/common/socket.h"
#include "record/drain/describe.h"

/* With the time that a pass takes, what was recorded 100 ms ago is in the file. */
#define TICK_NS (80 * EMBER_MS)
/* A thread that ends sooner than this is not worth the 200 us that switch records take to set up.
 */
#define WATCH_AGE_NS EMBER_MS
/* Switch records are collected as often as a thread fills this share of its buffer, at the highest
 * rate of the last few ticks. */
#define BUSY_FILL (1.0 / 16)
/* The shortest time between two collections, and how long a short sample is. */
#define BUSY_POLL_NS (8 * EMBER_MS)

struct ember_drain {
    struct ember_drain_options options;
    struct ember_process_facts facts;
    struct ember_ending ending;
    atomic_bool must_end, must_pause; /* the first releases `ending` */

    bool has_described, has_watched, has_told_scheduler;
    uint32_t next_site;
    int listener;
    int64_t tick_ns, next_tick_ns, wake_ns, busy_until_ns, poll_ns;
    double tick_fill; /* the largest share that a thread has filled since the last tick */

    uint32_t lane_count;
    struct ember_lane *lanes[EMBER_MAX_RINGS];
    struct ember_lane_context context;
    /* A flight recorder's process_begin is made last, so it cannot go in among a thread's events.
     */
    struct ember_track no_thread;
};

struct ember_drain *ember_drain_create(const struct ember_drain_options *options)
{
    struct ember_drain *const drain = ember_map(sizeof *drain);
    if (drain != NULL) {
        drain->options = *options;
        drain->context.area = options->area;
        drain->next_site = 1;
        drain->listener = -1;
    }
    return drain;
}

void ember_drain_destroy(struct ember_drain *drain)
{
    for (uint32_t i = 0; i < drain->lane_count; i++) {
        ember_schedule_finish(&drain->lanes[i]->schedule);
        munmap(drain->lanes[i], sizeof *drain->lanes[i]);
    }
    ember_output_finish(&drain->context.output);
    munmap(drain, sizeof *drain);
}

static void stop(struct ember_drain *drain)
{
    atomic_store(&drain->options.area->stopped, EMBER_STOP_BY_DRAINER);
    ember_area_wake_hosts(drain->options.area, EMBER_EVERYONE);
}

static void note_error(struct ember_drain *drain, int error)
{
    if (drain->context.output.error == 0)
        drain->context.output.error = error;
}

void ember_drain_fail(struct ember_drain *drain, int error)
{
    note_error(drain, error);
    stop(drain);
}

int ember_drain_error(const struct ember_drain *drain)
{
    return drain->context.output.error;
}

const char *ember_drain_error_text(int error)
{
    return error == EMBER_DRAIN_OVERWRITTEN ? "The program wrote over the recorder's buffers"
                                            : ember_error_text(error);
}

void ember_drain_pause(struct ember_drain *drain)
{
    atomic_store(&drain->must_pause, true);
    ember_area_wake_drainer(drain->options.area);
}

void ember_drain_end(struct ember_drain *drain, struct ember_ending ending)
{
    if (atomic_load(&drain->must_end))
        return;
    drain->ending = ending;
    atomic_store(&drain->must_end, true);
    ember_area_wake_drainer(drain->options.area);
}

static void sleep_on_bell(struct ember_area *area, uint32_t bell, int64_t timeout_ns)
{
    if (timeout_ns <= 0)
        return;
    atomic_store(&area->drainer_sleeps, 1);
    ember_futex_wait(&area->bell, bell, timeout_ns);
    atomic_store(&area->drainer_sleeps, 0);
}

static int64_t wall_offset_ns(void)
{
    struct timespec wall;
    clock_gettime(CLOCK_REALTIME, &wall);
    return wall.tv_sec * EMBER_SECOND + wall.tv_nsec - ember_monotonic_ns();
}

static enum ember_output_mode recording_mode(const struct ember_drain *drain)
{
    return drain->context.settings.keep_bytes != 0 ? EMBER_OUTPUT_KEEP : EMBER_OUTPUT_WRITE;
}

void ember_drain_start(struct ember_drain *drain)
{
    struct ember_area *const area = drain->options.area;
    struct ember_lane_context *const context = &drain->context;
    for (;;) {
        const uint32_t bell = atomic_load(&area->bell);
        const bool must_end = atomic_load(&drain->must_end);
        if (atomic_load(&area->state) != EMBER_AREA_NEW)
            break;
        if (must_end) {
            stop(drain);
            return;
        }
        sleep_on_bell(area, bell, EMBER_SECOND);
    }

    drain->facts = ember_copy_facts(area);
    context->settings = area->settings;
    /* In another namespace of pids, the process's numbers for its threads mean nothing here. */
    context->pid = drain->options.pid == drain->facts.pid ? drain->options.pid : 0;
    context->holds_back = drain->options.name_code != NULL;
    memcpy(context->comm, drain->facts.comm, sizeof context->comm);
    ember_timebase_init(&context->timebase, area->clock, area->started);
    ember_thread_cursor_init(&drain->no_thread.cursor, EMBER_NO_THREAD);

    /* A flight recorder forgets a tick at a time, so its ticks are a small part of what it keeps.
     */
    const int64_t keep_tick_ns = context->settings.keep_ns / 16 + EMBER_MS;
    drain->tick_ns =
        context->settings.keep_ns != 0 && keep_tick_ns < TICK_NS ? keep_tick_ns : TICK_NS;
    drain->next_tick_ns = area->started.ns + drain->tick_ns;

    const uint64_t id[2] = {drain->options.run, ember_random()};
    context->output = (struct ember_output){
        .stream = {.facts = {.clock_id = drain->facts.clock_id, .wall_offset_ns = wall_offset_ns()},
                   .host_clock = true,
                   .site = ember_describe_site,
                   .user = area},
        .mode =
            drain->options.open_ns > area->started.ns ? EMBER_OUTPUT_FORGET : recording_mode(drain),
        .write = drain->options.write,
        .user = drain->options.user,
        .spares = drain->options.spares,
        .stacks = drain->options.stacks,
    };
    memcpy(context->output.stream.id.bytes, id, sizeof id);
    ember_output_init(&context->output, &context->settings);
    if (context->settings.buffer_bytes > EMBER_MAX_BUFFER_BYTES)
        note_error(drain, EMBER_DRAIN_OVERWRITTEN);
    if (context->output.mode != EMBER_OUTPUT_FORGET)
        ember_output_begin(&context->output);
    if (context->output.error != 0)
        stop(drain);
}

/* The first ring is the first thread's, and is never used again. So its lane can always take the
 * events that are the process's. */
static void describe_process(struct ember_drain *drain, int64_t time_ns)
{
    ember_describe_begin(&drain->context, &drain->lanes[0]->track, &drain->facts, time_ns);
    ember_output_end_chunk(&drain->context.output);
    drain->has_described = true;
}

static void add_lanes(struct ember_drain *drain)
{
    struct ember_lane_context *const context = &drain->context;
    /* Pairs with the release that counts a ring, which is live by then. */
    const uint32_t count = atomic_load(&context->area->ring_count);
    while (drain->lane_count < count && drain->lane_count < EMBER_MAX_RINGS) {
        struct ember_ring *const ring = drain->options.ring(drain->options.user, drain->lane_count,
                                                            ember_ring_bytes(&context->settings));
        struct ember_lane *const lane = ring != NULL ? ember_map(sizeof *lane) : NULL;
        if (lane == NULL) {
            note_error(drain, ENOMEM);
            return;
        }
        lane->context = context;
        lane->ring = ring;
        drain->lanes[drain->lane_count++] = lane;
        ember_lane_begin(lane);
        if (drain->lane_count == 1 && context->output.mode == EMBER_OUTPUT_WRITE)
            describe_process(drain, lane->begin_ns);
    }
}

static void tell_scheduler(struct ember_drain *drain, struct ember_track *track, int64_t time_ns)
{
    if (!drain->has_told_scheduler && (drain->context.settings.classes & EMBER_CLASS_SCHED) != 0)
        ember_describe_info(&drain->context.output, track, time_ns, "scheduler",
                            drain->has_watched ? "switch records" : "sampled totals");
    drain->has_told_scheduler = true;
}

static void wake_by(struct ember_drain *drain, int64_t time_ns)
{
    drain->wake_ns = time_ns < drain->wake_ns ? time_ns : drain->wake_ns;
}

static void consider_watching(struct ember_drain *drain, struct ember_lane *lane, int64_t now_ns)
{
    const struct ember_settings *const settings = &drain->context.settings;
    if (lane->has_asked_for_switches || drain->options.may_watch == NULL ||
        drain->context.pid == 0 || (settings->classes & EMBER_CLASS_SCHED) == 0 ||
        settings->scheduler == EMBER_SCHEDULER_TOTALS ||
        atomic_load(&drain->options.area->exec_ticks) != 0)
        return;
    if (now_ns < lane->begin_ns + WATCH_AGE_NS || !atomic_load(drain->options.may_watch)) {
        wake_by(drain, now_ns + WATCH_AGE_NS);
        return;
    }
    lane->has_asked_for_switches = true;
    drain->has_watched |= ember_schedule_watch(&lane->schedule);
}

static void recycle(struct ember_drain *drain, uint32_t index)
{
    struct ember_area *const area = drain->options.area;
    ember_lane_end_thread(drain->lanes[index]);
    if (index == 0)
        return;
    atomic_store(&drain->lanes[index]->ring->state, EMBER_RING_FREE);
    atomic_fetch_add(&area->free_count, 1);
    atomic_fetch_sub(&area->ended_count, 1);
    ember_area_wake_hosts(area, EMBER_NOT_STALLED);
}

/* Whether the ring has a thread that is still running. One that has ended is dealt with. */
static bool is_running(struct ember_drain *drain, uint32_t index)
{
    struct ember_lane *const lane = drain->lanes[index];
    const uint32_t state = atomic_load(&lane->ring->state);
    if (!lane->is_live && state != EMBER_RING_FREE && index != 0)
        ember_lane_begin(lane);
    if (lane->is_live && state == EMBER_RING_ENDED)
        recycle(drain, index);
    return lane->is_live;
}

static void measure_fill(struct ember_drain *drain, struct ember_lane *lane, enum ember_visit visit)
{
    const uint64_t count = lane->schedule.switch_count;
    const double fill =
        ember_switches_share(&lane->schedule.switches, count - lane->switch_count_at_tick);
    drain->tick_fill = fill > drain->tick_fill ? fill : drain->tick_fill;
    if (visit != EMBER_VISIT_IF_DUE)
        lane->switch_count_at_tick = count;
}

/* Returns whether more is due. */
static bool visit_lanes(struct ember_drain *drain, enum ember_visit visit, int64_t now_ns)
{
    bool has_more = false;
    add_lanes(drain);
    for (uint32_t i = 0; i < drain->lane_count && ember_drain_error(drain) == 0; i++) {
        struct ember_lane *const lane = drain->lanes[i];
        if (is_running(drain, i)) {
            has_more |= ember_lane_visit(lane, visit);
            measure_fill(drain, lane, visit);
            if (ember_schedule_wants_short_samples(&lane->schedule))
                wake_by(drain, now_ns + BUSY_POLL_NS);
            if (visit != EMBER_VISIT_LAST)
                consider_watching(drain, lane, now_ns);
        }
        if (ember_lane_is_damaged(lane))
            note_error(drain, EMBER_DRAIN_OVERWRITTEN);
    }
    return has_more;
}

static void open_window(struct ember_drain *drain)
{
    struct ember_lane_context *const context = &drain->context;
    visit_lanes(drain, EMBER_VISIT_LAST, 0);
    const int64_t now_ns = ember_lanes_now_ns(context);
    context->output.mode = recording_mode(drain);
    ember_output_begin(&context->output);
    if (drain->lane_count > 0 && context->output.mode == EMBER_OUTPUT_WRITE)
        describe_process(drain, now_ns);
    for (uint32_t i = 0; i < drain->lane_count; i++)
        if (drain->lanes[i]->is_live)
            ember_lane_reopen(drain->lanes[i], now_ns);
}

/* Makes the file hold all that has been drained. */
static void write_out(struct ember_drain *drain)
{
    struct ember_lane_context *const context = &drain->context;
    struct ember_output *const output = &context->output;
    if (output->mode != EMBER_OUTPUT_KEEP)
        return;
    const int64_t from_ns = ember_output_kept_from_ns(output);
    if (!drain->has_described && from_ns != INT64_MAX) {
        output->mode = EMBER_OUTPUT_WRITE;
        ember_describe_begin(context, &drain->no_thread, &drain->facts, from_ns);
        tell_scheduler(drain, &drain->no_thread, from_ns);
        ember_output_end_chunk(output);
        output->mode = EMBER_OUTPUT_KEEP;
        drain->has_described = true;
    }
    ember_output_write_kept(output);
}

static void name_sites(struct ember_drain *drain)
{
    if (drain->options.name_code != NULL && drain->context.output.mode != EMBER_OUTPUT_FORGET)
        drain->next_site =
            ember_describe_code(&drain->context.output, &drain->options, drain->next_site);
}

static void write_last_events(struct ember_drain *drain, struct ember_ending ending)
{
    struct ember_output *const output = &drain->context.output;
    struct ember_track *const track = &drain->lanes[0]->track;
    ending.time_ns = ending.time_ns > output->latest_ns ? ending.time_ns : output->latest_ns;
    output->mode = EMBER_OUTPUT_WRITE;
    tell_scheduler(drain, track, ending.time_ns);

    const char *const note =
        drain->options.take_note != NULL ? drain->options.take_note(drain->options.user) : NULL;
    if (note != NULL)
        ember_describe_info(output, track, ending.time_ns, "note", note);

    const ember_value unrecorded = {atomic_load(&drain->options.area->unrecorded)};
    if (unrecorded.u != 0) {
        ember_describe_info(output, track, ending.time_ns, "note",
                            "Some threads were not recorded, as no buffer could be had for them.");
        ember_output_add(output, track, EMBER_EV_LOSS_BEGIN, ending.time_ns, NULL);
        ember_output_add(output, track, EMBER_EV_LOSS_END, ending.time_ns, &unrecorded);
    }
    ember_describe_end(output, track, &ending);
    ember_output_end_chunk(output);
}

static void finish(struct ember_drain *drain, struct ember_ending ending, bool is_alive)
{
    if (is_alive)
        visit_lanes(drain, EMBER_VISIT_LAST, 0);
    add_lanes(drain);
    ember_lanes_now_ns(&drain->context);
    for (uint32_t i = 0; i < drain->lane_count; i++) {
        if (is_running(drain, i))
            ember_lane_cut_off(drain->lanes[i], ending.time_ns);
        if (ember_lane_is_damaged(drain->lanes[i]))
            note_error(drain, EMBER_DRAIN_OVERWRITTEN);
    }
    /* Under `record`, the process need not wait for its sites to be named. */
    if (drain->options.area->drainer_is_remote)
        stop(drain);
    if (drain->context.output.mode == EMBER_OUTPUT_FORGET)
        return;
    write_out(drain);
    name_sites(drain);
    if (drain->lane_count > 0)
        write_last_events(drain, ending);
    ember_output_end(&drain->context.output);
}

/* Ends the stream if its time has come. */
static bool has_ended(struct ember_drain *drain, int64_t now_ns)
{
    struct ember_area *const area = drain->options.area;
    const struct ember_timebase *const timebase = &drain->context.timebase;
    const bool must_end = atomic_load(&drain->must_end);
    if (atomic_load(&area->state) == EMBER_AREA_EXITING) {
        ember_lanes_now_ns(&drain->context);
        finish(drain,
               (struct ember_ending){.time_ns = ember_timebase_ns(timebase, area->exit_ticks),
                                     .status = area->exit_status},
               !must_end);
    } else if (must_end) {
        const uint64_t exec_ticks = atomic_load(&area->exec_ticks);
        ember_lanes_now_ns(&drain->context);
        const struct ember_ending by_exec = {
            .time_ns = ember_timebase_ns(timebase, exec_ticks), .status = -1, .exec = true};
        finish(drain, exec_ticks != 0 ? by_exec : drain->ending,
               exec_ticks == 0 && drain->ending.continues);
    } else if (drain->options.close_ns != 0 && now_ns >= drain->options.close_ns) {
        finish(drain, (struct ember_ending){.time_ns = now_ns, .status = -1, .continues = true},
               true);
    } else {
        return false;
    }
    return true;
}

/* Returns a connection from `emberline flush`, or -1. An earlier image may still have the name. */
static int take_call(struct ember_drain *drain)
{
    if (drain->listener < 0)
        drain->listener = ember_socket_listen(ember_flush_socket(drain->options.pid).text);
    return drain->listener >= 0 ? ember_socket_accept(drain->listener, NULL) : -1;
}

static void pace_polls(struct ember_drain *drain, int64_t now_ns)
{
    if (drain->tick_fill <= BUSY_FILL)
        return;
    const int64_t poll_ns = (int64_t)(TICK_NS * BUSY_FILL / drain->tick_fill);
    if (now_ns >= drain->busy_until_ns - TICK_NS || poll_ns <= drain->poll_ns) {
        drain->poll_ns = poll_ns > BUSY_POLL_NS ? poll_ns : BUSY_POLL_NS;
        drain->busy_until_ns = now_ns + 4 * TICK_NS;
    }
}

/* One round of work. Returns whether more is due. */
static bool work(struct ember_drain *drain, int64_t now_ns, bool listens)
{
    struct ember_area *const area = drain->options.area;
    const int call =
        listens && (now_ns >= drain->next_tick_ns || drain->listener < 0) ? take_call(drain) : -1;
    const uint32_t asked = atomic_load(&area->flushes_asked);
    const bool flushes = call >= 0 || asked != atomic_load(&area->flushes_done);
    const bool is_tick = flushes || now_ns >= drain->next_tick_ns;

    drain->wake_ns = INT64_MAX;
    const bool has_more =
        visit_lanes(drain, is_tick ? EMBER_VISIT_TICK : EMBER_VISIT_IF_DUE, now_ns);
    pace_polls(drain, now_ns);
    if (is_tick) {
        drain->next_tick_ns = now_ns + drain->tick_ns;
        drain->tick_fill = 0;
    }
    if (flushes) {
        write_out(drain);
        atomic_store(&area->flushes_done, asked);
        ember_area_wake_hosts(area, EMBER_NOT_STALLED);
        if (drain->context.output.mode == EMBER_OUTPUT_KEEP)
            name_sites(drain);
    }
    if (call >= 0) {
        ember_socket_send(call, (uint32_t)ember_drain_error(drain), -1);
        ember_close(call);
    }

    wake_by(drain, drain->next_tick_ns);
    if (now_ns < drain->busy_until_ns)
        wake_by(drain, now_ns + drain->poll_ns);
    if (drain->context.output.mode == EMBER_OUTPUT_FORGET)
        wake_by(drain, drain->options.open_ns);
    if (drain->options.close_ns != 0)
        wake_by(drain, drain->options.close_ns);
    return has_more;
}

void ember_drain_run(struct ember_drain *drain, bool may_listen)
{
    struct ember_area *const area = drain->options.area;
    struct ember_output *const output = &drain->context.output;
    while (!ember_area_has_stopped(area, false)) {
        const uint32_t bell = atomic_load(&area->bell);
        const bool pauses = atomic_exchange(&drain->must_pause, false);
        const int64_t now_ns = ember_monotonic_ns();
        ember_output_resume(output);
        if (output->error == 0 && output->mode == EMBER_OUTPUT_FORGET &&
            now_ns >= drain->options.open_ns && atomic_load(&area->state) == EMBER_AREA_READY &&
            !atomic_load(&drain->must_end))
            open_window(drain);
        if (ember_drain_error(drain) != 0 || has_ended(drain, now_ns)) {
            stop(drain);
            break;
        }
        const bool has_more =
            work(drain, now_ns, may_listen && recording_mode(drain) == EMBER_OUTPUT_KEEP);
        if (pauses)
            break;
        if (!has_more && ember_drain_error(drain) == 0) {
            ember_output_rest(output);
            sleep_on_bell(area, bell, drain->wake_ns - ember_monotonic_ns());
        }
    }
    ember_output_rest(output);
    if (drain->listener >= 0)
        ember_close(drain->listener);
    drain->listener = -1;
}
