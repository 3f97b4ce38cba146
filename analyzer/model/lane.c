/* What each event means to the thread that it happens on. */
#include "format/block.h"
#include "model/tasks.h"

/* In a frame of the state stack that is no task's: the depth just above the innermost task's. */
enum { FIELD_TASK_DEPTH = EMBER_FRAME_FIELDS - 1 };

enum { PREFETCH_BYTES = 512 };

/* Frequent events that leave a lane as it was. Of these, only a spawn means anything to the model.
 */
#define STATELESS_TYPES                                                                            \
    (EMBER_BIT(TASK_SPAWN) | EMBER_BIT(TASK_DEPEND) | EMBER_BIT(TASK_JOIN) |                       \
     EMBER_BIT(TASK_ACCESS) | EMBER_BIT(TASK_SYNC) | EMBER_BIT(POST) | EMBER_BIT(AWAIT) |          \
     EMBER_BIT(COUNTER) | EMBER_BIT(LOOP_CHUNK) | EMBER_BIT(LOCK_HOLDER))

void fold_init(struct fold *fold, const struct survey *survey, struct model *model,
               const struct observer *observers, uint32_t observer_count)
{
    *fold = (struct fold){
        .survey = survey,
        .range = model->range,
        .model = model,
        .passed_types = STATELESS_TYPES,
        .steps_in_runs = true,
        .observers = observers,
        .observer_count = observer_count,
    };
    for (uint32_t i = 0; i < observer_count; i++) {
        const uint64_t types = observers[i].event != NULL ? observers[i].types : 0;
        fold->observed_types |= types;
        for (uint64_t left = types; left != 0; left &= left - 1)
            fold->observers_of[__builtin_ctzll(left)] |= 1U << i;
        fold->slices_observed |= observers[i].slice != NULL;
        fold->frames_observed |= observers[i].frame != NULL;
        fold->tasks_observed |= observers[i].task != NULL;
        const bool wants_cuts = observers[i].slice != NULL && !observers[i].drawn;
        fold->drawn |= observers[i].drawn;
        fold->passed_types &= wants_cuts ? 0 : ~fold->observed_types;
        const bool wants_each_step =
            (observers[i].types & EMBER_BIT(SPARK_STEP)) != 0 && observers[i].steps == NULL;
        fold->steps_in_runs &= !wants_cuts && !wants_each_step;
    }
}

static uint32_t task_depth(const struct lane_stack *stack, uint32_t depth)
{
    if (depth == 0 || ember_frame_is_task(&stack->frames[depth - 1]))
        return depth;
    return (uint32_t)stack->frames[depth - 1].field[FIELD_TASK_DEPTH].u;
}

const struct ember_frame *lane_task(const struct lane *lane)
{
    const struct lane_stack *stack = &lane->stacks[EMBER_STACK_STATE];
    const uint32_t depth = task_depth(stack, stack->depth);
    return depth > 0 ? &stack->frames[depth - 1] : NULL;
}

/* After the top of the state stack has changed. */
static inline void look_at_top(struct lane *lane)
{
    static const uint8_t says[EMBER_EV_LIMIT] = {
        [EMBER_EV_TASK_RUN] = STATE_RUNNING,   [EMBER_EV_TASK_CLAIM] = STATE_RUNNING,
        [EMBER_EV_WAIT_BEGIN] = STATE_WAITING, [EMBER_EV_IDLE_BEGIN] = STATE_IDLE,
        [EMBER_EV_GC_BEGIN] = STATE_GC,
    };
    const struct ember_frame *top = lane_top(lane);
    lane->state = top != NULL ? lane->shown[says[top->type]] : lane->bare;
    lane->task = top != NULL ? top->user : NULL;
}

/* After anything else that bears on the state has changed. */
static void reconsider(const struct fold *fold, struct lane *lane)
{
    const enum state overriding = lane->in_loss        ? STATE_UNKNOWN
                                  : lane->stalled      ? STATE_TRACING
                                  : lane->gc_depth > 0 ? STATE_GC
                                  : lane->preempted    ? STATE_PREEMPTED
                                                       : STATE_COUNT;
    for (uint32_t state = 0; state <= STATE_GC; state++)
        lane->shown[state] = overriding != STATE_COUNT                 ? overriding
                             : lane->asleep && state <= STATE_OVERHEAD ? STATE_WAITING
                                                                       : (enum state)state;
    /* A worker's time is overhead only if it is known that no task or idling was open. */
    const bool blind = lane->unsure || (fold->survey->processes[lane->process].omitted &
                                        (EMBER_CLASS_TASKS | EMBER_CLASS_IDLE)) != 0;
    lane->bare = lane->shown[lane->worker ? STATE_OVERHEAD : STATE_RUNNING];
    if (lane->bare == STATE_OVERHEAD && blind)
        lane->bare = STATE_UNKNOWN;
    look_at_top(lane);
}

void lane_init(const struct fold *fold, struct lane *lane, uint32_t thread, int64_t *state_ns)
{
    *lane = (struct lane){
        .thread = thread,
        .process = ember_trace_thread(fold->survey->trace, thread)->process,
        .cpu = -1,
        .state_ns = state_ns,
        .calm_until_ns = -1,
    };
}

void lane_finish(struct lane *lane)
{
    for (uint32_t i = 0; i < EMBER_STACK_COUNT; i++) {
        g_free(lane->stacks[i].frames);
        lane->stacks[i] = (struct lane_stack){0};
    }
}

static void note_oddity(const struct fold *fold, const struct lane *lane, enum oddity oddity)
{
    fold_oddity(fold, oddity, lane->thread, lane->now_ns);
}

G_GNUC_NO_INLINE static void grow(struct fold *fold, struct lane_stack *stack)
{
    /* The walk stops at the end of this run, which is at most a chunk. */
    fold->too_deep |= stack->capacity >= LANE_MAX_DEPTH;
    stack->capacity +=
        stack->capacity >= LANE_MAX_DEPTH ? EMBER_MAX_CHUNK_EVENTS : MAX(stack->capacity, 2);
    stack->frames = g_renew(struct ember_frame, stack->frames, stack->capacity);
}

static inline struct ember_frame *push(struct fold *fold, struct lane *lane, enum ember_stack which,
                                       const ember_event *event, uint32_t field_count,
                                       int64_t time_ns)
{
    struct lane_stack *stack = &lane->stacks[which];
    if (stack->depth == stack->capacity)
        grow(fold, stack);
    struct ember_frame *frame = &stack->frames[stack->depth++];
    ember_frame_set(frame, event, field_count);
    frame->time_ns = time_ns;
    frame->user = NULL;
    return frame;
}

FOLD_INLINE void open_task(struct fold *fold, struct lane *lane, const ember_event *event,
                           int64_t time_ns)
{
    struct ember_frame *frame =
        push(fold, lane, EMBER_STACK_STATE, event, EMBER_FIELDS_TASK_RUN, time_ns);
    lane->state = lane->shown[STATE_RUNNING];
    frame->user = lane->task = fold->tasks != NULL ? tasks_run(fold, lane, event, time_ns) : NULL;
}

FOLD_INLINE void open_state(struct fold *fold, struct lane *lane, const ember_event *event,
                            uint32_t field_count, int64_t time_ns)
{
    const struct lane_stack *stack = &lane->stacks[EMBER_STACK_STATE];
    const uint32_t depth = task_depth(stack, stack->depth);
    push(fold, lane, EMBER_STACK_STATE, event, field_count, time_ns)->field[FIELD_TASK_DEPTH].u =
        depth;
    look_at_top(lane);
}

static inline bool counts_in_range(const struct fold *fold, int64_t from_ns, int64_t to_ns)
{
    return from_ns <= fold->range.last_ns &&
           (from_ns >= fold->range.from_ns || to_ns > fold->range.from_ns);
}

G_GNUC_NO_INLINE static void count_span(const struct fold *fold, uint64_t site, int64_t from_ns,
                                        int64_t to_ns)
{
    if (fold->tasks != NULL && counts_in_range(fold, from_ns, to_ns))
        histogram_add(&fold_site(fold, (uint32_t)site)->spans,
                      range_overlap_ns(&fold->range, from_ns, to_ns));
}

/* For a frame that has been taken off its stack. */
FOLD_INLINE void account(const struct fold *fold, struct lane *lane,
                         const struct ember_frame *frame, uint32_t depth)
{
    struct task *task = frame->user;
    if (task != NULL) {
        task->open_runs--;
        task->end_ns = MAX(task->end_ns, lane->now_ns);
        task->ran_in_range |= counts_in_range(fold, frame->time_ns, lane->now_ns);
    } else if (frame->type == EMBER_EV_SPAN_BEGIN) {
        count_span(fold, frame->field[EMBER_F_SPAN_BEGIN_SITE].u, frame->time_ns, lane->now_ns);
    }
    if (!fold->frames_observed)
        return;
    for (uint32_t i = 0; i < fold->observer_count; i++)
        if (fold->observers[i].frame != NULL)
            fold->observers[i].frame(fold->observers[i].user, lane, frame, depth);
}

FOLD_INLINE const struct ember_frame *pop(const struct fold *fold, struct lane *lane,
                                          enum ember_stack which)
{
    struct lane_stack *stack = &lane->stacks[which];
    const struct ember_frame *frame = &stack->frames[--stack->depth];
    account(fold, lane, frame, stack->depth);
    return frame;
}

static void close_all(const struct fold *fold, struct lane *lane, bool is_odd)
{
    for (uint32_t which = 0; which < EMBER_STACK_COUNT; which++)
        while (lane->stacks[which].depth > 0)
            if (pop(fold, lane, which)->type != EMBER_EV_IDLE_BEGIN && is_odd)
                note_oddity(fold, lane, ODDITY_LEFT_OPEN);
    lane->gc_depth = 0;
    lane->calm_until_ns = -1;
    lane->gc_waiting = false;
    look_at_top(lane);
}

static void note_unmatched(const struct fold *fold, const struct lane *lane)
{
    if (!lane->unsure)
        note_oddity(fold, lane, ODDITY_UNMATCHED_END);
}

G_GNUC_NO_INLINE static const struct ember_frame *close_buried(struct fold *fold, struct lane *lane,
                                                               const ember_event *event)
{
    struct lane_stack *stack = &lane->stacks[EMBER_STACK_STATE];
    const struct ember_frame_run run = ember_frames_closed_by(stack->frames, stack->depth, event);
    if (run.count == 0) {
        note_unmatched(fold, lane);
        if (event->type == EMBER_EV_TASK_DONE && fold->tasks != NULL)
            tasks_stray_done(fold, lane, event->field[EMBER_F_TASK_DONE_TASK].u);
        return NULL;
    }
    for (uint32_t at = run.first + run.count; at-- > run.first;) {
        fold->closed = stack->frames[at];
        for (uint32_t i = at; i + 1 < stack->depth; i++) {
            stack->frames[i] = stack->frames[i + 1];
            if (!ember_frame_is_task(&stack->frames[i]))
                stack->frames[i].field[FIELD_TASK_DEPTH].u = task_depth(stack, i);
        }
        stack->depth--;
        account(fold, lane, &fold->closed, at);
        if (at > run.first)
            note_oddity(fold, lane, ODDITY_LEFT_OPEN);
    }
    return &fold->closed;
}

FOLD_INLINE void close_state(struct fold *fold, struct lane *lane, const ember_event *event,
                             bool top_matches)
{
    lane->closed =
        top_matches ? pop(fold, lane, EMBER_STACK_STATE) : close_buried(fold, lane, event);
    look_at_top(lane);
}

static inline bool top_is(const struct lane *lane, uint32_t type)
{
    return lane_top(lane) != NULL && lane_top(lane)->type == type;
}

static void close_label(const struct fold *fold, struct lane *lane, enum ember_stack which)
{
    if (lane->stacks[which].depth > 0)
        lane->closed = pop(fold, lane, which);
    else if (!lane->ever_unsure)
        note_oddity(fold, lane, ODDITY_UNMATCHED_END);
}

static void open_unnested(struct fold *fold, struct lane *lane, const ember_event *event,
                          int64_t time_ns)
{
    if (top_is(lane, event->type)) {
        note_oddity(fold, lane, ODDITY_REPEATED_BEGIN);
        return;
    }
    const bool is_gc = event->type == EMBER_EV_GC_BEGIN;
    const bool settles = !is_gc && lane->unsure && !lane->in_loss && lane_top(lane) == NULL;
    open_state(fold, lane, event, is_gc ? EMBER_FIELDS_GC_BEGIN : 0, time_ns);
    lane->gc_depth += is_gc;
    lane->unsure &= !settles;
    if (is_gc || settles)
        reconsider(fold, lane);
}

static void take_loss(const struct fold *fold, struct lane *lane, bool begins)
{
    close_all(fold, lane, false);
    lane->in_loss = begins;
    lane->unsure = lane->ever_unsure = true;
    lane->stalled = lane->preempted = lane->asleep = false;
    lane->cpu = -1;
}

/* The events that set one of the lane's conditions. False for any other. */
static bool set_condition(const struct fold *fold, struct lane *lane, const ember_event *event)
{
    const ember_value *field = event->field;
    switch (event->type) {
    case EMBER_EV_WORKER_BEGIN:
    case EMBER_EV_WORKER_END:
        lane->worker = event->type == EMBER_EV_WORKER_BEGIN;
        lane->was_worker |= lane->worker;
        return true;
    case EMBER_EV_LOSS_BEGIN:
    case EMBER_EV_LOSS_END:
        take_loss(fold, lane, event->type == EMBER_EV_LOSS_BEGIN);
        return true;
    case EMBER_EV_STALL_BEGIN:
    case EMBER_EV_STALL_END:
        lane->stalled = event->type == EMBER_EV_STALL_BEGIN;
        return true;
    case EMBER_EV_CPU_LEAVE:
        lane->preempted = field[EMBER_F_CPU_LEAVE_PREEMPTED].u != 0;
        lane->asleep = !lane->preempted;
        lane->cpu = -1;
        return true;
    case EMBER_EV_CPU_ENTER:
        lane->preempted = lane->asleep = false;
        lane->cpu = (int32_t)MIN(field[EMBER_F_CPU_ENTER_CPU].u, INT32_MAX) - 1;
        return true;
    case EMBER_EV_CPU_SHARE:
        lane->preempted_ppm = (uint32_t)MIN(field[EMBER_F_CPU_SHARE_PREEMPTED_PPM].u, MILLION);
        lane->asleep_ppm =
            (uint32_t)MIN(field[EMBER_F_CPU_SHARE_ASLEEP_PPM].u, MILLION - lane->preempted_ppm);
        return true;
    case EMBER_EV_GC_PHASE:
        lane->gc_waiting = field[EMBER_F_GC_PHASE_PHASE].u == EMBER_GC_PHASE_WAITING;
        return false;
    default:
        return false;
    }
}

/* The events that a context can hold. */
static void apply_lasting(struct fold *fold, struct lane *lane, const ember_event *event,
                          int64_t time_ns)
{
    switch (event->type) {
    case EMBER_EV_TASK_RUN:
    case EMBER_EV_TASK_CLAIM:
        open_task(fold, lane, event, time_ns);
        break;
    case EMBER_EV_WAIT_BEGIN:
        open_state(fold, lane, event, EMBER_FIELDS_WAIT_BEGIN, time_ns);
        break;
    case EMBER_EV_IDLE_BEGIN:
    case EMBER_EV_GC_BEGIN:
        open_unnested(fold, lane, event, time_ns);
        break;
    case EMBER_EV_SPAN_BEGIN:
        push(fold, lane, EMBER_STACK_SPAN, event, EMBER_FIELDS_SPAN_BEGIN, time_ns);
        break;
    case EMBER_EV_REGION_BEGIN:
        push(fold, lane, EMBER_STACK_REGION, event, EMBER_FIELDS_REGION_BEGIN, time_ns);
        break;
    default:
        if (set_condition(fold, lane, event))
            reconsider(fold, lane);
    }
}

/* The events that only add to the model's totals. */
static void count_event(const struct fold *fold, const struct lane *lane, const ember_event *event)
{
    const ember_value *field = event->field;
    if (event->type == EMBER_EV_TASK_DISCARD && fold->tasks != NULL) {
        tasks_discard(fold, lane, event);
    } else if (event->type == EMBER_EV_TASK_NAME && fold->tasks != NULL) {
        tasks_name(fold, lane, event);
    } else if (event->type == EMBER_EV_LOSS_END && lane->now_ns >= fold->range.from_ns) {
        fold->model->threads[lane->thread].lost_events += field[EMBER_F_LOSS_END_COUNT].u;
        fold->model->lost_events += field[EMBER_F_LOSS_END_COUNT].u;
    } else if (event->type == EMBER_EV_STRETCH &&
               field[EMBER_F_STRETCH_KIND].u == EMBER_STRETCH_USER) {
        const uint64_t left_ns = (uint64_t)(INT64_MAX - lane->now_ns);
        count_span(fold, field[EMBER_F_STRETCH_SITE].u, lane->now_ns,
                   lane->now_ns + (int64_t)MIN(field[EMBER_F_STRETCH_DURATION_NS].u, left_ns));
    }
}

G_GNUC_NO_INLINE static void apply_rare(struct fold *fold, struct lane *lane,
                                        const ember_event *event)
{
    switch (event->type) {
    case EMBER_EV_IDLE_END:
        close_state(fold, lane, event, top_is(lane, EMBER_EV_IDLE_BEGIN));
        break;
    case EMBER_EV_GC_END:
        close_state(fold, lane, event, top_is(lane, EMBER_EV_GC_BEGIN));
        lane->gc_depth -= lane->closed != NULL;
        lane->calm_until_ns = -1;
        lane->gc_waiting = false;
        reconsider(fold, lane);
        break;
    case EMBER_EV_SPAN_END:
        close_label(fold, lane, EMBER_STACK_SPAN);
        break;
    case EMBER_EV_REGION_END:
        close_label(fold, lane, EMBER_STACK_REGION);
        break;
    case EMBER_EV_THREAD_END:
        close_all(fold, lane, true);
        lane->ended = true;
        break;
    default:
        apply_lasting(fold, lane, event, lane->now_ns);
        if (fold->model->threads != NULL)
            count_event(fold, lane, event);
    }
}

/* Returns the task that the event has stopped, if any. */
FOLD_INLINE struct task *apply(struct fold *fold, struct lane *lane, const ember_event *event)
{
    lane->closed = NULL;
    switch (event->type) {
    case EMBER_EV_TASK_SPAWN:
        if (fold->tasks != NULL)
            tasks_spawn(fold, lane, event);
        return NULL;
    case EMBER_EV_TASK_RUN:
    case EMBER_EV_TASK_CLAIM:
        open_task(fold, lane, event, lane->now_ns);
        return NULL;
    case EMBER_EV_TASK_SUSPEND:
    case EMBER_EV_TASK_DONE: {
        const struct ember_frame *top = lane_top(lane);
        close_state(fold, lane, event,
                    top != NULL && ember_frame_is_task(top) &&
                        top->field[0].u == event->field[0].u);
        struct task *task = lane->closed != NULL ? lane->closed->user : NULL;
        if (task != NULL)
            task->done |= event->type == EMBER_EV_TASK_DONE;
        return task;
    }
    case EMBER_EV_TASK_JOIN:
    case EMBER_EV_SPARK_STEP:
        return NULL;
    case EMBER_EV_WAIT_BEGIN:
        open_state(fold, lane, event, EMBER_FIELDS_WAIT_BEGIN, lane->now_ns);
        return NULL;
    case EMBER_EV_WAIT_END:
        close_state(fold, lane, event, top_is(lane, EMBER_EV_WAIT_BEGIN));
        return NULL;
    default:
        apply_rare(fold, lane, event);
        return NULL;
    }
}

/* After a loss, an end that has no begin tells what the thread was in until then. */
static void infer_state(struct lane *lane, uint32_t type)
{
    if (lane_top(lane) != NULL)
        return;
    if (type == EMBER_EV_TASK_DONE || type == EMBER_EV_TASK_SUSPEND)
        lane->state = lane->shown[STATE_RUNNING];
    else if (type == EMBER_EV_WAIT_END)
        lane->state = lane->shown[STATE_WAITING];
    else if (type == EMBER_EV_IDLE_END)
        lane->state = lane->shown[STATE_IDLE];
    else if (type == EMBER_EV_GC_END)
        lane->state = lane->shown[STATE_GC];
}

/* False if the event lies past the range. */
G_GNUC_NO_INLINE static bool advance_slowly(const struct fold *fold, struct lane *lane,
                                            const ember_event *event)
{
    if (event->time_ns < lane->now_ns && lane->now_ns >= fold->range.from_ns) {
        note_oddity(fold, lane, ODDITY_TIME_STEP);
        fold->model->largest_time_step_ns =
            MAX(fold->model->largest_time_step_ns, lane->now_ns - event->time_ns);
    }
    if (lane->unsure)
        infer_state(lane, event->type);
    const int64_t time_ns = MAX(event->time_ns, lane->now_ns);
    lane->past_range = time_ns > fold->range.last_ns;
    slices_advance(fold, lane, lane->past_range ? MAX(fold->range.to_ns, lane->now_ns) : time_ns);
    if (lane->ended && !lane->past_range) {
        const enum ember_class event_class = ember_event_describe(event->type)->event_class;
        if (event_class != EMBER_CLASS_ALWAYS && event_class != EMBER_CLASS_SCHED)
            note_oddity(fold, lane, ODDITY_AFTER_END);
    }
    return !lane->past_range;
}

static void resume(struct fold *fold, struct lane *lane, const ember_batch *batch)
{
    const ember_chunk_info *chunk = ember_trace_chunk(fold->survey->trace, batch->chunk);
    if (!lane->started)
        lane->now_ns = chunk->begin_ns;
    lane->started = true;
    lane->worker = lane->in_loss = false;
    lane->preempted_ppm = lane->asleep_ppm = 0;
    lane->unsure = lane->ever_unsure = chunk->partial_context;
    reconsider(fold, lane);
    for (uint32_t i = 0; i < batch->context_count; i++)
        apply_lasting(fold, lane, &batch->context[i], MIN(batch->context[i].time_ns, lane->now_ns));
    for (uint32_t i = 0; i < fold->observer_count; i++)
        if (fold->observers[i].resume != NULL)
            fold->observers[i].resume(fold->observers[i].user, lane);
}

static void tell_observers(const struct fold *fold, const struct lane *lane,
                           const ember_event *event)
{
    for (uint32_t left = fold->observers_of[event->type]; left != 0; left &= left - 1) {
        const struct observer *observer = &fold->observers[__builtin_ctz(left)];
        observer->event(observer->user, lane, event);
    }
}

static bool is_passing_step(const ember_event *event)
{
    return event->type == EMBER_EV_SPARK_STEP &&
           event->field[EMBER_F_SPARK_STEP_STEP].u != EMBER_STEP_RUN &&
           event->field[EMBER_F_SPARK_STEP_STEP].u != EMBER_STEP_STOLEN;
}

/* Hands on the run of steps that starts with `first`, and returns its last. */
G_GNUC_NO_INLINE static const ember_event *pass_steps(const struct fold *fold, struct lane *lane,
                                                      const ember_event *first,
                                                      const ember_event *end)
{
    const ember_event *next = first + 1;
    while (next < end && is_passing_step(next) && next->time_ns >= next[-1].time_ns &&
           next->time_ns <= lane->calm_until_ns)
        next++;
    lane->now_ns = next[-1].time_ns;
    for (uint32_t i = 0; i < fold->observer_count; i++)
        if (fold->observers[i].steps != NULL)
            fold->observers[i].steps(fold->observers[i].user, lane, first, next);
    return next - 1;
}

/* Returns where it stopped, which is short of `end` only past the range. `watched` is whether
 * slices are observed, and is a constant, so that the loop is compiled once for each case. */
FOLD_INLINE const ember_event *fold_events(struct fold *fold, struct lane *lane,
                                           const ember_event *event, const ember_event *end,
                                           uint32_t *before_range, const bool watched)
{
    const uint64_t observed = fold->observed_types, passed = fold->passed_types;
    int64_t from_ns = lane->now_ns;
    for (; event < end; event++) {
        const int64_t time_ns = event->time_ns;
        const uint32_t type = event->type;
        /* Another core decoded these. */
        __builtin_prefetch((const char *)event + PREFETCH_BYTES);
        __builtin_prefetch((const char *)event->field + PREFETCH_BYTES);
        if (G_LIKELY(time_ns >= lane->now_ns && time_ns <= lane->calm_until_ns)) {
            if ((passed >> type & 1) != 0) {
                lane->now_ns = time_ns;
                if (type == EMBER_EV_TASK_SPAWN && fold->tasks != NULL)
                    tasks_spawn(fold, lane, event);
                continue;
            }
            if (is_passing_step(event) && fold->steps_in_runs) {
                event = pass_steps(fold, lane, event, end);
                continue;
            }
            slice_put_shared(fold, lane, from_ns, time_ns, watched);
            lane->now_ns = time_ns;
        } else {
            slice_put_shared(fold, lane, from_ns, lane->now_ns, watched);
            if (!advance_slowly(fold, lane, event))
                return event;
            *before_range += lane->now_ns < fold->range.from_ns;
        }
        from_ns = lane->now_ns;
        struct task *stopped = apply(fold, lane, event);
        if ((observed >> type & 1) != 0)
            tell_observers(fold, lane, event);
        if (stopped != NULL)
            tasks_settle(fold, stopped);
    }
    slice_put_shared(fold, lane, from_ns, lane->now_ns, watched);
    return event;
}

bool lane_fold(struct fold *fold, struct lane *lane, const struct walk_run *run, GError **error)
{
    const ember_batch *batch = run->batch;
    if (lane->past_range)
        return true;
    if (run->first == 0) {
        /* A chunk that follows a gap may know more of what is open than the events that were read.
         */
        if (!lane->started || (lane->in_gap && !batch->is_gap))
            resume(fold, lane, batch);
        lane->in_gap = batch->event_count > 0 &&
                       batch->events[batch->event_count - 1].type == EMBER_EV_LOSS_END;
        fold->model->skipped_events += batch->skipped_count;
    }

    const ember_event *const first = batch->events + run->first, *const end =
                                                                     batch->events + run->end;
    uint32_t before_range = 0;
    const ember_event *stop = fold->slices_observed
                                  ? fold_events(fold, lane, first, end, &before_range, true)
                                  : fold_events(fold, lane, first, end, &before_range, false);
    if (!batch->is_gap)
        fold->model->events += (uint32_t)(stop - first) - before_range;
    return !fold->too_deep ||
           error_set(error, ERROR_FAILED, "events are nested deeper than the limit of %d",
                     LANE_MAX_DEPTH);
}

_Static_assert(EMBER_EV_LIMIT <= 64, "lane_fold() shifts by the type");

void lane_close(struct fold *fold, struct lane *lane, int64_t end_ns)
{
    if (!lane->started)
        return;
    /* Nothing is left to tell what a thread was in after its loss. */
    if (lane->unsure && !lane->past_range && lane_top(lane) == NULL)
        lane->state = STATE_UNKNOWN;
    slices_advance(fold, lane, MAX(end_ns, lane->now_ns));
    lane->closed = NULL;
    close_all(fold, lane, false);
}
