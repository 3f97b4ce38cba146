/* Writes each capability as a worker thread, and the Haskell threads on it as tasks. */
#include "import/ghc/os_threads.h"

enum {
    /* A log does not say when a capability sleeps. Its scheduler takes about a microsecond to
     * switch threads, so a silence of ten is taken to be idling. */
    IDLE_SILENCE_NS = 10000,
    EVENTS_PER_REPORT = 1 << 18,
};

enum capability_activity {
    ACTIVITY_NONE, /* nothing is open, and the log cannot tell why */
    ACTIVITY_SCHEDULING,
    ACTIVITY_IDLE,
    ACTIVITY_RUNNING,
    ACTIVITY_STOPPING_WORLD,
    ACTIVITY_LEADING,
    ACTIVITY_HELPING,
};

enum stop_status { STOP_FINISHED = 5, STOP_BLACK_HOLE = 8, STOP_READ_MVAR = 20 };

/* By status. From 7 up, a status is 6 plus the runtime's reason for blocking, whatever the comment
 * in EventLogFormat.h says. */
static const uint8_t STOP_REASONS[] = {
    [1] = EMBER_REASON_HEAP_OVERFLOW,
    [2] = EMBER_REASON_STACK_OVERFLOW,
    [3] = EMBER_REASON_YIELD,
    [4] = EMBER_REASON_BLOCKED,
    [6] = EMBER_REASON_FOREIGN_CALL,
    [7] = EMBER_REASON_MVAR,
    [STOP_BLACK_HOLE] = EMBER_REASON_BLACK_HOLE,
    [9] = EMBER_REASON_IO,
    [10] = EMBER_REASON_IO,
    [11] = EMBER_REASON_SLEEP,
    [12] = EMBER_REASON_STM,
    [13] = EMBER_REASON_IO,
    [16] = EMBER_REASON_FOREIGN_CALL,
    [17] = EMBER_REASON_FOREIGN_CALL,
    [18] = EMBER_REASON_THROW_TO,
    [19] = EMBER_REASON_MIGRATION,
    [STOP_READ_MVAR] = EMBER_REASON_MVAR,
};

struct capability {
    struct conversion *conversion;
    struct builder_thread *thread;
    struct os_threads *os_threads; /* NULL for a log alone */
    struct cursor cursor;
    uint32_t number;
    enum capability_activity activity;
    int64_t now_ns;   /* of its latest event */
    uint32_t running; /* the Haskell thread, or 0 */
    bool in_gap;
    uint32_t unlabelled_site;

    bool gc_waiting;
    bool gc_alone; /* it leads a collection that has no helpers */
    bool has_gc_stats;
    ember_value gc_stats[EMBER_FIELDS_GC_STATS]; /* of the collection that it leads */

    /* START and STOP messages must be paired in the order of time, across capabilities. So a
     * capability holds each such message, and stops, until no other has an earlier one. */
    struct ghc_event held;
    bool holding;
    uint8_t buffer[CURSOR_BUFFER_BYTES];
};

static void return_to_scheduler(struct capability *capability)
{
    capability->activity =
        capability->conversion->has_threads ? ACTIVITY_SCHEDULING : ACTIVITY_NONE;
}

/* The statistics come first in the log, but with a later time than the end. */
static void end_collection(struct capability *capability, int64_t time_ns)
{
    ghc_emit_bare(capability->thread, time_ns, EMBER_EV_GC_END);
    if (capability->has_gc_stats)
        builder_add(capability->thread,
                    &(ember_event){time_ns, capability->gc_stats, EMBER_EV_GC_STATS});
    capability->has_gc_stats = false;
}

/* Ends whatever the capability was doing, and returns it to the scheduler. */
static void end_activity(struct capability *capability, int64_t time_ns)
{
    switch (capability->activity) {
    case ACTIVITY_NONE:
    case ACTIVITY_SCHEDULING:
        break;
    case ACTIVITY_IDLE:
        ghc_emit_bare(capability->thread, time_ns, EMBER_EV_IDLE_END);
        break;
    case ACTIVITY_RUNNING:
        GHC_EMIT(capability->thread, time_ns, TASK_SUSPEND, {capability->running},
                 {EMBER_REASON_OTHER});
        capability->running = 0;
        break;
    case ACTIVITY_STOPPING_WORLD:
    case ACTIVITY_LEADING:
    case ACTIVITY_HELPING:
        end_collection(capability, time_ns);
        break;
    }
    return_to_scheduler(capability);
}

static void idle_if_silent(struct capability *capability, int64_t until_ns)
{
    if (capability->activity == ACTIVITY_SCHEDULING &&
        until_ns - capability->now_ns > IDLE_SILENCE_NS) {
        ghc_emit_bare(capability->thread, capability->now_ns, EMBER_EV_IDLE_BEGIN);
        capability->activity = ACTIVITY_IDLE;
    }
}

static void begin_gap(struct capability *capability)
{
    if (capability->in_gap)
        return;
    if (capability->has_gc_stats)
        end_collection(capability, capability->now_ns);
    ghc_emit_bare(capability->thread, capability->now_ns, EMBER_EV_LOSS_BEGIN);
    capability->in_gap = true;
    capability->activity = ACTIVITY_NONE;
    capability->running = 0;
}

static void end_gap(struct capability *capability, int64_t time_ns)
{
    ghc_emit_bare(capability->thread, time_ns, EMBER_EV_LOSS_END);
    capability->in_gap = false;
}

static void name_thread(struct capability *capability, const struct ghc_event *event,
                        const char *name, uint64_t role)
{
    if (ghc_is_manager(name))
        g_hash_table_add(capability->conversion->managers, GUINT_TO_POINTER(ghc_field32(event, 0)));
    const uint32_t site = labels_site(&capability->conversion->labels, name);
    if (site != 0)
        GHC_EMIT(capability->thread, event->time_ns, TASK_NAME, {ghc_field32(event, 0)}, {site},
                 {role});
}

static void create_thread(struct capability *capability, const struct ghc_event *event)
{
    struct conversion *conversion = capability->conversion;
    conversion->last_creation_ns = MAX(conversion->last_creation_ns, event->time_ns);
    /* An OS thread takes a capability, enters the runtime and creates its thread, in that order. */
    const bool is_main = conversion->main_capability == capability->number &&
                         event->time_ns >= conversion->main_begin_ns;
    if (is_main)
        conversion->main_capability = GHC_NO_CAPABILITY;
    const uint32_t site =
        is_main ? builder_site(conversion->builder, "main", "", 0) : capability->unlabelled_site;
    GHC_EMIT(capability->thread, event->time_ns, TASK_SPAWN, {ghc_field32(event, 0)}, {site},
             {EMBER_SPARK_FALSE}, {EMBER_ROLE_THREAD});
}

static void run_thread(struct capability *capability, const struct ghc_event *event)
{
    const uint32_t thread = ghc_field32(event, 0);
    if (capability->activity == ACTIVITY_RUNNING && capability->running == thread)
        return;
    end_activity(capability, event->time_ns);
    if (capability->os_threads != NULL)
        os_threads_end_call(capability->os_threads, thread, event->time_ns);
    GHC_EMIT(capability->thread, event->time_ns, TASK_RUN, {thread});
    capability->activity = ACTIVITY_RUNNING;
    capability->running = thread;
}

static uint32_t stop_status(const struct eventlog *log, const struct ghc_event *event)
{
    const uint32_t status = ghc_field16(event, 4);
    /* 7.8.1 and 7.8.2 put readMVar in the black hole's place, and moved the later ones up. */
    const bool moved =
        eventlog_declares(log, GHC_USER_MARKER) && !eventlog_declares(log, GHC_STATUS_FIX);
    if (!moved || status < STOP_BLACK_HOLE || status > STOP_READ_MVAR)
        return status;
    return status == STOP_BLACK_HOLE ? STOP_READ_MVAR : status - 1;
}

static void stop_thread(struct capability *capability, const struct ghc_event *event)
{
    const uint32_t thread = ghc_field32(event, 0);
    const uint32_t status = stop_status(capability->conversion->log, event);
    const uint64_t reason =
        status < G_N_ELEMENTS(STOP_REASONS) ? STOP_REASONS[status] : EMBER_REASON_OTHER;
    if (status == STOP_FINISHED)
        GHC_EMIT(capability->thread, event->time_ns, TASK_DONE, {thread});
    else
        GHC_EMIT(capability->thread, event->time_ns, TASK_SUSPEND, {thread}, {reason},
                 {reason == EMBER_REASON_OTHER ? status : 0},
                 {status == STOP_BLACK_HOLE ? ghc_field32(event, 6) : 0});
    if (reason == EMBER_REASON_FOREIGN_CALL && capability->os_threads != NULL &&
        !g_hash_table_contains(capability->conversion->managers, GUINT_TO_POINTER(thread)))
        os_threads_begin_call(capability->os_threads, thread, event->time_ns);
    if (capability->running == thread || capability->activity == ACTIVITY_NONE) {
        capability->running = 0;
        return_to_scheduler(capability);
    }
}

static void set_gc_waiting(struct capability *capability, int64_t time_ns, bool waiting)
{
    if (capability->activity < ACTIVITY_STOPPING_WORLD || capability->gc_waiting == waiting)
        return;
    capability->gc_waiting = waiting;
    GHC_EMIT(capability->thread, time_ns, GC_PHASE,
             {waiting ? EMBER_GC_PHASE_WAITING : EMBER_GC_PHASE_WORKING});
}

static void begin_collection(struct capability *capability, int64_t time_ns,
                             enum capability_activity activity)
{
    const bool leads = activity == ACTIVITY_LEADING;
    GHC_EMIT(capability->thread, time_ns, GC_BEGIN,
             {capability->has_gc_stats ? capability->gc_stats[EMBER_F_GC_STATS_GENERATION].u : 0},
             {leads ? EMBER_SCOPE_WORLD : EMBER_SCOPE_HELPER});
    capability->activity = activity;
    capability->gc_waiting = false;
    set_gc_waiting(capability, time_ns, !leads);
}

static void request_collection(struct capability *capability, const struct ghc_event *event)
{
    end_activity(capability, event->time_ns);
    GHC_EMIT(capability->thread, event->time_ns, GC_REQUEST,
             {event->type == GHC_GC_REQUEST_PARALLEL});
    begin_collection(capability, event->time_ns, ACTIVITY_STOPPING_WORLD);
}

static void keep_gc_stats(struct capability *capability, const struct ghc_event *event)
{
    ember_value *stats = capability->gc_stats;
    stats[EMBER_F_GC_STATS_GENERATION].u = ghc_field16(event, 4);
    stats[EMBER_F_GC_STATS_COPIED].u = ghc_field64(event, 6);
    stats[EMBER_F_GC_STATS_SLOP].u = ghc_field64(event, 14);
    stats[EMBER_F_GC_STATS_FRAGMENTATION].u = ghc_field64(event, 22);
    stats[EMBER_F_GC_STATS_THREADS].u = ghc_field32(event, 30);
    stats[EMBER_F_GC_STATS_MAX_COPIED].u = ghc_field64(event, 34);
    stats[EMBER_F_GC_STATS_PARALLEL_COPIED].u = ghc_field64(event, 42);
    stats[EMBER_F_GC_STATS_BALANCED].u = event->size >= 58 ? ghc_field64(event, 50) + 1 : 0;
    capability->has_gc_stats = true;
    capability->conversion->most_gc_threads =
        MAX(capability->conversion->most_gc_threads, ghc_field32(event, 30));
}

/* Every capability writes the same start. The leader is the one that goes on to write statistics.
 */
static void find_gc_stats(struct capability *capability)
{
    struct cursor ahead =
        cursor_look_ahead(&capability->cursor, capability->conversion->look_ahead_buffer);
    struct ghc_event event;
    while (cursor_next(&ahead, &event) == CURSOR_EVENT && event.type != GHC_GC_START &&
           event.type != GHC_THREAD_RUN) {
        if (event.type == GHC_GC_STATS) {
            keep_gc_stats(capability, &event);
            return;
        }
    }
}

static void start_collection(struct capability *capability, const struct ghc_event *event)
{
    struct conversion *conversion = capability->conversion;
    const bool requested = capability->activity == ACTIVITY_STOPPING_WORLD;
    conversion->has_collections = true;
    end_activity(capability, event->time_ns);
    find_gc_stats(capability);

    /* Before 7.6 there are no statistics, and the runtime without threads makes no requests. */
    const bool leads = eventlog_declares(conversion->log, GHC_GC_STATS)
                           ? capability->has_gc_stats
                           : requested || conversion->capability_count == 1;
    capability->gc_alone = capability->has_gc_stats
                               ? capability->gc_stats[EMBER_F_GC_STATS_THREADS].u <= 1
                               : conversion->capability_count == 1;
    begin_collection(capability, event->time_ns, leads ? ACTIVITY_LEADING : ACTIVITY_HELPING);
}

static void step_spark(struct capability *capability, const struct ghc_event *event, uint64_t step,
                       uint64_t victim_ordinal)
{
    GHC_EMIT(capability->thread, event->time_ns, SPARK_STEP, {step}, {victim_ordinal});
}

static void write_steps(struct capability *capability)
{
    struct conversion *conversion = capability->conversion;
    if (conversion->step_count > 0)
        builder_add_many(capability->thread, conversion->steps, conversion->step_count);
    conversion->step_count = 0;
}

static bool is_plain_step(const struct ghc_event *event)
{
    return event->type >= GHC_SPARK_CREATE && event->type <= GHC_SPARK_GC &&
           event->type != GHC_SPARK_STEAL;
}

/* Steps of sparks come by the million, in long runs. Gathers `first` and the steps that follow
 * it in the buffer, and returns how many followed. */
static uint32_t gather_steps(struct capability *capability, const struct ghc_event *first)
{
    static const ember_value fields[][EMBER_FIELDS_SPARK_STEP] = {
        {{EMBER_STEP_CREATED}}, {{EMBER_STEP_DUD}},    {{EMBER_STEP_OVERFLOWED}},
        {{EMBER_STEP_RUN}},     {{EMBER_STEP_STOLEN}}, {{EMBER_STEP_FIZZLED}},
        {{EMBER_STEP_GCD}},
    };
    struct conversion *conversion = capability->conversion;
    struct cursor cursor = capability->cursor;
    struct ghc_event event = *first;
    int64_t now_ns = capability->now_ns;
    uint32_t count = conversion->step_count;
    do {
        conversion->steps[count++] = (ember_event){
            event.time_ns, fields[event.type - GHC_SPARK_CREATE], EMBER_EV_SPARK_STEP};
        now_ns = MAX(now_ns, event.time_ns);
    } while (count < EMBER_CHUNK_EVENTS &&
             cursor_next_bare(&cursor, GHC_SPARK_CREATE, GHC_SPARK_GC, &event));

    const uint32_t more = count - conversion->step_count - 1;
    capability->cursor.at = cursor.at;
    capability->now_ns = now_ns;
    conversion->has_spark_counts = true;
    conversion->step_count = count;
    if (count == EMBER_CHUNK_EVENTS)
        write_steps(capability);
    return more;
}

static void convert(struct capability *capability, const struct ghc_event *event)
{
    struct conversion *conversion = capability->conversion;
    switch (event->type) {
    case GHC_THREAD_CREATE:
        create_thread(capability, event);
        break;
    case GHC_THREAD_RUN:
        run_thread(capability, event);
        break;
    case GHC_THREAD_STOP:
        stop_thread(capability, event);
        break;
    case GHC_THREAD_MIGRATE:
    case GHC_THREAD_WAKE:
        GHC_EMIT(capability->thread, event->time_ns, TASK_WAKE, {ghc_field32(event, 0)},
                 {ghc_field16(event, 4)}, {event->type == GHC_THREAD_MIGRATE});
        break;
    case GHC_THREAD_LABEL:
        name_thread(capability, event, ghc_field_text(event, 4, conversion->text), 0);
        break;
    case GHC_SPARK_THREAD:
        name_thread(capability, event, "spark evaluator", EMBER_ROLE_SPARK_THREAD);
        break;
    case GHC_SPARK_STEAL:
        conversion->has_spark_counts = true;
        step_spark(capability, event, EMBER_STEP_STOLEN, ghc_field16(event, 0) + 1);
        break;
    case GHC_OLD_SPARK_RUN:
        step_spark(capability, event, EMBER_STEP_RUN, 0);
        break;
    case GHC_OLD_SPARK_STEAL:
        step_spark(capability, event, EMBER_STEP_STOLEN, ghc_field16(event, 4) + 1);
        break;
    case GHC_SPARK_COUNTERS:
        conversion->has_spark_counts = true;
        GHC_EMIT(capability->thread, event->time_ns, SPARK_TOTALS, {ghc_field64(event, 0)},
                 {ghc_field64(event, 8)}, {ghc_field64(event, 16)}, {ghc_field64(event, 24)},
                 {ghc_field64(event, 32)}, {ghc_field64(event, 40)}, {ghc_field64(event, 48)});
        break;
    case GHC_GC_REQUEST:
    case GHC_GC_REQUEST_PARALLEL:
        request_collection(capability, event);
        break;
    case GHC_GC_START:
        start_collection(capability, event);
        break;
    case GHC_GC_WORK:
        set_gc_waiting(capability, event->time_ns, false);
        break;
    case GHC_GC_IDLE:
        set_gc_waiting(capability, event->time_ns, !capability->gc_alone);
        break;
    case GHC_GC_DONE: /* what remains is the leader's alone */
        set_gc_waiting(capability, event->time_ns, capability->activity != ACTIVITY_LEADING);
        break;
    case GHC_GC_END:
        if (capability->activity >= ACTIVITY_STOPPING_WORLD)
            end_activity(capability, event->time_ns);
        break;
    case GHC_HEAP_ALLOCATED:
        GHC_EMIT(capability->thread, event->time_ns, HEAP_ALLOCATED, {ghc_field64(event, 4)});
        break;
    default:
        process_convert_shared(conversion, capability->thread, event);
        break;
    }
}

static enum capability_use use_of(const struct capability *capability)
{
    return capability->activity == ACTIVITY_IDLE             ? USE_IDLE
           : capability->activity >= ACTIVITY_STOPPING_WORLD ? USE_COLLECTOR
                                                             : USE_OTHER;
}

static void follow_os_threads(struct capability *capability, int64_t until_ns)
{
    if (capability->activity != ACTIVITY_IDLE &&
        !os_threads_are_due(capability->os_threads, until_ns))
        return;
    write_steps(capability);
    os_threads_follow(capability->os_threads, capability->thread, capability->now_ns, until_ns,
                      use_of(capability));
}

/* Converts a batch of events, and stops early at a START or STOP message. Returns false at the
 * capability's end. */
static bool advance(struct capability *capability, uint64_t *done_bytes)
{
    struct conversion *conversion = capability->conversion;
    if (capability->holding)
        spans_follow(conversion->spans, ghc_field_text(&capability->held, 0, conversion->text),
                     capability->running, capability->held.time_ns);
    capability->holding = false;

    const uint64_t end_count = conversion->event_count + EVENTS_PER_REPORT;
    while (conversion->event_count < end_count && !capability->holding) {
        struct ghc_event event;
        const enum cursor_step step = cursor_next(&capability->cursor, &event);
        const bool is_step = step == CURSOR_EVENT && is_plain_step(&event);
        if (!is_step || capability->activity == ACTIVITY_SCHEDULING)
            write_steps(capability);
        if (step == CURSOR_END)
            return false;
        if (step == CURSOR_GAP) {
            begin_gap(capability);
            continue;
        }
        if (capability->in_gap)
            end_gap(capability, event.time_ns);
        idle_if_silent(capability, event.time_ns);
        if (capability->os_threads != NULL)
            follow_os_threads(capability, event.time_ns);
        const uint64_t more = is_step ? gather_steps(capability, &event) : 0;
        if (!is_step)
            convert(capability, &event);
        capability->now_ns = MAX(capability->now_ns, event.time_ns);
        conversion->event_count += 1 + more;
        *done_bytes += (1 + more) * GHC_EVENT_HEAD_BYTES + event.size;
        if (event.type == GHC_USER_MESSAGE && is_span_message(&event)) {
            capability->held = event;
            capability->holding = true;
        }
    }
    write_steps(capability);
    return true;
}

/* What a capability did after its last event is known only if the log has its end. */
static void finish(struct capability *capability)
{
    const struct conversion *conversion = capability->conversion;
    if (!conversion->log->ended)
        begin_gap(capability);
    if (capability->in_gap)
        end_gap(capability, conversion->end_ns);
    else if (capability->has_gc_stats)
        end_collection(capability, capability->now_ns);
    else
        idle_if_silent(capability, conversion->end_ns);
    if (capability->os_threads != NULL)
        os_threads_finish(capability->os_threads, capability->thread,
                          conversion->log->ended ? capability->now_ns : conversion->end_ns,
                          use_of(capability));
}

static struct capability *capability_create(struct conversion *conversion, uint32_t number)
{
    struct capability *capability = g_malloc(sizeof *capability);
    memset(capability, 0, offsetof(struct capability, buffer));
    capability->conversion = conversion;
    capability->number = number;
    capability->os_threads = conversion->os_threads[number];
    capability->thread = builder_thread(conversion->builder, conversion->process, number);
    capability->cursor = cursor_start(conversion->log, conversion->log->capability_blocks[number],
                                      capability->buffer);
    capability->unlabelled_site = builder_site(conversion->builder, "unlabelled thread", "", 0);

    capability->now_ns = MAX(conversion->created_ns[number], conversion->log->origin_ns);
    struct cursor ahead = cursor_look_ahead(&capability->cursor, conversion->look_ahead_buffer);
    struct ghc_event first;
    if (cursor_next(&ahead, &first) == CURSOR_EVENT)
        capability->now_ns = MIN(capability->now_ns, first.time_ns);

    char name[32];
    g_snprintf(name, sizeof name, "capability %u", number);
    GHC_EMIT(capability->thread, capability->now_ns, THREAD_NAME, {.text = name});
    ghc_emit_bare(capability->thread, capability->now_ns, EMBER_EV_WORKER_BEGIN);
    return_to_scheduler(capability);
    return capability;
}

/* A log without the scheduler's events cannot tell running from idling. */
static bool has_thread_events(struct conversion *conversion, const GArray *blocks)
{
    struct cursor ahead = cursor_start(conversion->log, blocks, conversion->look_ahead_buffer);
    ahead.quiet = true;
    struct ghc_event event;
    enum cursor_step step;
    while ((step = cursor_next(&ahead, &event)) != CURSOR_END) {
        if (step == CURSOR_EVENT && event.type == GHC_THREAD_RUN)
            return true;
    }
    return false;
}

/* Orders capabilities by the time of the message that they hold. Those that hold none come
 * first, as their next message may be earlier than any. */
static int by_held_message(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct capability *a = left;
    const struct capability *b = right;
    const int64_t a_ns = a->holding ? a->held.time_ns : GHC_NEVER;
    const int64_t b_ns = b->holding ? b->held.time_ns : GHC_NEVER;
    return a_ns != b_ns ? (a_ns > b_ns) - (a_ns < b_ns) : (int)a->number - (int)b->number;
}

static bool is_in_log(const struct conversion *conversion, uint32_t number)
{
    return conversion->log->capability_blocks[number] != NULL ||
           conversion->created_ns[number] != GHC_NEVER;
}

/* A log that is cut off may have nothing of some capabilities. They are numbered from 0, and there
 * are at least as many as took part in a collection. */
static void add_missing(struct conversion *conversion, GPtrArray *capabilities)
{
    uint32_t count = MIN(conversion->most_gc_threads, GHC_MAX_CAPABILITIES);
    if (capabilities->len > 0)
        count = MAX(count,
                    ((struct capability *)capabilities->pdata[capabilities->len - 1])->number + 1);
    for (uint32_t number = 0; number < count; number++) {
        if (!is_in_log(conversion, number))
            g_ptr_array_add(capabilities, capability_create(conversion, number));
    }
    conversion->capability_count = capabilities->len;
}

bool capabilities_convert(struct conversion *conversion, const struct progress *progress,
                          GError **error)
{
    const struct eventlog *log = conversion->log;
    for (uint32_t number = 0; number < GHC_MAX_CAPABILITIES && !conversion->has_threads; number++)
        conversion->has_threads = has_thread_events(conversion, log->capability_blocks[number]);

    g_autoptr(GPtrArray) capabilities = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GSequence) queue = g_sequence_new(NULL);
    for (uint32_t number = 0; number < GHC_MAX_CAPABILITIES; number++) {
        if (!is_in_log(conversion, number))
            continue;
        struct capability *capability = capability_create(conversion, number);
        g_ptr_array_add(capabilities, capability);
        g_sequence_append(queue, capability);
    }
    conversion->capability_count = capabilities->len;

    uint64_t done_bytes = 0;
    uint64_t next_report = 0;
    while (!g_sequence_is_empty(queue) && !builder_failed(conversion->builder)) {
        GSequenceIter *first = g_sequence_get_begin_iter(queue);
        struct capability *capability = g_sequence_get(first);
        if (advance(capability, &done_bytes))
            g_sequence_sort_changed(first, by_held_message, NULL);
        else
            g_sequence_remove(first);
        conversion->end_ns = MAX(conversion->end_ns, capability->now_ns);

        if (conversion->event_count < next_report)
            continue;
        next_report = conversion->event_count + EVENTS_PER_REPORT;
        if (!progress_report(progress, GHC_STAGE, (double)done_bytes / (double)log->size_bytes,
                             error))
            return false;
    }
    if (conversion->outside != NULL)
        conversion->end_ns = MAX(conversion->end_ns, conversion->outside->end_ns);
    if (!log->ended)
        add_missing(conversion, capabilities);
    for (uint32_t i = 0; i < capabilities->len; i++)
        finish(g_ptr_array_index(capabilities, i));
    return true;
}
