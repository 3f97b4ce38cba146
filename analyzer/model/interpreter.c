/* The table that sends each event to its handler, and the loop that every event goes through. */
#include "model/slices.h"
#include "model/transitions.h"

enum { PREFETCH_BYTES = 512 };

enum {
    LASTS = 1,     /* it may be repeated in a chunk's context */
    STATELESS = 2, /* it is frequent and leaves the thread as it was, so it need not end a slice */
    ASIDE = 4,     /* it may stand between a wait and the edge that ended it */
};

/* An event without a row changes nothing here, and is handed on as CHANGE_OTHER. Those that
 * describe a process or a whole thread are read beforehand, by metadata.c. */
static const struct row {
    event_handler *handle;
    uint8_t kind; /* enum change_kind */
    uint8_t flags;
    uint8_t other_kind; /* what the handler may make it instead */
} rows[EMBER_EV_LIMIT] = {
    [EMBER_EV_TASK_SPAWN] = {on_task_spawn, CHANGE_SPAWN, STATELESS, 0},
    [EMBER_EV_TASK_RUN] = {on_task_run_or_claim, CHANGE_RUN, LASTS, 0},
    [EMBER_EV_TASK_CLAIM] = {on_task_run_or_claim, CHANGE_RUN, LASTS, 0},
    [EMBER_EV_TASK_SUSPEND] = {on_task_suspend, CHANGE_SUSPEND, 0, 0},
    [EMBER_EV_TASK_WAKE] = {on_task_wake, CHANGE_WAKE, 0, CHANGE_MOVE},
    [EMBER_EV_TASK_DONE] = {on_task_done, CHANGE_DONE, 0, 0},
    [EMBER_EV_TASK_DISCARD] = {on_task_discard, CHANGE_DISCARD, 0, 0},
    [EMBER_EV_TASK_NAME] = {on_task_name, CHANGE_RENAME, 0, 0},

    [EMBER_EV_WAIT_BEGIN] = {on_wait_begin, CHANGE_WAIT_BEGIN, LASTS, 0},
    [EMBER_EV_WAIT_END] = {on_wait_end, CHANGE_WAIT_END, 0, 0},
    [EMBER_EV_IDLE_BEGIN] = {on_idle_begin, CHANGE_IDLE_BEGIN, LASTS, 0},
    [EMBER_EV_IDLE_END] = {on_idle_end, CHANGE_IDLE_END, 0, 0},
    [EMBER_EV_GC_BEGIN] = {on_gc_begin, CHANGE_GC_BEGIN, LASTS, 0},
    [EMBER_EV_GC_PHASE] = {on_gc_phase, CHANGE_OTHER, LASTS, 0},
    [EMBER_EV_GC_END] = {on_gc_end, CHANGE_GC_END, 0, 0},
    [EMBER_EV_SPAN_BEGIN] = {on_span_begin, CHANGE_SPAN_BEGIN, LASTS, 0},
    [EMBER_EV_SPAN_END] = {on_span_or_region_end, CHANGE_SPAN_END, 0, 0},
    [EMBER_EV_REGION_BEGIN] = {on_region_begin, CHANGE_REGION_BEGIN, LASTS, 0},
    [EMBER_EV_REGION_END] = {on_span_or_region_end, CHANGE_REGION_END, 0, 0},
    [EMBER_EV_STRETCH] = {on_stretch, CHANGE_STRETCH, 0, 0},

    [EMBER_EV_TASK_JOIN] = {on_task_join, CHANGE_JOIN, STATELESS | ASIDE, 0},
    [EMBER_EV_AWAIT] = {on_await, CHANGE_AWAIT, STATELESS | ASIDE, 0},
    [EMBER_EV_TASK_SYNC] = {on_task_sync, CHANGE_SYNC, STATELESS | ASIDE, 0},
    [EMBER_EV_LOCK_HOLDER] = {on_lock_holder, CHANGE_LOCK_HOLDER, STATELESS | ASIDE, 0},
    [EMBER_EV_POST] = {on_post, CHANGE_POST, STATELESS, 0},
    [EMBER_EV_TASK_DEPEND] = {on_task_depend, CHANGE_DEPEND, STATELESS, 0},
    [EMBER_EV_TASK_ACCESS] = {on_task_access, CHANGE_ACCESS, STATELESS, 0},
    [EMBER_EV_LOOP_CHUNK] = {on_loop_chunk, CHANGE_LOOP_CHUNK, STATELESS, 0},

    [EMBER_EV_THREAD_NAME] = {on_thread_name, CHANGE_THREAD_NAME, 0, 0},
    [EMBER_EV_THREAD_END] = {on_thread_end, CHANGE_THREAD_END, 0, 0},
    [EMBER_EV_WORKER_BEGIN] = {on_worker_begin_or_end, CHANGE_WORKER_BEGIN, LASTS, 0},
    [EMBER_EV_WORKER_END] = {on_worker_begin_or_end, CHANGE_OTHER, LASTS, 0},
    [EMBER_EV_LOSS_BEGIN] = {on_loss_begin_or_end, CHANGE_GAP_BEGIN, LASTS, 0},
    [EMBER_EV_LOSS_END] = {on_loss_begin_or_end, CHANGE_GAP_END, LASTS, 0},
    [EMBER_EV_STALL_BEGIN] = {on_stall_begin_or_end, CHANGE_OTHER, LASTS | ASIDE, 0},
    [EMBER_EV_STALL_END] = {on_stall_begin_or_end, CHANGE_OTHER, LASTS | ASIDE, 0},
    [EMBER_EV_CPU_LEAVE] = {on_cpu_leave, CHANGE_CPU, LASTS | ASIDE, 0},
    [EMBER_EV_CPU_ENTER] = {on_cpu_enter, CHANGE_CPU, LASTS | ASIDE, 0},
    [EMBER_EV_CPU_SHARE] = {on_cpu_share, CHANGE_CPU_SHARE, LASTS | ASIDE, 0},
    [EMBER_EV_CPU_TOTALS] = {on_cpu_totals, CHANGE_CPU_TOTALS, ASIDE, 0},
    [EMBER_EV_THREAD_USAGE] = {on_thread_usage, CHANGE_USAGE, STATELESS | ASIDE, 0},
    [EMBER_EV_SAMPLE] = {on_sample, CHANGE_SAMPLE, STATELESS | ASIDE, 0},
    [EMBER_EV_WAIT_PEER] = {on_wait_peer, CHANGE_PEER, STATELESS | ASIDE, 0},

    [EMBER_EV_SPARK_STEP] = {on_spark_step, CHANGE_SPARK_STEP, 0, CHANGE_SPARK_START},
    [EMBER_EV_SPARK_TOTALS] = {on_spark_totals, CHANGE_SPARK_TOTALS, 0, 0},
    [EMBER_EV_GC_REQUEST] = {on_gc_request, CHANGE_GC_REQUEST, 0, 0},
    [EMBER_EV_GC_STATS] = {on_gc_stats, CHANGE_GC_STATS, 0, 0},
    [EMBER_EV_HEAP_INFO] = {on_heap_info, CHANGE_HEAP_INFO, 0, 0},
    [EMBER_EV_HEAP_ALLOCATED] = {on_heap_allocated, CHANGE_ALLOCATED, 0, 0},
    [EMBER_EV_HEAP_SIZE] = {on_heap_level, CHANGE_HEAP_SIZE, 0, 0},
    [EMBER_EV_HEAP_LIVE] = {on_heap_level, CHANGE_HEAP_LIVE, 0, 0},
    [EMBER_EV_COUNTER] = {on_counter, CHANGE_COUNTER, STATELESS, 0},
    [EMBER_EV_MARK] = {on_mark, CHANGE_MARK, 0, 0},
    [EMBER_EV_PHASE] = {on_phase, CHANGE_PHASE, 0, 0},
};

_Static_assert(CHANGE_KIND_COUNT <= 64, "a set of kinds has 64 bits");

static bool row_gives(const struct row *row, uint64_t kinds)
{
    return (kinds >> row->kind & 1) != 0 ||
           (row->other_kind != 0 && (kinds >> row->other_kind & 1) != 0);
}

bool change_among(const ember_type_set *types, uint64_t kinds)
{
    for (uint32_t type = 0; type < EMBER_EV_LIMIT; type++)
        if (row_gives(&rows[type], kinds) && ember_type_set_has(types, type))
            return true;
    return false;
}

uint64_t change_event_types(uint64_t kinds)
{
    uint64_t types = 0;
    for (uint32_t type = 0; type < EMBER_EV_LIMIT; type++)
        types |= row_gives(&rows[type], kinds) ? EMBER_TYPE_BIT(type) : 0;
    return types;
}

struct ember_open_event activity_as_event(const struct activity *activity)
{
    const ember_value id = {activity->id}, site = {activity->site}, variety = {activity->variety};
    const int64_t time_ns = activity->begin_ns;
    switch (activity->kind) {
    case ACTIVITY_TASK:
        return (struct ember_open_event){time_ns, {id}, EMBER_EV_TASK_RUN};
    case ACTIVITY_WAIT:
        return (struct ember_open_event){
            time_ns, {variety, id, site, {activity->stack}}, EMBER_EV_WAIT_BEGIN};
    case ACTIVITY_GC:
        return (struct ember_open_event){time_ns, {id, variety, site}, EMBER_EV_GC_BEGIN};
    case ACTIVITY_SPAN:
        return (struct ember_open_event){time_ns, {site}, EMBER_EV_SPAN_BEGIN};
    case ACTIVITY_REGION:
        return (struct ember_open_event){
            time_ns, {variety, id, site, {activity->team_size}}, EMBER_EV_REGION_BEGIN};
    default:
        return (struct ember_open_event){.time_ns = time_ns, .type = EMBER_EV_IDLE_BEGIN};
    }
}

void interpreter_init(struct interpreter *interpreter, struct model *model,
                      const struct observer *observers, uint32_t observer_count)
{
    g_assert(observer_count <= 32);
    *interpreter = (struct interpreter){
        .metadata = model->metadata,
        .range = model->range,
        .model = model,
        .steps_in_runs = true,
        .observers = observers,
        .observer_count = observer_count,
    };
    uint64_t wanted = 0;
    bool wants_every_slice = false;
    for (uint32_t i = 0; i < observer_count; i++) {
        const struct observer *observer = &observers[i];
        wanted |= observer->wants;
        for (uint32_t kind = 0; kind < CHANGE_KIND_COUNT; kind++)
            interpreter->observers_of[kind] |= (uint32_t)(observer->wants >> kind & 1) << i;
        interpreter->slices_observed |= observer->slice != NULL;
        interpreter->closings_observed |= observer->closed != NULL;
        interpreter->tasks_observed |= observer->retired != NULL;
        interpreter->drawn |= observer->drawn;
        interpreter->splits_at_every_stop |=
            observer->slice != NULL && !observer->sums_slices && observer->slice_with_stops == NULL;
        wants_every_slice |= observer->slice != NULL && !observer->drawn;
        if ((observer->wants & CHANGE_BIT(SPARK_STEP)) != 0 && observer->spark_steps == NULL)
            interpreter->steps_in_runs = false;
    }
    interpreter->steps_in_runs &= !wants_every_slice;
    /* To tell which wait an edge ended, the interpreter must see all that stands between them. */
    const uint8_t followed = (wanted & WAIT_ENDING_CHANGES) != 0 ? ASIDE : 0;
    for (uint32_t type = 0; type < EMBER_EV_LIMIT; type++) {
        const bool passes =
            !wants_every_slice && (rows[type].flags & (STATELESS | followed)) == STATELESS;
        const bool mentions = !interpreter->slices_observed && (rows[type].flags & STATELESS) != 0;
        interpreter->routes[type] = row_gives(&rows[type], wanted)
                                        ? (mentions ? ROUTE_MENTION : ROUTE_TELL)
                                    : passes ? ROUTE_PASS
                                             : ROUTE_APPLY;
    }
}

void thread_init(struct thread_state *thread, struct interpreter *interpreter, uint32_t index,
                 int64_t *state_ns)
{
    *thread = (struct thread_state){
        .index = index,
        .process = ember_trace_thread(interpreter->metadata->trace, index)->process,
        .interpreter = interpreter,
        .cpu = -1,
        .state_ns = state_ns,
        .calm_until_ns = -1,
    };
}

void thread_finish(struct thread_state *thread)
{
    for (uint32_t i = 0; i < EMBER_NESTING_COUNT; i++)
        free(thread->stacks[i].items);
}

HOT_INLINE void handle(struct thread_state *thread, struct change *change)
{
    const struct row *row = &rows[change->event->type];
    change->kind = row->kind;
    if (row->handle != NULL)
        row->handle(thread, change);
    if (change->event == thread->after_wait && (row->flags & ASIDE) != 0)
        thread->after_wait++;
}

HOT_INLINE void tell_observers(const struct thread_state *thread, const struct change *change)
{
    const struct interpreter *interpreter = thread->interpreter;
    for (uint32_t left = interpreter->observers_of[change->kind]; left != 0; left &= left - 1) {
        const struct observer *observer = &interpreter->observers[__builtin_ctz(left)];
        observer->change(observer->user, thread, change);
    }
}

/* Ends an event's handling. A task that it has finished is retired after the observers are told. */
HOT_INLINE void deliver(struct thread_state *thread, struct change *change, enum change_kind kind,
                        bool tell)
{
    change->kind = kind;
    if (tell)
        tell_observers(thread, change);
    if ((kind == CHANGE_SPAWN || kind == CHANGE_DONE || kind == CHANGE_DISCARD) &&
        change->transition.task != NULL)
        tasks_settle(thread->interpreter, (struct task *)change->transition.task);
}

HOT_INLINE void apply_spawn(struct thread_state *thread, const ember_event *event, bool tell)
{
    struct change change;
    change.event = event;
    change.activity = NULL;
    on_task_spawn(thread, &change);
    deliver(thread, &change, CHANGE_SPAWN, tell);
}

G_GNUC_NO_INLINE static void apply_by_table(struct thread_state *thread, const ember_event *event,
                                            bool tell)
{
    struct change change;
    change.event = event;
    change.activity = NULL;
    change.transition.task = NULL;
    handle(thread, &change);
    deliver(thread, &change, change.kind, tell);
}

/* The commonest events go to their handlers directly, which are then inlined. `tell` is a constant,
 * so that where it is false the compiler leaves out all that only describes the change. */
HOT_INLINE void apply(struct thread_state *thread, const ember_event *event, const bool tell)
{
    struct change change;
    change.event = event;
    switch (event->type) {
    case EMBER_EV_TASK_SPAWN:
        apply_spawn(thread, event, tell);
        break;
    case EMBER_EV_TASK_RUN:
    case EMBER_EV_TASK_CLAIM:
        on_task_run_or_claim(thread, &change);
        deliver(thread, &change, CHANGE_RUN, tell);
        break;
    case EMBER_EV_TASK_DONE:
        on_task_done(thread, &change);
        deliver(thread, &change, CHANGE_DONE, tell);
        break;
    case EMBER_EV_TASK_JOIN:
        on_task_join(thread, &change);
        thread->after_wait += event == thread->after_wait;
        deliver(thread, &change, CHANGE_JOIN, tell);
        break;
    case EMBER_EV_TASK_SUSPEND:
        on_task_suspend(thread, &change);
        deliver(thread, &change, CHANGE_SUSPEND, tell);
        break;
    case EMBER_EV_WAIT_BEGIN:
        on_wait_begin(thread, &change);
        deliver(thread, &change, CHANGE_WAIT_BEGIN, tell);
        break;
    case EMBER_EV_WAIT_END:
        on_wait_end(thread, &change);
        deliver(thread, &change, CHANGE_WAIT_END, tell);
        break;
    default:
        apply_by_table(thread, event, tell);
    }
}

/* After a gap, an end that has no begin tells what the thread was in until then. */
static void infer_state(struct thread_state *thread, enum change_kind kind)
{
    if (kind == CHANGE_DONE || kind == CHANGE_SUSPEND)
        thread->state = thread->shown[STATE_RUNNING];
    else if (kind == CHANGE_WAIT_END)
        thread->state = thread->shown[STATE_WAITING];
    else if (kind == CHANGE_IDLE_END)
        thread->state = thread->shown[STATE_IDLE];
    else if (kind == CHANGE_GC_END)
        thread->state = thread->shown[STATE_GC];
}

/* Passes the time up to an event when something is in the way: a world stop, an end of the range,
 * a gap, or a clock that steps back. False if the event lies past the range. */
G_GNUC_NO_INLINE static bool advance_slowly(struct thread_state *thread, const ember_event *event)
{
    struct model *model = thread->interpreter->model;
    if (event->time_ns < thread->now_ns && thread->now_ns >= model->range.from_ns) {
        thread_oddity(thread, ODDITY_TIME_STEP);
        model->largest_time_step_ns =
            MAX(model->largest_time_step_ns, thread->now_ns - event->time_ns);
    }
    if (thread->unsure && thread_top(thread) == NULL)
        infer_state(thread, rows[event->type].kind);
    const int64_t time_ns = MAX(event->time_ns, thread->now_ns);
    thread->past_range = time_ns > model->range.last_ns;
    slices_advance(thread, thread->past_range ? MAX(model->range.to_ns, thread->now_ns) : time_ns);
    if (thread->ended && !thread->past_range) {
        const enum ember_class event_class = ember_event_describe(event->type)->event_class;
        if (event_class != EMBER_CLASS_ALWAYS && !ember_event_is_from_outside(event->type))
            thread_oddity(thread, ODDITY_AFTER_END);
    }
    return !thread->past_range;
}

/* Takes up a chunk's context: the earlier events that still hold at its start. */
static void resume(struct thread_state *thread, const ember_batch *batch)
{
    const struct interpreter *interpreter = thread->interpreter;
    const ember_chunk_info *chunk = ember_trace_chunk(interpreter->metadata->trace, batch->chunk);
    const int64_t now_ns = thread->started ? thread->now_ns : chunk->begin_ns;
    thread->started = thread->resuming = true;
    thread->worker = thread->in_gap = false;
    thread->preempted_ppm = thread->asleep_ppm = 0;
    thread->unsure = thread->ever_unsure = chunk->partial_context;
    reconsider(thread);
    for (uint32_t i = 0; i < batch->context_count; i++) {
        const ember_event *event = &batch->context[i];
        const struct row *row = &rows[event->type];
        /* An activity keeps its own beginning, but a gap closes what is open at the present time.
         */
        thread->now_ns = row->handle == on_loss_begin_or_end ? now_ns : MIN(event->time_ns, now_ns);
        if ((row->flags & LASTS) != 0)
            apply_by_table(thread, event, false);
    }
    thread->now_ns = now_ns;
    thread->resuming = false;
    for (uint32_t i = 0; i < interpreter->observer_count; i++)
        if (interpreter->observers[i].resume != NULL)
            interpreter->observers[i].resume(interpreter->observers[i].user, thread);
}

static bool is_passing_step(const ember_event *event)
{
    return event->type == EMBER_EV_SPARK_STEP && spark_step_counter(event) != FATE_CONVERTED;
}

/* Counts and hands on the run of spark steps that starts with `first`, and returns its last. */
G_GNUC_NO_INLINE static const ember_event *
pass_steps(struct thread_state *thread, const ember_event *first, const ember_event *end)
{
    const struct interpreter *interpreter = thread->interpreter;
    const ember_event *next = first;
    do {
        if (spark_step_counter(next) < SPARK_COUNTERS)
            thread->totals.sparks.count[spark_step_counter(next)]++;
    } while (++next < end && is_passing_step(next) && next->time_ns >= next[-1].time_ns &&
             next->time_ns <= thread->calm_until_ns);
    thread->now_ns = next[-1].time_ns;
    for (uint32_t i = 0; i < interpreter->observer_count; i++)
        if (interpreter->observers[i].spark_steps != NULL)
            interpreter->observers[i].spark_steps(interpreter->observers[i].user, thread, first,
                                                  next);
    return next - 1;
}

/* Returns where it stopped, which is short of `end` only past the range. `observed` is whether
 * slices are observed, and is a constant, so that the loop is compiled once for each case. */
HOT_INLINE const ember_event *interpret_events(struct thread_state *thread,
                                               const ember_event *event, const ember_event *end,
                                               uint32_t *before_range, const bool observed)
{
    const struct interpreter *interpreter = thread->interpreter;
    int64_t from_ns = thread->now_ns;
    for (; event < end; event++) {
        const int64_t time_ns = event->time_ns;
        const enum route route = interpreter->routes[event->type];
        /* Another core decoded these. */
        __builtin_prefetch((const char *)event + PREFETCH_BYTES);
        __builtin_prefetch((const char *)event->field + PREFETCH_BYTES);
        if (G_LIKELY(time_ns >= thread->now_ns && time_ns <= thread->calm_until_ns)) {
            if (route == ROUTE_PASS) {
                thread->now_ns = time_ns;
                if (event->type == EMBER_EV_TASK_SPAWN)
                    apply_spawn(thread, event, false);
                continue;
            }
            if (is_passing_step(event) && interpreter->steps_in_runs) {
                event = pass_steps(thread, event, end);
                continue;
            }
            if (observed || route != ROUTE_MENTION) {
                slices_pass(thread, from_ns, time_ns, observed);
                from_ns = time_ns;
            }
            thread->now_ns = time_ns;
        } else {
            slices_pass(thread, from_ns, thread->now_ns, observed);
            if (!advance_slowly(thread, event))
                return event;
            *before_range += thread->now_ns < interpreter->range.from_ns;
            from_ns = thread->now_ns;
        }
        if (route >= ROUTE_TELL)
            apply(thread, event, true);
        else
            apply(thread, event, false);
    }
    slices_pass(thread, from_ns, thread->now_ns, observed);
    return event;
}

G_GNUC_NO_INLINE static void begin_chunk(struct thread_state *thread, const ember_batch *batch)
{
    /* A chunk that follows a gap may know more of what is open than the events that were read. */
    if (!thread->started || (thread->after_gap && !batch->is_gap))
        resume(thread, batch);
    thread->after_gap =
        batch->event_count > 0 && batch->events[batch->event_count - 1].type == EMBER_EV_LOSS_END;
    thread->after_wait =
        (uintptr_t)thread->after_wait == thread->chunk_end && thread->chunk_end != 0 ? batch->events
                                                                                     : NULL;
    thread->chunk_end = (uintptr_t)(batch->events + batch->event_count);
    thread->interpreter->model->skipped_events += batch->skipped_count;
}

bool thread_interpret(struct thread_state *thread, const struct walk_run *run, GError **error)
{
    const struct interpreter *interpreter = thread->interpreter;
    const ember_batch *batch = run->batch;
    if (thread->past_range)
        return true;
    if (run->first == 0)
        begin_chunk(thread, batch);

    const ember_event *const first = batch->events + run->first;
    const ember_event *const end = batch->events + run->end;
    uint32_t before_range = 0;
    const ember_event *stop = interpreter->slices_observed
                                  ? interpret_events(thread, first, end, &before_range, true)
                                  : interpret_events(thread, first, end, &before_range, false);
    if (!batch->is_gap)
        interpreter->model->events += (uint32_t)(stop - first) - before_range;
    return !interpreter->too_deep ||
           error_set(error, ERROR_FAILED, "events are nested deeper than the limit of %d",
                     THREAD_MAX_DEPTH);
}

void thread_close(struct thread_state *thread, int64_t end_ns)
{
    if (!thread->started)
        return;
    /* Nothing is left to tell what a thread was in after its gap. */
    if (thread->unsure && !thread->past_range && thread_top(thread) == NULL)
        thread->state = STATE_UNKNOWN;
    slices_advance(thread, MAX(end_ns, thread->now_ns));
    close_all(thread, false);
}
