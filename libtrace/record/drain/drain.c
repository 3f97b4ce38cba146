#include "record/drain/drain.h"

#include <errno.h>
#include <sys/mman.h>

#include "record/common/socket.h"
#include "record/drain/allowed_cpus.h"
#include "record/drain/describe.h"
#include "record/drain/thread_set.h"

/* With the time that a step takes, what was recorded 100 ms ago is in the file. */
#define TICK_NS (80 * EMBER_MS)
/* Switch records are collected as often as a thread fills this share of its buffer, at the highest
 * rate of the last few ticks. */
#define BUSY_FILL (1.0 / 16)

enum stage {
    STAGE_NEW,      /* the process has not filled in the area yet */
    STAGE_DRAINING, /* from the stream's first block */
    STAGE_EXITING,  /* the process has been let go, and `record` waits for its death */
    STAGE_ENDED,    /* every thread's events are written */
};

struct ember_drain {
    enum stage stage;
    struct ember_ending ending;
    atomic_bool must_end; /* releases `ending` */

    /* The process's CPU clock as it announced its exit; its last reading; and when that was. */
    int64_t cpu_at_exit_ns, last_cpu_ns, last_cpu_at_ns;
    int64_t exit_wait_ns; /* for which it was held up then */

    bool has_described, has_told_scheduler;
    uint32_t next_site;
    int listener;
    int64_t tick_ns, next_tick_ns, busy_until_ns, poll_ns;

    struct ember_thread_set threads;
    struct ember_drain_context context;
    /* A flight recorder's process_begin is made last, so it cannot go in among a thread's events.
     */
    struct ember_track no_thread;
};

struct ember_drain *ember_drain_create(const struct ember_drain_options *options)
{
    struct ember_drain *const drain = ember_map(sizeof *drain);
    if (drain != NULL) {
        drain->context.options = *options;
        drain->context.area = options->shared->area;
        drain->threads.context = &drain->context;
        if (options->probation_end_ns != 0)
            drain->context.probation = EMBER_PROBATION_RUNNING;
        drain->next_site = 1;
        drain->listener = -1;
    }
    return drain;
}

void ember_drain_destroy(struct ember_drain *drain)
{
    ember_drain_stop_listening(drain);
    ember_thread_set_finish(&drain->threads);
    ember_output_finish(&drain->context.output);
    munmap(drain, sizeof *drain);
}

/* Tells the process that nothing more will be read, which ends any wait for the drainer. */
static void release_host(const struct ember_drain *drain)
{
    if (atomic_exchange(&drain->context.area->stopped, EMBER_STOP_BY_DRAINER) == EMBER_STOP_NONE)
        ember_area_wake_hosts(drain->context.area, EMBER_EVERYONE);
}

void ember_drain_fail(struct ember_drain *drain, int error)
{
    ember_drain_note_error(&drain->context, error);
    release_host(drain);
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

void ember_drain_end(struct ember_drain *drain, struct ember_ending ending)
{
    if (atomic_load(&drain->must_end))
        return;
    drain->ending = ending;
    atomic_store(&drain->must_end, true);
    ember_area_wake_drainer(drain->context.options.shared);
}

static bool end_probation(struct ember_drain *drain, enum ember_probation outcome)
{
    uint32_t expected = EMBER_PROBATION_RUNNING;
    return atomic_compare_exchange_strong(&drain->context.probation, &expected, outcome);
}

bool ember_drain_withdraw(struct ember_drain *drain)
{
    if (!end_probation(drain, EMBER_PROBATION_WITHDRAWN))
        return false;
    ember_drain_end(drain, (struct ember_ending){0});
    return true;
}

int64_t ember_drain_cpu_ns(const struct ember_drain *drain)
{
    return ember_max(atomic_load(&drain->context.cpu_ns), -1);
}

static enum ember_output_mode recording_mode(const struct ember_drain *drain)
{
    return drain->context.settings.keep_bytes != 0 ? EMBER_OUTPUT_KEEP : EMBER_OUTPUT_WRITE;
}

static void start(struct ember_drain *drain)
{
    struct ember_drain_context *const context = &drain->context;
    const struct ember_drain_options *const options = &context->options;
    const struct ember_area *const area = context->area;
    drain->stage = STAGE_DRAINING;
    context->facts = ember_copy_facts(area);
    ember_allowed_cpus_begin(context);
    context->settings = area->settings;
    if (options->omits_samples)
        context->settings.classes &= ~(uint32_t)EMBER_CLASS_SAMPLES;
    /* In another namespace of pids, the process's numbers for its threads mean nothing here. */
    context->pid = options->pid == context->facts.pid ? options->pid : 0;
    if (context->pid == 0 || (context->settings.classes & EMBER_CLASS_SCHED) == 0)
        atomic_store(&context->cpu_ns, INT64_MIN / 2); /* stays negative whatever is added */
    ember_timebase_init(&context->timebase, area->clock, area->started);
    ember_thread_cursor_init(&drain->no_thread.cursor, EMBER_NO_THREAD);

    /* A flight recorder forgets a tick at a time, so its ticks are a small part of what it keeps.
     */
    const int64_t keep_ns = context->settings.keep_ns;
    drain->tick_ns = keep_ns > 0 ? ember_min(keep_ns / 16 + EMBER_MS, TICK_NS) : TICK_NS;
    drain->next_tick_ns = area->started.ns + drain->tick_ns;

    struct ember_output *const output = &context->output;
    ember_output_init(output, options->run, context->facts.clock_id);
    output->stream.site = ember_describe_site;
    output->stream.user = options->shared;
    output->write = options->write;
    output->user = options->user;
    output->stacks = options->stacks;
    output->keep_bytes = context->settings.keep_bytes;
    output->keep_ns = keep_ns;
    output->mode =
        options->open_ns > area->started.ns ? EMBER_OUTPUT_FORGET : recording_mode(drain);
}

static void describe_process(struct ember_drain *drain, struct ember_track *track, int64_t time_ns)
{
    ember_describe_image(&drain->context, track, time_ns);
    ember_output_end_chunk(&drain->context.output);
    drain->has_described = true;
}

/* The image's first thread stays in the set to the end, and takes the events of the process. */
static void begin_stream(struct ember_drain *drain)
{
    struct ember_output *const output = &drain->context.output;
    struct ember_thread_set *const threads = &drain->threads;
    if (output->mode != EMBER_OUTPUT_FORGET)
        ember_output_begin(output);
    ember_thread_set_begin(threads);
    if (threads->first != NULL && output->mode == EMBER_OUTPUT_WRITE)
        describe_process(drain, &threads->first->track, threads->first->begin_ns);
}

static void tell_scheduler(struct ember_drain *drain, struct ember_track *track, int64_t time_ns)
{
    if (!drain->has_told_scheduler && (drain->context.settings.classes & EMBER_CLASS_SCHED) != 0)
        ember_describe_info(&drain->context.output, track, time_ns, "scheduler",
                            drain->threads.has_switch_records ? "switch records"
                                                              : "sampled totals");
    drain->has_told_scheduler = true;
}

static void open_window(struct ember_drain *drain)
{
    struct ember_drain_context *const context = &drain->context;
    ember_thread_set_visit(&drain->threads, EMBER_VISIT_LAST, 0);
    const int64_t now_ns = ember_drain_now_ns(context);
    context->output.mode = recording_mode(drain);
    ember_output_begin(&context->output);
    if (drain->threads.first != NULL && context->output.mode == EMBER_OUTPUT_WRITE)
        describe_process(drain, &drain->threads.first->track, now_ns);
    ember_thread_set_reopen(&drain->threads, now_ns);
}

/* Makes the file hold all that a flight recorder has kept. */
static void write_kept(struct ember_drain *drain)
{
    struct ember_output *const output = &drain->context.output;
    if (output->mode != EMBER_OUTPUT_KEEP)
        return;
    const int64_t from_ns = ember_output_kept_from_ns(output);
    if (!drain->has_described && from_ns != INT64_MAX) {
        output->mode = EMBER_OUTPUT_WRITE;
        describe_process(drain, &drain->no_thread, from_ns);
        tell_scheduler(drain, &drain->no_thread, from_ns);
        ember_output_end_chunk(output);
        output->mode = EMBER_OUTPUT_KEEP;
    }
    ember_output_write_kept(output);
}

static void name_sites(struct ember_drain *drain)
{
    struct ember_drain_context *const context = &drain->context;
    if (context->options.name_code != NULL && context->output.mode != EMBER_OUTPUT_FORGET)
        drain->next_site =
            ember_describe_code(&context->output, &context->options, drain->next_site);
}

/* Other threads run on until the exit kills them. That is after the trace's end, and not unseen. */
static void count_cpu_after_end(struct ember_drain *drain, int64_t cpu_ns)
{
    atomic_fetch_add(&drain->context.cpu_ns, ember_max(cpu_ns, 0));
}

/* For a process that has exited without waiting. */
static void take_sign_off(struct ember_drain *drain)
{
    struct ember_thread_drain *const thread = drain->threads.first;
    ember_drain_now_ns(&drain->context);
    drain->last_cpu_at_ns = ember_drain_exit_ns(&drain->context);
    drain->last_cpu_ns = drain->cpu_at_exit_ns = drain->context.area->exit_cpu_ns;
    if (thread != NULL && thread->is_live && thread->ring != NULL)
        ember_thread_drain_take_sign_off(thread, drain->last_cpu_at_ns);
    drain->stage = STAGE_EXITING;
}

/* Takes the threads' last events and totals, while the exiting process still waits for that. */
static void begin_exit(struct ember_drain *drain, bool is_alive)
{
    struct ember_drain_context *const context = &drain->context;
    const bool is_remote = context->options.shared->is_remote;
    const int64_t before_ns =
        is_alive && is_remote ? ember_process_cpu_ns(context->options.pid) : 0;
    ember_thread_set_take_last(&drain->threads, ember_drain_exit_ns(context), is_alive);
    drain->stage = STAGE_EXITING;
    if (!is_remote)
        return;
    drain->cpu_at_exit_ns = is_alive ? ember_process_cpu_ns(context->options.pid) : 0;
    if (before_ns > 0)
        count_cpu_after_end(drain, drain->cpu_at_exit_ns - before_ns);
    drain->last_cpu_ns = drain->cpu_at_exit_ns;
    drain->last_cpu_at_ns = ember_monotonic_ns();
    if (is_alive)
        drain->exit_wait_ns = drain->last_cpu_at_ns - ember_drain_exit_ns(context);
    release_host(drain);
}

static int64_t teardown_poll_ns(int64_t so_far_ns)
{
    return ember_min(EMBER_MS / 4 + so_far_ns / 8, TICK_NS);
}

/* The kernel takes its time to free a large process's memory, and the parent waits for that. The
 * CPU clock is gone once the parent has its answer, so it is read again and again until then. */
static void follow_teardown(struct ember_drain *drain, int64_t now_ns)
{
    struct ember_drain_context *const context = &drain->context;
    const int64_t cpu_ns =
        now_ns > drain->last_cpu_at_ns ? ember_process_cpu_ns(context->options.pid) : 0;
    if (cpu_ns > drain->last_cpu_ns) {
        drain->last_cpu_ns = cpu_ns;
        drain->last_cpu_at_ns = now_ns;
    }
    const int64_t exit_ns = ember_drain_exit_ns(context);
    ember_drain_wake_by(context, now_ns + teardown_poll_ns(ember_max(now_ns - exit_ns, 0)));
}

static int64_t teardown_cpu_ns(const struct ember_drain *drain)
{
    const struct ember_ending *const death = &drain->ending;
    if (drain->cpu_at_exit_ns == 0 || death->continues)
        return 0;
    if (death->is_cpu_final)
        return death->cpu_ns - drain->cpu_at_exit_ns;
    const int64_t seen_ns = drain->last_cpu_ns - drain->cpu_at_exit_ns;
    return seen_ns + ember_min(death->time_ns - drain->last_cpu_at_ns, teardown_poll_ns(seen_ns));
}

static void end_by_exit(struct ember_drain *drain)
{
    struct ember_drain_context *const context = &drain->context;
    ember_drain_now_ns(context);
    const int64_t exit_ns = ember_drain_exit_ns(context);
    const struct ember_ending *const death = &drain->ending;
    const int64_t teardown_ns =
        ember_max(ember_min(teardown_cpu_ns(drain), death->time_ns - exit_ns), 0);
    ember_thread_set_add_teardown(&drain->threads, context->area->exit_tid, exit_ns, teardown_ns);
    count_cpu_after_end(drain, teardown_cpu_ns(drain) - teardown_ns);

    /* A process can still be killed after its announcement, as by SIGPIPE in its last flush. */
    const bool is_seen = atomic_load(&drain->must_end) && death->status >= 0;
    drain->ending = (struct ember_ending){
        .time_ns = exit_ns + teardown_ns,
        .status = is_seen ? death->status : context->area->exit_status,
        .signal = is_seen ? death->signal : 0,
        .recorder_cpu_ns = death->recorder_cpu_ns,
    };
}

static void end_unannounced(struct ember_drain *drain)
{
    struct ember_drain_context *const context = &drain->context;
    const uint64_t exec_ticks = atomic_load(&context->area->exec_ticks);
    ember_drain_now_ns(context);
    if (exec_ticks != 0)
        drain->ending = (struct ember_ending){
            .time_ns = ember_timebase_ns(&context->timebase, exec_ticks),
            .status = -1,
            .exec = true,
            .recorder_cpu_ns = drain->ending.recorder_cpu_ns,
            .unseen = drain->ending.unseen,
        };
    else if (drain->ending.continues)
        ember_thread_set_visit(&drain->threads, EMBER_VISIT_LAST, 0);
    else
        ember_thread_set_estimate_tails(&drain->threads, &drain->ending);
}

/* Moves on to a later stage if its time has come. */
static void follow_ending(struct ember_drain *drain)
{
    const bool must_end = atomic_load(&drain->must_end);
    const bool is_remote = drain->context.options.shared->is_remote;
    if (drain->stage == STAGE_DRAINING &&
        atomic_load(&drain->context.area->state) == EMBER_AREA_EXITING) {
        if (drain->context.area->exit_cpu_ns > 0)
            take_sign_off(drain);
        else
            begin_exit(drain, !must_end || drain->ending.continues);
    }

    if (drain->stage == STAGE_EXITING && (must_end || !is_remote))
        end_by_exit(drain);
    else if (must_end)
        end_unannounced(drain);
    else
        return;
    ember_thread_set_cut_off(&drain->threads, drain->ending.time_ns);
    drain->stage = STAGE_ENDED;
    /* Under `record`, a process that runs on need not wait for its sites to be named. */
    if (is_remote)
        release_host(drain);
}

/* Returns a connection from `emberline flush`, or -1. An earlier image may still have the name. */
static int take_call(struct ember_drain *drain)
{
    if (drain->listener < 0)
        drain->listener = ember_socket_listen(ember_flush_socket(drain->context.options.pid).text);
    return drain->listener >= 0 ? ember_socket_accept(drain->listener, NULL) : -1;
}

void ember_drain_stop_listening(struct ember_drain *drain)
{
    if (drain->listener >= 0)
        ember_close(drain->listener);
    drain->listener = -1;
}

static void pace_polls(struct ember_drain *drain, int64_t now_ns)
{
    if (drain->threads.switch_fill <= BUSY_FILL)
        return;
    const int64_t poll_ns = (int64_t)(TICK_NS * BUSY_FILL / drain->threads.switch_fill);
    if (now_ns >= drain->busy_until_ns - TICK_NS || poll_ns <= drain->poll_ns) {
        drain->poll_ns = ember_max(poll_ns, EMBER_BUSY_POLL_NS);
        drain->busy_until_ns = now_ns + 4 * TICK_NS;
    }
}

/* One round of draining. */
static void work(struct ember_drain *drain, int64_t now_ns, bool listens)
{
    struct ember_drain_context *const context = &drain->context;
    struct ember_area *const area = context->area;
    const int call =
        listens && (now_ns >= drain->next_tick_ns || drain->listener < 0) ? take_call(drain) : -1;
    const uint32_t asked = atomic_load(&area->flushes_asked);
    const bool flushes = call >= 0 || asked != atomic_load(&area->flushes_done);
    const bool is_tick = flushes || now_ns >= drain->next_tick_ns;

    ember_thread_set_visit(&drain->threads, is_tick ? EMBER_VISIT_TICK : EMBER_VISIT_IF_DUE,
                           now_ns);
    pace_polls(drain, now_ns);
    if (is_tick) {
        drain->next_tick_ns = now_ns + drain->tick_ns;
        drain->threads.switch_fill = 0;
    }
    if (flushes) {
        write_kept(drain);
        atomic_store(&area->flushes_done, asked);
        ember_area_wake_hosts(area, EMBER_NOT_STALLED);
        if (context->output.mode == EMBER_OUTPUT_KEEP)
            name_sites(drain);
    }
    if (call >= 0) {
        ember_socket_send(call, (uint32_t)ember_drain_error(drain), -1);
        ember_close(call);
    }

    ember_drain_wake_by(context, drain->next_tick_ns);
    if (now_ns < drain->busy_until_ns)
        ember_drain_wake_by(context, now_ns + drain->poll_ns);
    if (context->output.mode == EMBER_OUTPUT_FORGET)
        ember_drain_wake_by(context, context->options.open_ns);
}

static void lend_encoder(struct ember_drain *drain, struct ember_encoder *encoder)
{
    drain->context.output.encoder = encoder;
    if (encoder == NULL)
        ember_drain_note_error(&drain->context, ENOMEM);
}

static bool is_flush_asked(const struct ember_area *area)
{
    return atomic_load(&area->flushes_asked) != atomic_load(&area->flushes_done);
}

/* Returns whether the image is in the trace. A flush, the end or a window cuts probation short. */
static bool follow_probation(struct ember_drain *drain, int64_t now_ns, bool opens_window)
{
    struct ember_drain_context *const context = &drain->context;
    if ((now_ns >= context->options.probation_end_ns || opens_window ||
         atomic_load(&drain->must_end) || is_flush_asked(context->area)) &&
        end_probation(drain, EMBER_PROBATION_NONE))
        begin_stream(drain);
    const uint32_t probation = atomic_load(&context->probation);
    if (probation == EMBER_PROBATION_RUNNING)
        ember_thread_set_visit(&drain->threads, EMBER_VISIT_IF_DUE, now_ns);
    else if (probation == EMBER_PROBATION_WITHDRAWN)
        drain->stage = STAGE_ENDED;
    return probation == EMBER_PROBATION_NONE;
}

static void advance(struct ember_drain *drain, bool may_listen)
{
    struct ember_drain_context *const context = &drain->context;
    const int64_t now_ns = ember_monotonic_ns();
    const bool must_end = atomic_load(&drain->must_end);
    if (drain->stage == STAGE_NEW)
        atomic_store(&context->area->first_look_is_coming, 0);
    const uint32_t state = atomic_load(&context->area->state);
    if (drain->stage == STAGE_NEW && (state == EMBER_AREA_NEW || atomic_load(&context->probation) ==
                                                                     EMBER_PROBATION_WITHDRAWN)) {
        drain->stage = must_end ? STAGE_ENDED : STAGE_NEW;
        return;
    }
    /* `record` withdraws such an image once the exec has succeeded. */
    if (drain->stage == STAGE_NEW && !must_end && ember_area_was_forked_to_exec(context->area) &&
        !is_flush_asked(context->area)) {
        ember_drain_wake_by(context, now_ns + EMBER_BUSY_POLL_NS);
        return;
    }
    if (drain->stage == STAGE_NEW) {
        start(drain);
        if (context->options.probation_end_ns == 0)
            begin_stream(drain);
    }
    const bool opens_window = context->output.mode == EMBER_OUTPUT_FORGET && !must_end &&
                              now_ns >= context->options.open_ns && state == EMBER_AREA_READY;
    if (!follow_probation(drain, now_ns, opens_window))
        return;
    if (opens_window)
        open_window(drain);
    follow_ending(drain);
    if (drain->stage == STAGE_DRAINING)
        work(drain, now_ns, may_listen && recording_mode(drain) == EMBER_OUTPUT_KEEP);
    else if (drain->stage == STAGE_EXITING)
        follow_teardown(drain, now_ns);
    ember_output_end_chunk(&context->output);
}

int64_t ember_drain_step(struct ember_drain *drain, struct ember_encoder *encoder, bool may_listen)
{
    lend_encoder(drain, encoder);
    drain->context.wake_ns = INT64_MAX;
    if (ember_drain_error(drain) == 0)
        advance(drain, may_listen);
    if (ember_drain_error(drain) == 0 && drain->stage != STAGE_ENDED)
        return drain->context.wake_ns;
    ember_drain_stop_listening(drain);
    return EMBER_DRAIN_DONE;
}

static void write_last_events(struct ember_drain *drain)
{
    struct ember_drain_context *const context = &drain->context;
    struct ember_output *const output = &context->output;
    struct ember_track *const track = &drain->threads.first->track;
    struct ember_ending ending = drain->ending;
    ending.time_ns = ember_max(ending.time_ns, output->latest_ns);
    output->mode = EMBER_OUTPUT_WRITE;
    tell_scheduler(drain, track, ending.time_ns);

    const struct ember_drain_options *const options = &context->options;
    const char *const note = options->take_note != NULL ? options->take_note(options->user) : NULL;
    if (note != NULL)
        ember_describe_info(output, track, ending.time_ns, "note", note);
    ember_allowed_cpus_describe(context, track, ending.time_ns);
    /* These costs lie outside a window, or cannot be set against the part that was kept. */
    if (options->shared->is_remote && options->open_ns == 0 && context->settings.keep_bytes == 0)
        ember_describe_costs(context, track, &ending, drain->exit_wait_ns);
    ember_describe_shortfalls(context, track, ending.time_ns, drain->threads.ringless_count);
    if (ending.unseen != NULL)
        ember_describe_unseen(output, track, ending.time_ns, ending.unseen);
    ember_describe_end(output, track, &ending);
    ember_output_end_chunk(output);
}

void ember_drain_finish(struct ember_drain *drain, struct ember_encoder *encoder)
{
    struct ember_output *const output = &drain->context.output;
    lend_encoder(drain, encoder);
    if (output->error == 0 && output->written_blocks > 0) {
        write_kept(drain);
        name_sites(drain);
        if (drain->threads.first != NULL)
            write_last_events(drain);
        ember_output_end(output);
    }
    release_host(drain);
}
