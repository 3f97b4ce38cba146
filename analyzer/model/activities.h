/* The handlers of the events that open and close activities, or set a condition of the thread, and
 * so decide its state. Only interpreter.c includes this, so that its loop can inline them. */
#ifndef ANALYZER_MODEL_ACTIVITIES_H
#define ANALYZER_MODEL_ACTIVITIES_H

#include "model/tasks.h"

/* Call this after the top of the state stack has changed. */
static inline void look_at_top(struct thread_state *thread)
{
    static const uint8_t says[] = {[ACTIVITY_TASK] = STATE_RUNNING,
                                   [ACTIVITY_WAIT] = STATE_WAITING,
                                   [ACTIVITY_IDLE] = STATE_IDLE,
                                   [ACTIVITY_GC] = STATE_GC};
    const struct activity *top = thread_top(thread);
    thread->state = top != NULL ? thread->shown[says[top->kind]] : thread->bare;
    thread->task = top != NULL ? top->task : NULL;
}

/* Call this after anything else that bears on the state has changed. */
static void reconsider(struct thread_state *thread)
{
    const enum state overriding = thread->in_gap         ? STATE_UNKNOWN
                                  : thread->stalled      ? STATE_TRACING
                                  : thread->gc_depth > 0 ? STATE_GC
                                  : thread->preempted    ? STATE_PREEMPTED
                                                         : STATE_COUNT;
    for (uint32_t state = 0; state <= STATE_GC; state++)
        thread->shown[state] = overriding != STATE_COUNT                   ? overriding
                               : thread->asleep && state <= STATE_OVERHEAD ? STATE_WAITING
                                                                           : (enum state)state;
    /* A worker's time is overhead only if it is known that no task or idling was open. */
    const uint64_t omitted = thread->interpreter->metadata->processes[thread->process].omitted;
    const bool blind = thread->unsure || (omitted & (EMBER_CLASS_TASKS | EMBER_CLASS_IDLE)) != 0;
    thread->bare = thread->shown[thread->worker ? STATE_OVERHEAD : STATE_RUNNING];
    if (thread->bare == STATE_OVERHEAD && blind)
        thread->bare = STATE_UNKNOWN;
    look_at_top(thread);
}

/* Past the limit, the walk stops at the end of this run of events, which is at most a chunk. */
G_GNUC_NO_INLINE static void grow_stack(struct interpreter *interpreter,
                                        struct activity_stack *stack)
{
    array_reserve(stack, stack->count + 1);
    if (stack->count < THREAD_MAX_DEPTH)
        stack->capacity = MIN(stack->capacity, THREAD_MAX_DEPTH);
    else
        interpreter->too_deep = true;
}

/* Opens an activity, which the caller completes. */
HOT_INLINE struct activity *push(struct thread_state *thread, struct change *change,
                                 enum activity_kind kind, uint64_t id, uint64_t site,
                                 uint64_t variety)
{
    struct activity_stack *stack = &thread->stacks[activity_stack(kind)];
    if (G_UNLIKELY(stack->count == stack->capacity))
        grow_stack(thread->interpreter, stack);
    struct activity *activity = &stack->items[stack->count++];
    activity->kind = kind;
    activity->begin_ns = thread->now_ns;
    activity->waited_ns = 0;
    activity->id = id;
    activity->task = NULL;
    activity->site = (uint32_t)site;
    activity->variety = (uint32_t)MIN(variety, UINT32_MAX);
    change->activity = activity;
    return activity;
}

/* The `task_depth` of an activity that lies directly above the first `depth` of a stack. */
static inline uint32_t task_depth_above(const struct activity_stack *stack, size_t depth)
{
    return depth == 0 || stack->items[depth - 1].kind == ACTIVITY_TASK
               ? (uint32_t)depth
               : stack->items[depth - 1].task_depth;
}

/* Opens a wait, idling or a collection. */
HOT_INLINE struct activity *push_state(struct thread_state *thread, struct change *change,
                                       enum activity_kind kind, uint64_t id, uint64_t site,
                                       uint64_t variety)
{
    const struct activity_stack *stack = &thread->stacks[EMBER_NESTING_STATE];
    const uint32_t task_depth = task_depth_above(stack, stack->count);
    struct activity *activity = push(thread, change, kind, id, site, variety);
    activity->task_depth = task_depth;
    look_at_top(thread);
    return activity;
}

static inline bool counts_in_range(const struct range *range, const struct activity *activity)
{
    return activity->begin_ns <= range->last_ns &&
           (activity->begin_ns >= range->from_ns || activity->end_ns > range->from_ns);
}

G_GNUC_NO_INLINE static void count_span(const struct interpreter *interpreter,
                                        const struct activity *span)
{
    if (interpreter->tasks != NULL && counts_in_range(&interpreter->range, span))
        histogram_add(&model_site(interpreter->model, span->site)->spans,
                      range_overlap_ns(&interpreter->range, span->begin_ns, span->end_ns));
}

static inline void count_wait(const struct interpreter *interpreter, const struct activity *wait)
{
    if (interpreter->tasks == NULL || !counts_in_range(&interpreter->range, wait))
        return;
    const uint32_t reason = wait->variety < REASON_COUNT ? wait->variety : EMBER_REASON_OTHER;
    struct model_wait *sum = task_map_get(&interpreter->model->waits, reason, wait->site);
    *sum = (struct model_wait){reason, wait->site, sum->count + 1,
                               add_capped(sum->total_ns, (uint64_t)wait->waited_ns),
                               MAX(sum->max_ns, wait->waited_ns)};
}

/* Finishes an activity that has been taken off its stack. */
HOT_INLINE void conclude(struct thread_state *thread, struct activity *activity, size_t depth)
{
    const struct interpreter *interpreter = thread->interpreter;
    struct task *task = activity->task;
    activity->end_ns = thread->now_ns;
    if (task != NULL) {
        task->open_runs--;
        task->end_ns = MAX(task->end_ns, thread->now_ns);
        task->ran_in_range |= counts_in_range(&interpreter->range, activity);
    } else if (activity->kind == ACTIVITY_WAIT) {
        count_wait(interpreter, activity);
    } else if (activity->kind == ACTIVITY_SPAN) {
        count_span(interpreter, activity);
    }
    if (!interpreter->closings_observed)
        return;
    activity->depth = (uint32_t)depth;
    for (uint32_t i = 0; i < interpreter->observer_count; i++)
        if (interpreter->observers[i].closed != NULL)
            interpreter->observers[i].closed(interpreter->observers[i].user, thread, activity);
}

HOT_INLINE const struct activity *pop(struct thread_state *thread, enum ember_nesting which)
{
    struct activity_stack *stack = &thread->stacks[which];
    struct activity *activity = &stack->items[--stack->count];
    conclude(thread, activity, stack->count);
    return activity;
}

static void close_all(struct thread_state *thread, bool is_odd)
{
    for (uint32_t which = 0; which < EMBER_NESTING_COUNT; which++)
        while (thread->stacks[which].count > 0)
            if (pop(thread, which)->kind != ACTIVITY_IDLE && is_odd)
                thread_oddity(thread, ODDITY_LEFT_OPEN);
    thread->gc_depth = 0;
    thread->calm_until_ns = -1;
    thread->gc_waiting = false;
    look_at_top(thread);
}

/* Closes what an event ends when that is not on top, by the rules that the encoder follows too.
 * Returns the activity that it matched, or NULL. */
G_GNUC_NO_INLINE static const struct activity *close_buried(struct thread_state *thread,
                                                            const ember_event *event)
{
    struct activity_stack *stack = &thread->stacks[EMBER_NESTING_STATE];
    const uint32_t reach = (uint32_t)MIN(stack->count, EMBER_CLOSE_REACH);
    const size_t bottom = stack->count - reach;
    struct ember_open_event openings[EMBER_CLOSE_REACH];
    for (uint32_t i = 0; i < reach; i++)
        openings[i] = activity_as_event(&stack->items[bottom + i]);
    const struct ember_closed_events run = ember_events_closed_by(openings, reach, event);
    if (run.count == 0 && !thread->unsure)
        thread_oddity(thread, ODDITY_UNMATCHED_END);

    struct activity *closed = &thread->interpreter->loose;
    for (size_t at = bottom + run.first + run.count; at-- > bottom + run.first;) {
        *closed = stack->items[at];
        stack->count--;
        for (size_t i = at; i < stack->count; i++) {
            stack->items[i] = stack->items[i + 1];
            stack->items[i].task_depth = task_depth_above(stack, i);
        }
        conclude(thread, closed, at);
        if (at > bottom + run.first)
            thread_oddity(thread, ODDITY_LEFT_OPEN);
    }
    return run.count > 0 ? closed : NULL;
}

static inline bool top_is(const struct thread_state *thread, enum activity_kind kind)
{
    return thread_top(thread) != NULL && thread_top(thread)->kind == kind;
}

HOT_INLINE void close_state(struct thread_state *thread, struct change *change, bool top_matches)
{
    change->activity =
        top_matches ? pop(thread, EMBER_NESTING_STATE) : close_buried(thread, change->event);
    look_at_top(thread);
}

HOT_INLINE void on_wait_begin(struct thread_state *thread, struct change *change)
{
    struct interpreter *interpreter = thread->interpreter;
    const uint32_t stack = (uint32_t)FIELD(WAIT_BEGIN_STACK).u;
    uint64_t reason = FIELD(WAIT_BEGIN_REASON).u;
    if (reason == EMBER_REASON_CONDITION)
        reason = wait_reason_behind_condition(&interpreter->wait_reasons,
                                              interpreter->metadata->trace, stack);
    thread->waits_for_others |= reason == EMBER_REASON_JOIN || reason == EMBER_REASON_CONDITION;
    push_state(thread, change, ACTIVITY_WAIT, FIELD(WAIT_BEGIN_OBJECT).u, FIELD(WAIT_BEGIN_SITE).u,
               reason)
        ->stack = stack;
}

HOT_INLINE void on_wait_end(struct thread_state *thread, struct change *change)
{
    close_state(thread, change, top_is(thread, ACTIVITY_WAIT));
    if (change->activity == NULL)
        return;
    thread->last_wait = *change->activity;
    thread->after_wait = change->event + 1;
}

/* Idling does not nest in itself. With nothing under it, it shows that a gap hid nothing. */
static void on_idle_begin(struct thread_state *thread, struct change *change)
{
    if (top_is(thread, ACTIVITY_IDLE)) {
        thread_oddity(thread, ODDITY_REPEATED_BEGIN);
        return;
    }
    if (thread->unsure && !thread->in_gap && thread_top(thread) == NULL) {
        thread->unsure = false;
        reconsider(thread);
    }
    push_state(thread, change, ACTIVITY_IDLE, 0, 0, 0);
}

static void on_idle_end(struct thread_state *thread, struct change *change)
{
    close_state(thread, change, top_is(thread, ACTIVITY_IDLE));
}

static void on_gc_begin(struct thread_state *thread, struct change *change)
{
    if (top_is(thread, ACTIVITY_GC)) {
        thread_oddity(thread, ODDITY_REPEATED_BEGIN);
        return;
    }
    push_state(thread, change, ACTIVITY_GC, FIELD(GC_BEGIN_GENERATION).u, FIELD(GC_BEGIN_SITE).u,
               FIELD(GC_BEGIN_SCOPE).u);
    thread->gc_depth++;
    reconsider(thread);
}

static void on_gc_phase(struct thread_state *thread, struct change *change)
{
    thread->gc_waiting = FIELD(GC_PHASE_PHASE).u == EMBER_GC_PHASE_WAITING;
}

static void on_gc_end(struct thread_state *thread, struct change *change)
{
    close_state(thread, change, top_is(thread, ACTIVITY_GC));
    thread->gc_depth -= change->activity != NULL;
    thread->calm_until_ns = -1;
    thread->gc_waiting = false;
    reconsider(thread);
}

static void on_span_begin(struct thread_state *thread, struct change *change)
{
    push(thread, change, ACTIVITY_SPAN, 0, FIELD(SPAN_BEGIN_SITE).u, 0);
}

static void on_region_begin(struct thread_state *thread, struct change *change)
{
    push(thread, change, ACTIVITY_REGION, FIELD(REGION_BEGIN_REGION).u, FIELD(REGION_BEGIN_SITE).u,
         FIELD(REGION_BEGIN_KIND).u)
        ->team_size = (uint32_t)MIN(FIELD(REGION_BEGIN_THREADS).u, UINT32_MAX);
}

/* A span or a region may outlast any number of tasks, so one gap excuses every later stray end. */
static void on_span_or_region_end(struct thread_state *thread, struct change *change)
{
    const enum ember_nesting which =
        change->kind == CHANGE_SPAN_END ? EMBER_NESTING_SPAN : EMBER_NESTING_REGION;
    if (thread->stacks[which].count > 0)
        change->activity = pop(thread, which);
    else if (!thread->ever_unsure)
        thread_oddity(thread, ODDITY_UNMATCHED_END);
}

static void on_stretch(struct thread_state *thread, struct change *change)
{
    struct activity *stretch = &thread->interpreter->loose;
    *stretch = (struct activity){
        .kind = ACTIVITY_STRETCH,
        .begin_ns = thread->now_ns,
        .end_ns = add_capped(thread->now_ns, FIELD(STRETCH_DURATION_NS).u),
        .site = (uint32_t)FIELD(STRETCH_SITE).u,
        .variety = (uint32_t)MIN(FIELD(STRETCH_KIND).u, UINT32_MAX),
    };
    if (stretch->variety == EMBER_STRETCH_USER)
        count_span(thread->interpreter, stretch);
    change->activity = stretch;
}

static void on_thread_end(struct thread_state *thread, struct change *change G_GNUC_UNUSED)
{
    close_all(thread, true);
    thread->ended = true;
}

static void on_worker_begin_or_end(struct thread_state *thread, struct change *change)
{
    thread->worker = change->kind == CHANGE_WORKER_BEGIN;
    thread->was_worker |= thread->worker;
    reconsider(thread);
}

/* Nothing that was known of a thread before a gap still holds after it. */
static void on_loss_begin_or_end(struct thread_state *thread, struct change *change)
{
    const struct interpreter *interpreter = thread->interpreter;
    close_all(thread, false);
    thread->in_gap = change->kind == CHANGE_GAP_BEGIN;
    thread->unsure = thread->ever_unsure = true;
    thread->stalled = thread->preempted = thread->asleep = false;
    thread->cpu = -1;
    reconsider(thread);
    change->lost_events = thread->in_gap ? 0 : FIELD(LOSS_END_COUNT).u;
    if (thread->resuming)
        return;
    if (thread->now_ns >= interpreter->range.from_ns)
        thread->lost_events += change->lost_events;
    if (interpreter->tasks != NULL)
        tasks_lose_track(thread);
}

static void on_stall_begin_or_end(struct thread_state *thread, struct change *change)
{
    thread->stalled = change->event->type == EMBER_EV_STALL_BEGIN;
    reconsider(thread);
}

static void on_cpu_leave(struct thread_state *thread, struct change *change)
{
    thread->preempted = FIELD(CPU_LEAVE_PREEMPTED).u != 0;
    thread->asleep = !thread->preempted;
    thread->cpu = -1;
    reconsider(thread);
}

static void on_cpu_enter(struct thread_state *thread, struct change *change)
{
    thread->preempted = thread->asleep = false;
    thread->cpu = (int32_t)MIN(FIELD(CPU_ENTER_CPU).u, INT32_MAX) - 1;
    reconsider(thread);
}

static void on_cpu_share(struct thread_state *thread, struct change *change)
{
    thread->preempted_ppm = (uint32_t)MIN(FIELD(CPU_SHARE_PREEMPTED_PPM).u, MILLION);
    thread->asleep_ppm =
        (uint32_t)MIN(FIELD(CPU_SHARE_ASLEEP_PPM).u, MILLION - thread->preempted_ppm);
    reconsider(thread);
}

#endif
