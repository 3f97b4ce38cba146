#include "export/timeline/timeline.h"

#include "base/array.h"
#include "export/timeline/items.h"

/* The slices that are open on a track: one for each activity of the thread's stack. */
struct open_slices {
    struct item *items;
    size_t count, capacity;
    uint32_t shown;   /* how many the sink has been told of; the others lie before the range */
    int64_t floor_ns; /* when the latest one ended */
};

struct row {
    struct open_slices stacks[EMBER_NESTING_COUNT];
    struct item state; /* the slice so far, which the next may lengthen; none without a name */
};

/* A task whose site the model may not know yet when the task is met. */
struct late_name {
    uint32_t site;
    bool has_flow;
};

struct timeline {
    const struct export_job *job;
    const struct timeline_sink *sink;
    struct item_labels labels;
    struct row *rows;           /* by thread */
    struct task_map late_names; /* of struct late_name */
    struct task_map counters;   /* of struct item: the latest before the range, by name */
};

bool timeline_has_flow(const struct range *range, const struct task *task)
{
    return task->spawned && task->ran && range_holds(range, task->spawn_ns) &&
           range_holds(range, task->fate_ns);
}

static void note_late_name(void *user, const struct task *task)
{
    struct timeline *timeline = user;
    const struct range *range = &timeline->job->range;
    const bool overtaken = task->fate != FATE_REMAINING && task->fate_ns <= task->spawn_ns &&
                           task->fate_thread != task->spawn_thread;
    if (task->site == 0 || !task_bears_on(task, range) ||
        !(task->renamed || overtaken || task->spawn_ns < range->from_ns))
        return;
    *(struct late_name *)task_map_get(&timeline->late_names, task->process, task->id) =
        (struct late_name){task->site, timeline_has_flow(range, task)};
}

static const struct late_name *late_name_of(const struct timeline *timeline,
                                            const struct item *item)
{
    return task_map_find(&timeline->late_names, item->process, item->value.u);
}

static void name_run(struct timeline *timeline, struct item *item, const struct task *task)
{
    const struct late_name *late = late_name_of(timeline, item);
    item_name_task(&timeline->labels, item,
                   late != NULL   ? late->site
                   : task != NULL ? task->site
                                  : 0);
    item->first_run =
        task != NULL && !item->continued && task->fate_thread == item->thread &&
        task->fate_ns == item->from_ns &&
        (late != NULL ? late->has_flow : timeline_has_flow(&timeline->job->range, task));
}

static void show_open(const struct timeline *timeline, struct open_slices *open)
{
    for (; open->shown < open->count; open->shown++) {
        struct item *item = &open->items[open->shown];
        if (item->from_ns > timeline->job->range.last_ns)
            break;
        item->from_ns = MAX(item->from_ns, timeline->job->range.from_ns);
        if (timeline->sink->open != NULL)
            timeline->sink->open(timeline->sink->user, item);
    }
}

static void open_slice(struct timeline *timeline, const struct thread_state *thread,
                       enum track track)
{
    struct open_slices *open = &timeline->rows[thread->index].stacks[track];
    const uint32_t depth = (uint32_t)open->count;
    const struct activity *activity = &thread->stacks[track].items[depth];
    struct item *item = array_push(open);
    *item = (struct item){
        .track = track,
        .thread = thread->index,
        .process = thread->process,
        .from_ns = MAX(activity->begin_ns, open->floor_ns),
        .depth = depth,
        .continued =
            activity->begin_ns < open->floor_ns && open->floor_ns > timeline->job->range.from_ns,
    };
    item_of_activity(&timeline->labels, item, activity);
    if (item->kind == ITEM_RUN)
        name_run(timeline, item, activity->task);
}

static void follow_thread(void *user, const struct thread_state *thread)
{
    struct timeline *timeline = user;
    const int64_t from_ns = timeline->job->range.from_ns;
    for (uint32_t track = 0; track < EMBER_NESTING_COUNT; track++) {
        const struct activity_stack *stack = &thread->stacks[track];
        struct open_slices *open = &timeline->rows[thread->index].stacks[track];
        if (stack->count == 0)
            continue;
        while (open->count < stack->count)
            open_slice(timeline, thread, track);
        if (thread->now_ns > from_ns || stack->items[stack->count - 1].begin_ns >= from_ns)
            show_open(timeline, open);
    }
}

static void close_slice(const struct timeline *timeline, struct open_slices *open, uint32_t depth)
{
    struct item *item = &open->items[depth];
    if (depth < open->shown) {
        item->to_ns = MAX(item->from_ns, MIN(open->floor_ns, timeline->job->range.to_ns));
        timeline->sink->item(timeline->sink->user, item);
        open->shown--;
    }
    if (depth < --open->count)
        memmove(item, item + 1, (open->count - depth) * sizeof *item);
}

static void on_closed(void *user, const struct thread_state *thread, const struct activity *closed)
{
    const struct timeline *timeline = user;
    const uint32_t depth = closed->depth;
    struct open_slices *open = &timeline->rows[thread->index].stacks[activity_stack(closed->kind)];
    if (depth >= open->count)
        return;
    if (thread->now_ns > timeline->job->range.from_ns)
        show_open(timeline, open);
    open->floor_ns = thread->now_ns;
    while (timeline->sink->nested && open->count > depth + 1)
        close_slice(timeline, open, (uint32_t)open->count - 1);
    close_slice(timeline, open, depth);
}

static void put_whole(const struct timeline *timeline, const struct item *item)
{
    if (item->kind <= ITEM_STRETCH && timeline->sink->open != NULL)
        timeline->sink->open(timeline->sink->user, item);
    timeline->sink->item(timeline->sink->user, item);
}

static void on_slice(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                     enum state state)
{
    struct timeline *timeline = user;
    struct item *last = &timeline->rows[thread->index].state;
    if (last->name != NULL && last->value.u == state && last->to_ns == from_ns) {
        last->to_ns = to_ns;
        return;
    }
    if (last->name != NULL)
        put_whole(timeline, last);
    *last = (struct item){
        .track = TRACK_STATES,
        .thread = thread->index,
        .process = thread->process,
        .from_ns = from_ns,
        .to_ns = to_ns,
    };
    item_of_state(&timeline->labels, last, state);
}

static struct item item_of(struct timeline *timeline, const struct thread_state *thread,
                           const struct change *change)
{
    const struct range *range = &timeline->job->range;
    const int64_t time_ns = thread->now_ns;
    struct item item = {
        .thread = thread->index, .process = thread->process, .from_ns = time_ns, .to_ns = time_ns};
    item_of_change(&timeline->labels, &item, change);
    if (item.kind == ITEM_STRETCH) {
        item.from_ns = MAX(time_ns, range->from_ns);
        item.to_ns += (int64_t)MIN(item.value.u, (uint64_t)(range->to_ns - time_ns));
    }
    const struct late_name *late = item.kind == ITEM_SPAWN ? late_name_of(timeline, &item) : NULL;
    if (late != NULL)
        item_name_task(&timeline->labels, &item, late->site);
    return item;
}

static void on_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct timeline *timeline = user;
    follow_thread(user, thread);
    if (!range_holds(&timeline->job->range, thread->now_ns))
        return;
    if (change_is(change, ITEM_CHANGES)) {
        const struct item item = item_of(timeline, thread, change);
        put_whole(timeline, &item);
    } else if (change->kind == CHANGE_SAMPLE && timeline->sink->sample != NULL) {
        struct sample sample = change->sample;
        if (sample.state == EMBER_SAMPLE_ASLEEP)
            sample.duration_ns =
                MIN(sample.duration_ns, thread->now_ns - timeline->job->range.from_ns);
        timeline->sink->sample(timeline->sink->user, thread, &sample);
    }
}

static void on_task(void *user, const struct task *task)
{
    const struct timeline *timeline = user;
    if (timeline->sink->task != NULL && task_bears_on(task, &timeline->job->range))
        timeline->sink->task(timeline->sink->user, task);
}

static void on_earlier(void *user, const struct thread_state *thread, const struct change *change)
{
    struct timeline *timeline = user;
    if (thread->now_ns >= timeline->job->range.from_ns)
        return;
    const struct item item = item_of(timeline, thread, change);
    if (item.kind == ITEM_COUNTER) {
        struct item *last =
            task_map_get(&timeline->counters, item.process, g_quark_from_string(item.name));
        if (item.from_ns >= last->from_ns)
            *last = item;
    } else if (item.to_ns > item.from_ns) {
        put_whole(timeline, &item);
    }
}

/* Stretches that reach into the range, and the value that each counter has at its start. */
static bool put_earlier(struct timeline *timeline, GError **error)
{
    const struct export_job *job = timeline->job;
    const struct observer observer = {timeline, LASTING_ITEM_CHANGES, .change = on_earlier};
    if (!model_scan(job->metadata, &observer, 0, job->range.from_ns - 1, job->progress, error))
        return false;
    TASK_MAP_FOR_EACH (struct item, last, &timeline->counters) {
        last->from_ns = last->to_ns = job->range.from_ns;
        if (ember_trace_process(timeline->labels.trace, last->process)->end_ns >=
            job->range.from_ns)
            put_whole(timeline, last);
    }
    return true;
}

static struct model *interpret(const struct timeline *timeline, const struct observer *observer,
                               GError **error)
{
    /* By time, a task's spawn comes before its run, but for ties and skew. */
    const bool has_tasks = trace_has(timeline->labels.trace, CHANGE_BIT(SPAWN));
    const struct model_options options = {
        .range = timeline->job->range,
        .order = has_tasks ? WALK_BY_TIME : WALK_BY_CHUNK,
        .observers = observer,
        .observer_count = 1,
        .progress = timeline->job->progress,
    };
    return model_create(timeline->job->metadata, &options, error);
}

static bool put_items(struct timeline *timeline, GError **error)
{
    const struct observer observer = {
        .user = timeline,
        .wants = ALL_CHANGES,
        .change = on_change,
        .slice = on_slice,
        .closed = on_closed,
        .resume = follow_thread,
        .retired = on_task,
    };
    struct model *model =
        put_earlier(timeline, error) ? interpret(timeline, &observer, error) : NULL;
    if (model == NULL)
        return false;
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (timeline->rows[i].state.name != NULL)
            put_whole(timeline, &timeline->rows[i].state);
    model_destroy(model);
    return true;
}

bool timeline_run(const struct export_job *job, const struct timeline_sink *sink, GError **error)
{
    const uint32_t thread_count = ember_trace_describe(job->metadata->trace)->thread_count;
    g_autofree struct row *rows = g_new0(struct row, thread_count);
    struct timeline timeline = {job, sink, .rows = rows};
    item_labels_init(&timeline.labels, job->metadata->trace);
    task_map_init(&timeline.late_names, sizeof(struct late_name));
    task_map_init(&timeline.counters, sizeof(struct item));

    /* Names can come after what they name. A first pass learns them, for a small part of what the
     * writing costs. */
    struct model *model = interpret(
        &timeline, &(struct observer){.user = &timeline, .retired = note_late_name}, error);
    if (model != NULL && sink->begin != NULL)
        sink->begin(sink->user, model);
    const bool done = model != NULL && put_items(&timeline, error);

    model_destroy(model);
    item_labels_finish(&timeline.labels);
    task_map_finish(&timeline.late_names);
    task_map_finish(&timeline.counters);
    for (uint32_t i = 0; i < thread_count; i++)
        for (uint32_t track = 0; track < EMBER_NESTING_COUNT; track++)
            free(rows[i].stacks[track].items);
    return done;
}
