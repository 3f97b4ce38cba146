/* What each event means to the thread that it happens on. */
#include "format/block.h"
#include "model/tasks.h"

/* In a frame of the state stack that is no task's: the depth just above the innermost task's. */
enum { FIELD_TASK_DEPTH = EMBER_FRAME_FIELDS - 1 };

enum { PREFETCH_BYTES = 512 };

/* Frequent events that leave a thread as it was. Of these, only a spawn means anything to the
 * model.
 */
#define STATELESS_TYPES                                                                            \
    (EMBER_BIT(TASK_SPAWN) | EMBER_BIT(TASK_DEPEND) | EMBER_BIT(TASK_JOIN) |                       \
     EMBER_BIT(TASK_ACCESS) | EMBER_BIT(TASK_SYNC) | EMBER_BIT(POST) | EMBER_BIT(AWAIT) |          \
     EMBER_BIT(COUNTER) | EMBER_BIT(LOOP_CHUNK) | EMBER_BIT(LOCK_HOLDER))

void interpreter_init(struct interpreter *interpreter, const struct trace_metadata *metadata,
                      struct model *model, const struct observer *observers,
                      uint32_t observer_count)
{
    *interpreter = (struct interpreter){
        .metadata = metadata,
        .range = model->range,
        .model = model,
        .passed_types = STATELESS_TYPES,
        .steps_in_runs = true,
        .observers = observers,
        .observer_count = observer_count,
    };
    for (uint32_t i = 0; i < observer_count; i++) {
        const uint64_t types = observers[i].event != NULL ? observers[i].types : 0;
        interpreter->observed_types |= types;
        for (uint64_t left = types; left != 0; left &= left - 1)
            interpreter->observers_of[__builtin_ctzll(left)] |= 1U << i;
        interpreter->slices_observed |= observers[i].slice != NULL;
        interpreter->frames_observed |= observers[i].frame != NULL;
        interpreter->tasks_observed |= observers[i].task != NULL;
        const bool wants_cuts = observers[i].slice != NULL && !observers[i].drawn;
        interpreter->drawn |= observers[i].drawn;
        interpreter->passed_types &= wants_cuts ? 0 : ~interpreter->observed_types;
        const bool wants_each_step =
            (observers[i].types & EMBER_BIT(SPARK_STEP)) != 0 && observers[i].steps == NULL;
        interpreter->steps_in_runs &= !wants_cuts && !wants_each_step;
    }
}

static uint32_t task_depth(const struct frame_stack *stack, uint32_t depth)
{
    if (depth == 0 || ember_frame_is_task(&stack->frames[depth - 1]))
        return depth;
    return (uint32_t)stack->frames[depth - 1].field[FIELD_TASK_DEPTH].u;
}

const struct ember_frame *thread_task(const struct thread_state *thread)
{
    const struct frame_stack *stack = &thread->stacks[EMBER_STACK_STATE];
    const uint32_t depth = task_depth(stack, stack->depth);
    return depth > 0 ? &stack->frames[depth - 1] : NULL;
}

/* After the top of the state stack has changed. */
static inline void look_at_top(struct thread_state *thread)
{
    static const uint8_t says[EMBER_EV_LIMIT] = {
        [EMBER_EV_TASK_RUN] = STATE_RUNNING,   [EMBER_EV_TASK_CLAIM] = STATE_RUNNING,
        [EMBER_EV_WAIT_BEGIN] = STATE_WAITING, [EMBER_EV_IDLE_BEGIN] = STATE_IDLE,
        [EMBER_EV_GC_BEGIN] = STATE_GC,
    };
    const struct ember_frame *top = thread_top(thread);
    thread->state = top != NULL ? thread->shown[says[top->type]] : thread->bare;
    thread->task = top != NULL ? top->user : NULL;
}

/* After anything else that bears on the state has changed. */
static void reconsider(const struct interpreter *interpreter, struct thread_state *thread)
{
    const enum state overriding = thread->in_loss        ? STATE_UNKNOWN
                                  : thread->stalled      ? STATE_TRACING
                                  : thread->gc_depth > 0 ? STATE_GC
                                  : thread->preempted    ? STATE_PREEMPTED
                                                         : STATE_COUNT;
    for (uint32_t state = 0; state <= STATE_GC; state++)
        thread->shown[state] = overriding != STATE_COUNT                   ? overriding
                               : thread->asleep && state <= STATE_OVERHEAD ? STATE_WAITING
                                                                           : (enum state)state;
    /* A worker's time is overhead only if it is known that no task or idling was open. */
    const bool blind =
        thread->unsure || (interpreter->metadata->processes[thread->process].omitted &
                           (EMBER_CLASS_TASKS | EMBER_CLASS_IDLE)) != 0;
    thread->bare = thread->shown[thread->worker ? STATE_OVERHEAD : STATE_RUNNING];
    if (thread->bare == STATE_OVERHEAD && blind)
        thread->bare = STATE_UNKNOWN;
    look_at_top(thread);
}

void thread_init(const struct interpreter *interpreter, struct thread_state *thread, uint32_t index,
                 int64_t *state_ns)
{
    *thread = (struct thread_state){
        .index = index,
        .process = ember_trace_thread(interpreter->metadata->trace, index)->process,
        .cpu = -1,
        .state_ns = state_ns,
        .calm_until_ns = -1,
    };
}

void thread_finish(struct thread_state *thread)
{
    for (uint32_t i = 0; i < EMBER_STACK_COUNT; i++) {
        g_free(thread->stacks[i].frames);
        thread->stacks[i] = (struct frame_stack){0};
    }
}

static void note_oddity(const struct interpreter *interpreter, const struct thread_state *thread,
                        enum oddity oddity)
{
    interpreter_oddity(interpreter, oddity, thread->index, thread->now_ns);
}

G_GNUC_NO_INLINE static void grow(struct interpreter *interpreter, struct frame_stack *stack)
{
    /* The walk stops at the end of this run, which is at most a chunk. */
    interpreter->too_deep |= stack->capacity >= THREAD_MAX_DEPTH;
    stack->capacity +=
        stack->capacity >= THREAD_MAX_DEPTH ? EMBER_MAX_CHUNK_EVENTS : MAX(stack->capacity, 2);
    stack->frames = g_renew(struct ember_frame, stack->frames, stack->capacity);
}

static inline struct ember_frame *push(struct interpreter *interpreter, struct thread_state *thread,
                                       enum ember_stack which, const ember_event *event,
                                       uint32_t field_count, int64_t time_ns)
{
    struct frame_stack *stack = &thread->stacks[which];
    if (stack->depth == stack->capacity)
        grow(interpreter, stack);
    struct ember_frame *frame = &stack->frames[stack->depth++];
    ember_frame_set(frame, event, field_count);
    frame->time_ns = time_ns;
    frame->user = NULL;
    return frame;
}

HOT_INLINE void open_task(struct interpreter *interpreter, struct thread_state *thread,
                          const ember_event *event, int64_t time_ns)
{
    struct ember_frame *frame =
        push(interpreter, thread, EMBER_STACK_STATE, event, EMBER_FIELDS_TASK_RUN, time_ns);
    thread->state = thread->shown[STATE_RUNNING];
    frame->user = thread->task =
        interpreter->tasks != NULL ? tasks_run(interpreter, thread, event, time_ns) : NULL;
}

HOT_INLINE void open_state(struct interpreter *interpreter, struct thread_state *thread,
                           const ember_event *event, uint32_t field_count, int64_t time_ns)
{
    const struct frame_stack *stack = &thread->stacks[EMBER_STACK_STATE];
    const uint32_t depth = task_depth(stack, stack->depth);
    push(interpreter, thread, EMBER_STACK_STATE, event, field_count, time_ns)
        ->field[FIELD_TASK_DEPTH]
        .u = depth;
    look_at_top(thread);
}

static inline bool counts_in_range(const struct interpreter *interpreter, int64_t from_ns,
                                   int64_t to_ns)
{
    return from_ns <= interpreter->range.last_ns &&
           (from_ns >= interpreter->range.from_ns || to_ns > interpreter->range.from_ns);
}

G_GNUC_NO_INLINE static void count_span(const struct interpreter *interpreter, uint64_t site,
                                        int64_t from_ns, int64_t to_ns)
{
    if (interpreter->tasks != NULL && counts_in_range(interpreter, from_ns, to_ns))
        histogram_add(&interpreter_site(interpreter, (uint32_t)site)->spans,
                      range_overlap_ns(&interpreter->range, from_ns, to_ns));
}

/* For a frame that has been taken off its stack. */
HOT_INLINE void account(const struct interpreter *interpreter, struct thread_state *thread,
                        const struct ember_frame *frame, uint32_t depth)
{
    struct task *task = frame->user;
    if (task != NULL) {
        task->open_runs--;
        task->end_ns = MAX(task->end_ns, thread->now_ns);
        task->ran_in_range |= counts_in_range(interpreter, frame->time_ns, thread->now_ns);
    } else if (frame->type == EMBER_EV_SPAN_BEGIN) {
        count_span(interpreter, frame->field[EMBER_F_SPAN_BEGIN_SITE].u, frame->time_ns,
                   thread->now_ns);
    }
    if (!interpreter->frames_observed)
        return;
    for (uint32_t i = 0; i < interpreter->observer_count; i++)
        if (interpreter->observers[i].frame != NULL)
            interpreter->observers[i].frame(interpreter->observers[i].user, thread, frame, depth);
}

HOT_INLINE const struct ember_frame *pop(const struct interpreter *interpreter,
                                         struct thread_state *thread, enum ember_stack which)
{
    struct frame_stack *stack = &thread->stacks[which];
    const struct ember_frame *frame = &stack->frames[--stack->depth];
    account(interpreter, thread, frame, stack->depth);
    return frame;
}

static void close_all(const struct interpreter *interpreter, struct thread_state *thread,
                      bool is_odd)
{
    for (uint32_t which = 0; which < EMBER_STACK_COUNT; which++)
        while (thread->stacks[which].depth > 0)
            if (pop(interpreter, thread, which)->type != EMBER_EV_IDLE_BEGIN && is_odd)
                note_oddity(interpreter, thread, ODDITY_LEFT_OPEN);
    thread->gc_depth = 0;
    thread->calm_until_ns = -1;
    thread->gc_waiting = false;
    look_at_top(thread);
}

static void note_unmatched(const struct interpreter *interpreter, const struct thread_state *thread)
{
    if (!thread->unsure)
        note_oddity(interpreter, thread, ODDITY_UNMATCHED_END);
}

G_GNUC_NO_INLINE static const struct ember_frame *
close_buried(struct interpreter *interpreter, struct thread_state *thread, const ember_event *event)
{
    struct frame_stack *stack = &thread->stacks[EMBER_STACK_STATE];
    const struct ember_frame_run run = ember_frames_closed_by(stack->frames, stack->depth, event);
    if (run.count == 0) {
        note_unmatched(interpreter, thread);
        if (event->type == EMBER_EV_TASK_DONE && interpreter->tasks != NULL)
            tasks_stray_done(interpreter, thread, event->field[EMBER_F_TASK_DONE_TASK].u);
        return NULL;
    }
    for (uint32_t at = run.first + run.count; at-- > run.first;) {
        interpreter->closed = stack->frames[at];
        for (uint32_t i = at; i + 1 < stack->depth; i++) {
            stack->frames[i] = stack->frames[i + 1];
            if (!ember_frame_is_task(&stack->frames[i]))
                stack->frames[i].field[FIELD_TASK_DEPTH].u = task_depth(stack, i);
        }
        stack->depth--;
        account(interpreter, thread, &interpreter->closed, at);
        if (at > run.first)
            note_oddity(interpreter, thread, ODDITY_LEFT_OPEN);
    }
    return &interpreter->closed;
}

HOT_INLINE void close_state(struct interpreter *interpreter, struct thread_state *thread,
                            const ember_event *event, bool top_matches)
{
    thread->closed = top_matches ? pop(interpreter, thread, EMBER_STACK_STATE)
                                 : close_buried(interpreter, thread, event);
    look_at_top(thread);
}

static inline bool top_is(const struct thread_state *thread, uint32_t type)
{
    return thread_top(thread) != NULL && thread_top(thread)->type == type;
}

static void close_label(const struct interpreter *interpreter, struct thread_state *thread,
                        enum ember_stack which)
{
    if (thread->stacks[which].depth > 0)
        thread->closed = pop(interpreter, thread, which);
    else if (!thread->ever_unsure)
        note_oddity(interpreter, thread, ODDITY_UNMATCHED_END);
}

static void open_unnested(struct interpreter *interpreter, struct thread_state *thread,
                          const ember_event *event, int64_t time_ns)
{
    if (top_is(thread, event->type)) {
        note_oddity(interpreter, thread, ODDITY_REPEATED_BEGIN);
        return;
    }
    const bool is_gc = event->type == EMBER_EV_GC_BEGIN;
    const bool settles = !is_gc && thread->unsure && !thread->in_loss && thread_top(thread) == NULL;
    open_state(interpreter, thread, event, is_gc ? EMBER_FIELDS_GC_BEGIN : 0, time_ns);
    thread->gc_depth += is_gc;
    thread->unsure &= !settles;
    if (is_gc || settles)
        reconsider(interpreter, thread);
}

static void take_loss(const struct interpreter *interpreter, struct thread_state *thread,
                      bool begins)
{
    close_all(interpreter, thread, false);
    thread->in_loss = begins;
    thread->unsure = thread->ever_unsure = true;
    thread->stalled = thread->preempted = thread->asleep = false;
    thread->cpu = -1;
}

/* The events that set one of the thread's conditions. False for any other. */
static bool set_condition(const struct interpreter *interpreter, struct thread_state *thread,
                          const ember_event *event)
{
    const ember_value *field = event->field;
    switch (event->type) {
    case EMBER_EV_WORKER_BEGIN:
    case EMBER_EV_WORKER_END:
        thread->worker = event->type == EMBER_EV_WORKER_BEGIN;
        thread->was_worker |= thread->worker;
        return true;
    case EMBER_EV_LOSS_BEGIN:
    case EMBER_EV_LOSS_END:
        take_loss(interpreter, thread, event->type == EMBER_EV_LOSS_BEGIN);
        return true;
    case EMBER_EV_STALL_BEGIN:
    case EMBER_EV_STALL_END:
        thread->stalled = event->type == EMBER_EV_STALL_BEGIN;
        return true;
    case EMBER_EV_CPU_LEAVE:
        thread->preempted = field[EMBER_F_CPU_LEAVE_PREEMPTED].u != 0;
        thread->asleep = !thread->preempted;
        thread->cpu = -1;
        return true;
    case EMBER_EV_CPU_ENTER:
        thread->preempted = thread->asleep = false;
        thread->cpu = (int32_t)MIN(field[EMBER_F_CPU_ENTER_CPU].u, INT32_MAX) - 1;
        return true;
    case EMBER_EV_CPU_SHARE:
        thread->preempted_ppm = (uint32_t)MIN(field[EMBER_F_CPU_SHARE_PREEMPTED_PPM].u, MILLION);
        thread->asleep_ppm =
            (uint32_t)MIN(field[EMBER_F_CPU_SHARE_ASLEEP_PPM].u, MILLION - thread->preempted_ppm);
        return true;
    case EMBER_EV_GC_PHASE:
        thread->gc_waiting = field[EMBER_F_GC_PHASE_PHASE].u == EMBER_GC_PHASE_WAITING;
        return false;
    default:
        return false;
    }
}

/* The events that a context can hold. */
static void apply_lasting(struct interpreter *interpreter, struct thread_state *thread,
                          const ember_event *event, int64_t time_ns)
{
    switch (event->type) {
    case EMBER_EV_TASK_RUN:
    case EMBER_EV_TASK_CLAIM:
        open_task(interpreter, thread, event, time_ns);
        break;
    case EMBER_EV_WAIT_BEGIN:
        open_state(interpreter, thread, event, EMBER_FIELDS_WAIT_BEGIN, time_ns);
        break;
    case EMBER_EV_IDLE_BEGIN:
    case EMBER_EV_GC_BEGIN:
        open_unnested(interpreter, thread, event, time_ns);
        break;
    case EMBER_EV_SPAN_BEGIN:
        push(interpreter, thread, EMBER_STACK_SPAN, event, EMBER_FIELDS_SPAN_BEGIN, time_ns);
        break;
    case EMBER_EV_REGION_BEGIN:
        push(interpreter, thread, EMBER_STACK_REGION, event, EMBER_FIELDS_REGION_BEGIN, time_ns);
        break;
    default:
        if (set_condition(interpreter, thread, event))
            reconsider(interpreter, thread);
    }
}

/* The events that only add to the model's totals. */
static void count_event(const struct interpreter *interpreter, const struct thread_state *thread,
                        const ember_event *event)
{
    const ember_value *field = event->field;
    if (event->type == EMBER_EV_TASK_DISCARD && interpreter->tasks != NULL) {
        tasks_discard(interpreter, thread, event);
    } else if (event->type == EMBER_EV_TASK_NAME && interpreter->tasks != NULL) {
        tasks_name(interpreter, thread, event);
    } else if (event->type == EMBER_EV_LOSS_END && thread->now_ns >= interpreter->range.from_ns) {
        interpreter->model->threads[thread->index].lost_events += field[EMBER_F_LOSS_END_COUNT].u;
        interpreter->model->lost_events += field[EMBER_F_LOSS_END_COUNT].u;
    } else if (event->type == EMBER_EV_STRETCH &&
               field[EMBER_F_STRETCH_KIND].u == EMBER_STRETCH_USER) {
        const uint64_t left_ns = (uint64_t)(INT64_MAX - thread->now_ns);
        count_span(interpreter, field[EMBER_F_STRETCH_SITE].u, thread->now_ns,
                   thread->now_ns + (int64_t)MIN(field[EMBER_F_STRETCH_DURATION_NS].u, left_ns));
    }
}

G_GNUC_NO_INLINE static void apply_rare(struct interpreter *interpreter,
                                        struct thread_state *thread, const ember_event *event)
{
    switch (event->type) {
    case EMBER_EV_IDLE_END:
        close_state(interpreter, thread, event, top_is(thread, EMBER_EV_IDLE_BEGIN));
        break;
    case EMBER_EV_GC_END:
        close_state(interpreter, thread, event, top_is(thread, EMBER_EV_GC_BEGIN));
        thread->gc_depth -= thread->closed != NULL;
        thread->calm_until_ns = -1;
        thread->gc_waiting = false;
        reconsider(interpreter, thread);
        break;
    case EMBER_EV_SPAN_END:
        close_label(interpreter, thread, EMBER_STACK_SPAN);
        break;
    case EMBER_EV_REGION_END:
        close_label(interpreter, thread, EMBER_STACK_REGION);
        break;
    case EMBER_EV_THREAD_END:
        close_all(interpreter, thread, true);
        thread->ended = true;
        break;
    default:
        apply_lasting(interpreter, thread, event, thread->now_ns);
        if (interpreter->model->threads != NULL)
            count_event(interpreter, thread, event);
    }
}

/* Returns the task that the event has stopped, if any. */
HOT_INLINE struct task *apply(struct interpreter *interpreter, struct thread_state *thread,
                              const ember_event *event)
{
    thread->closed = NULL;
    switch (event->type) {
    case EMBER_EV_TASK_SPAWN:
        if (interpreter->tasks != NULL)
            tasks_spawn(interpreter, thread, event);
        return NULL;
    case EMBER_EV_TASK_RUN:
    case EMBER_EV_TASK_CLAIM:
        open_task(interpreter, thread, event, thread->now_ns);
        return NULL;
    case EMBER_EV_TASK_SUSPEND:
    case EMBER_EV_TASK_DONE: {
        const struct ember_frame *top = thread_top(thread);
        close_state(interpreter, thread, event,
                    top != NULL && ember_frame_is_task(top) &&
                        top->field[0].u == event->field[0].u);
        struct task *task = thread->closed != NULL ? thread->closed->user : NULL;
        if (task != NULL)
            task->done |= event->type == EMBER_EV_TASK_DONE;
        return task;
    }
    case EMBER_EV_TASK_JOIN:
    case EMBER_EV_SPARK_STEP:
        return NULL;
    case EMBER_EV_WAIT_BEGIN:
        open_state(interpreter, thread, event, EMBER_FIELDS_WAIT_BEGIN, thread->now_ns);
        return NULL;
    case EMBER_EV_WAIT_END:
        close_state(interpreter, thread, event, top_is(thread, EMBER_EV_WAIT_BEGIN));
        return NULL;
    default:
        apply_rare(interpreter, thread, event);
        return NULL;
    }
}

/* After a loss, an end that has no begin tells what the thread was in until then. */
static void infer_state(struct thread_state *thread, uint32_t type)
{
    if (thread_top(thread) != NULL)
        return;
    if (type == EMBER_EV_TASK_DONE || type == EMBER_EV_TASK_SUSPEND)
        thread->state = thread->shown[STATE_RUNNING];
    else if (type == EMBER_EV_WAIT_END)
        thread->state = thread->shown[STATE_WAITING];
    else if (type == EMBER_EV_IDLE_END)
        thread->state = thread->shown[STATE_IDLE];
    else if (type == EMBER_EV_GC_END)
        thread->state = thread->shown[STATE_GC];
}

/* False if the event lies past the range. */
G_GNUC_NO_INLINE static bool advance_slowly(const struct interpreter *interpreter,
                                            struct thread_state *thread, const ember_event *event)
{
    if (event->time_ns < thread->now_ns && thread->now_ns >= interpreter->range.from_ns) {
        note_oddity(interpreter, thread, ODDITY_TIME_STEP);
        interpreter->model->largest_time_step_ns =
            MAX(interpreter->model->largest_time_step_ns, thread->now_ns - event->time_ns);
    }
    if (thread->unsure)
        infer_state(thread, event->type);
    const int64_t time_ns = MAX(event->time_ns, thread->now_ns);
    thread->past_range = time_ns > interpreter->range.last_ns;
    slices_advance(interpreter, thread,
                   thread->past_range ? MAX(interpreter->range.to_ns, thread->now_ns) : time_ns);
    if (thread->ended && !thread->past_range) {
        const enum ember_class event_class = ember_event_describe(event->type)->event_class;
        if (event_class != EMBER_CLASS_ALWAYS && !ember_event_is_from_outside(event->type))
            note_oddity(interpreter, thread, ODDITY_AFTER_END);
    }
    return !thread->past_range;
}

static void resume(struct interpreter *interpreter, struct thread_state *thread,
                   const ember_batch *batch)
{
    const ember_chunk_info *chunk = ember_trace_chunk(interpreter->metadata->trace, batch->chunk);
    if (!thread->started)
        thread->now_ns = chunk->begin_ns;
    thread->started = true;
    thread->worker = thread->in_loss = false;
    thread->preempted_ppm = thread->asleep_ppm = 0;
    thread->unsure = thread->ever_unsure = chunk->partial_context;
    reconsider(interpreter, thread);
    for (uint32_t i = 0; i < batch->context_count; i++)
        apply_lasting(interpreter, thread, &batch->context[i],
                      MIN(batch->context[i].time_ns, thread->now_ns));
    for (uint32_t i = 0; i < interpreter->observer_count; i++)
        if (interpreter->observers[i].resume != NULL)
            interpreter->observers[i].resume(interpreter->observers[i].user, thread);
}

static void tell_observers(const struct interpreter *interpreter, const struct thread_state *thread,
                           const ember_event *event)
{
    for (uint32_t left = interpreter->observers_of[event->type]; left != 0; left &= left - 1) {
        const struct observer *observer = &interpreter->observers[__builtin_ctz(left)];
        observer->event(observer->user, thread, event);
    }
}

static bool is_passing_step(const ember_event *event)
{
    return event->type == EMBER_EV_SPARK_STEP &&
           event->field[EMBER_F_SPARK_STEP_STEP].u != EMBER_STEP_RUN &&
           event->field[EMBER_F_SPARK_STEP_STEP].u != EMBER_STEP_STOLEN;
}

/* Hands on the run of steps that starts with `first`, and returns its last. */
G_GNUC_NO_INLINE static const ember_event *pass_steps(const struct interpreter *interpreter,
                                                      struct thread_state *thread,
                                                      const ember_event *first,
                                                      const ember_event *end)
{
    const ember_event *next = first + 1;
    while (next < end && is_passing_step(next) && next->time_ns >= next[-1].time_ns &&
           next->time_ns <= thread->calm_until_ns)
        next++;
    thread->now_ns = next[-1].time_ns;
    for (uint32_t i = 0; i < interpreter->observer_count; i++)
        if (interpreter->observers[i].steps != NULL)
            interpreter->observers[i].steps(interpreter->observers[i].user, thread, first, next);
    return next - 1;
}

/* Returns where it stopped, which is short of `end` only past the range. `watched` is whether
 * slices are observed, and is a constant, so that the loop is compiled once for each case. */
HOT_INLINE const ember_event *interpret_events(struct interpreter *interpreter,
                                               struct thread_state *thread,
                                               const ember_event *event, const ember_event *end,
                                               uint32_t *before_range, const bool watched)
{
    const uint64_t observed = interpreter->observed_types, passed = interpreter->passed_types;
    int64_t from_ns = thread->now_ns;
    for (; event < end; event++) {
        const int64_t time_ns = event->time_ns;
        const uint32_t type = event->type;
        /* Another core decoded these. */
        __builtin_prefetch((const char *)event + PREFETCH_BYTES);
        __builtin_prefetch((const char *)event->field + PREFETCH_BYTES);
        if (G_LIKELY(time_ns >= thread->now_ns && time_ns <= thread->calm_until_ns)) {
            if ((passed & EMBER_TYPE_BIT(type)) != 0) {
                thread->now_ns = time_ns;
                if (type == EMBER_EV_TASK_SPAWN && interpreter->tasks != NULL)
                    tasks_spawn(interpreter, thread, event);
                continue;
            }
            if (is_passing_step(event) && interpreter->steps_in_runs) {
                event = pass_steps(interpreter, thread, event, end);
                continue;
            }
            slice_put_shared(interpreter, thread, from_ns, time_ns, watched);
            thread->now_ns = time_ns;
        } else {
            slice_put_shared(interpreter, thread, from_ns, thread->now_ns, watched);
            if (!advance_slowly(interpreter, thread, event))
                return event;
            *before_range += thread->now_ns < interpreter->range.from_ns;
        }
        from_ns = thread->now_ns;
        struct task *stopped = apply(interpreter, thread, event);
        if (type < EMBER_SHARED_TYPE_BIT && (observed >> type & 1) != 0)
            tell_observers(interpreter, thread, event);
        if (stopped != NULL)
            tasks_settle(interpreter, stopped);
    }
    slice_put_shared(interpreter, thread, from_ns, thread->now_ns, watched);
    return event;
}

bool interpret_run(struct interpreter *interpreter, struct thread_state *thread,
                   const struct walk_run *run, GError **error)
{
    const ember_batch *batch = run->batch;
    if (thread->past_range)
        return true;
    if (run->first == 0) {
        /* A chunk that follows a gap may know more of what is open than the events that were read.
         */
        if (!thread->started || (thread->in_gap && !batch->is_gap))
            resume(interpreter, thread, batch);
        thread->in_gap = batch->event_count > 0 &&
                         batch->events[batch->event_count - 1].type == EMBER_EV_LOSS_END;
        interpreter->model->skipped_events += batch->skipped_count;
    }

    const ember_event *const first = batch->events + run->first, *const end =
                                                                     batch->events + run->end;
    uint32_t before_range = 0;
    const ember_event *stop =
        interpreter->slices_observed
            ? interpret_events(interpreter, thread, first, end, &before_range, true)
            : interpret_events(interpreter, thread, first, end, &before_range, false);
    if (!batch->is_gap)
        interpreter->model->events += (uint32_t)(stop - first) - before_range;
    return !interpreter->too_deep ||
           error_set(error, ERROR_FAILED, "events are nested deeper than the limit of %d",
                     THREAD_MAX_DEPTH);
}

void thread_close(struct interpreter *interpreter, struct thread_state *thread, int64_t end_ns)
{
    if (!thread->started)
        return;
    /* Nothing is left to tell what a thread was in after its loss. */
    if (thread->unsure && !thread->past_range && thread_top(thread) == NULL)
        thread->state = STATE_UNKNOWN;
    slices_advance(interpreter, thread, MAX(end_ns, thread->now_ns));
    thread->closed = NULL;
    close_all(interpreter, thread, false);
}
