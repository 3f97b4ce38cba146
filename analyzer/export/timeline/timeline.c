#include "export/timeline/timeline.h"

#include "export/idset.h"
#include "export/scan.h"
#include "export/timeline/items.h"

/* The slices that are open on a track: one for each frame of the thread's stack. */
struct open_slices {
    GArray *items;    /* of struct item; NULL until there is one */
    uint32_t shown;   /* how many the sink has been told of; the others lie before the range */
    int64_t floor_ns; /* when the latest one ended */
};

struct row {
    struct open_slices stacks[EMBER_STACK_COUNT];
    struct item state; /* the slice so far, which the next may lengthen; none without a name */
};

/* A task whose site the model may not know yet when the task is met. */
struct late_name {
    struct scoped_id task;
    uint32_t site;
    bool has_flow;
};

struct timeline {
    const struct export_job *job;
    const struct timeline_sink *sink;
    const ember_trace *trace;
    struct row *rows;       /* by thread */
    GHashTable *late_names; /* of struct late_name */
    GHashTable *counters;   /* of struct last_value */
};

struct last_value {
    struct scoped_id counter;
    struct item item;
};

bool timeline_has_flow(const struct range *range, const struct task *task)
{
    return task->spawned && task->ran && range_holds(range, task->spawn_ns) &&
           range_holds(range, task->fate_ns);
}

static void note_late_name(void *user, const struct task *task)
{
    const struct timeline *timeline = user;
    const struct range *range = &timeline->job->range;
    const bool overtaken = task->fate != FATE_REMAINING && task->fate_ns <= task->spawn_ns &&
                           task->fate_thread != task->spawn_thread;
    if (task->site == 0 || !task_bears_on(task, range) ||
        !(task->named || overtaken || task->spawn_ns < range->from_ns))
        return;
    struct late_name *name = g_new(struct late_name, 1);
    *name =
        (struct late_name){{task->id, task->process}, task->site, timeline_has_flow(range, task)};
    g_hash_table_add(timeline->late_names, name);
}

static const struct late_name *late_name_of(const struct timeline *timeline,
                                            const struct item *item)
{
    return g_hash_table_lookup(timeline->late_names,
                               &(struct scoped_id){item->value.u, item->process});
}

static void name_run(const struct timeline *timeline, struct item *item, const struct task *task)
{
    const struct late_name *late = late_name_of(timeline, item);
    item_name_task(timeline->trace, item,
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
    for (; open->items != NULL && open->shown < open->items->len; open->shown++) {
        struct item *item = &g_array_index(open->items, struct item, open->shown);
        if (item->from_ns > timeline->job->range.last_ns)
            break;
        item->from_ns = MAX(item->from_ns, timeline->job->range.from_ns);
        if (timeline->sink->open != NULL)
            timeline->sink->open(timeline->sink->user, item);
    }
}

static void follow_thread(void *user, const struct thread_state *thread)
{
    const struct timeline *timeline = user;
    const int64_t from_ns = timeline->job->range.from_ns;
    for (uint32_t track = 0; track < EMBER_STACK_COUNT; track++) {
        const struct frame_stack *stack = &thread->stacks[track];
        struct open_slices *open = &timeline->rows[thread->index].stacks[track];
        if (stack->depth == 0)
            continue;
        if (open->items == NULL)
            open->items = g_array_new(FALSE, FALSE, sizeof(struct item));
        while (open->items->len < stack->depth) {
            const struct ember_frame *frame = &stack->frames[open->items->len];
            struct item item = {
                .track = track,
                .thread = thread->index,
                .process = thread->process,
                .from_ns = MAX(frame->time_ns, open->floor_ns),
                .depth = open->items->len,
                .continued = frame->time_ns < open->floor_ns && open->floor_ns > from_ns,
            };
            item_describe(timeline->trace, &item, frame->type, frame->field);
            if (item.kind == ITEM_RUN)
                name_run(timeline, &item, frame->user);
            g_array_append_val(open->items, item);
        }
        if (thread->now_ns > from_ns || stack->frames[stack->depth - 1].time_ns >= from_ns)
            show_open(timeline, open);
    }
}

static void close_slice(const struct timeline *timeline, struct open_slices *open, uint32_t depth)
{
    if (depth < open->shown) {
        struct item *item = &g_array_index(open->items, struct item, depth);
        item->to_ns = MAX(item->from_ns, MIN(open->floor_ns, timeline->job->range.to_ns));
        timeline->sink->item(timeline->sink->user, item);
        open->shown--;
    }
    g_array_remove_index(open->items, depth);
}

static void on_frame(void *user, const struct thread_state *thread, const struct ember_frame *frame,
                     uint32_t depth)
{
    const struct timeline *timeline = user;
    const enum track track = frame->type == EMBER_EV_SPAN_BEGIN     ? TRACK_SPANS
                             : frame->type == EMBER_EV_REGION_BEGIN ? TRACK_REGIONS
                                                                    : TRACK_MAIN;
    struct open_slices *open = &timeline->rows[thread->index].stacks[track];
    if (open->items == NULL || depth >= open->items->len)
        return;
    if (thread->now_ns > timeline->job->range.from_ns)
        show_open(timeline, open);
    open->floor_ns = thread->now_ns;
    while (timeline->sink->nested && open->items->len > depth + 1)
        close_slice(timeline, open, open->items->len - 1);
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
    const struct timeline *timeline = user;
    struct item *last = &timeline->rows[thread->index].state;
    if (last->name != NULL && last->value.u == state && last->to_ns == from_ns) {
        last->to_ns = to_ns;
        return;
    }
    if (last->name != NULL)
        put_whole(timeline, last);
    *last = (struct item){
        .kind = ITEM_STATE,
        .track = TRACK_STATES,
        .thread = thread->index,
        .process = thread->process,
        .from_ns = from_ns,
        .to_ns = to_ns,
        .name = state_name(state),
        .value.u = state,
    };
}

static struct item item_of(const struct timeline *timeline, uint32_t thread, uint32_t process,
                           int64_t time_ns, const ember_event *event)
{
    const struct range *range = &timeline->job->range;
    struct item item = {.thread = thread, .process = process, .from_ns = time_ns, .to_ns = time_ns};
    item_describe(timeline->trace, &item, event->type, event->field);
    if (item.kind == ITEM_STRETCH) {
        item.from_ns = MAX(time_ns, range->from_ns);
        item.to_ns += (int64_t)MIN(item.value.u, (uint64_t)(range->to_ns - time_ns));
    }
    const struct late_name *late = item.kind == ITEM_SPAWN ? late_name_of(timeline, &item) : NULL;
    if (late != NULL)
        item_name_task(timeline->trace, &item, late->site);
    return item;
}

static void on_event(void *user, const struct thread_state *thread, const ember_event *event)
{
    const struct timeline *timeline = user;
    follow_thread(user, thread);
    if ((EMBER_TYPE_BIT(event->type) & ITEM_EVENTS) != 0 &&
        range_holds(&timeline->job->range, thread->now_ns)) {
        const struct item item =
            item_of(timeline, thread->index, thread->process, thread->now_ns, event);
        put_whole(timeline, &item);
    }
}

static void on_task(void *user, const struct task *task)
{
    const struct timeline *timeline = user;
    if (timeline->sink->task != NULL && task_bears_on(task, &timeline->job->range))
        timeline->sink->task(timeline->sink->user, task);
}

static void on_earlier(void *user, uint32_t thread, uint32_t process, const ember_event *event)
{
    const struct timeline *timeline = user;
    const struct item item = item_of(timeline, thread, process, event->time_ns, event);
    if (item.kind == ITEM_STRETCH) {
        if (item.to_ns > item.from_ns)
            put_whole(timeline, &item);
        return;
    }
    const struct scoped_id counter = {g_quark_from_string(item.name), process};
    struct last_value *last = g_hash_table_lookup(timeline->counters, &counter);
    if (last == NULL) {
        last = g_new0(struct last_value, 1);
        last->counter = counter;
        g_hash_table_add(timeline->counters, last);
    }
    if (item.from_ns >= last->item.from_ns)
        last->item = item;
}

/* Stretches that reach into the range, and the value that each counter has at its start. */
static bool put_earlier(struct timeline *timeline, GError **error)
{
    const int64_t from_ns = timeline->job->range.from_ns;
    if (!scan_events(timeline->job, ITEM_LASTING_EVENTS, 0, from_ns - 1, on_earlier, timeline,
                     error))
        return false;
    GHashTableIter values;
    g_hash_table_iter_init(&values, timeline->counters);
    for (struct last_value *last; g_hash_table_iter_next(&values, (gpointer *)&last, NULL);) {
        last->item.from_ns = last->item.to_ns = from_ns;
        if (ember_trace_process(timeline->trace, last->item.process)->end_ns >= from_ns)
            put_whole(timeline, &last->item);
    }
    return true;
}

static struct model *fold(const struct timeline *timeline, const struct observer *observer,
                          GError **error)
{
    /* By time, a task's spawn comes before its run, but for ties and skew. */
    const bool has_tasks = (ember_trace_describe(timeline->trace)->types & EMBER_BIT(TASK_SPAWN));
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
        .types = UINT64_MAX,
        .event = on_event,
        .slice = on_slice,
        .frame = on_frame,
        .resume = follow_thread,
        .task = on_task,
    };
    struct model *model = put_earlier(timeline, error) ? fold(timeline, &observer, error) : NULL;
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
    g_autoptr(GHashTable) late_names = scoped_id_table_create(g_free);
    g_autoptr(GHashTable) counters = scoped_id_table_create(g_free);
    struct timeline timeline = {job, sink, job->metadata->trace, rows, late_names, counters};

    /* Names can come after what they name. A first fold learns them, for a small part of what the
     * writing costs. */
    struct model *model =
        fold(&timeline, &(struct observer){.user = &timeline, .task = note_late_name}, error);
    if (model == NULL)
        return false;
    if (sink->begin != NULL)
        sink->begin(sink->user, model);
    const bool done = put_items(&timeline, error);

    model_destroy(model);
    for (uint32_t i = 0; i < thread_count; i++)
        for (uint32_t track = 0; track < EMBER_STACK_COUNT; track++)
            g_clear_pointer(&rows[i].stacks[track].items, g_array_unref);
    return done;
}
