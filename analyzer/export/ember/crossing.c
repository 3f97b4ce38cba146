#include "export/ember/crossing.h"

#include "analysis/summary/summary.h"
#include "export/scan.h"

/* Of these, the latest holds: on its thread, or in its process. */
#define THREAD_CONDITIONS                                                                          \
    (EMBER_BIT(THREAD_NAME) | EMBER_BIT(WORKER_BEGIN) | EMBER_BIT(WORKER_END) |                    \
     EMBER_BIT(CPU_LEAVE) | EMBER_BIT(CPU_ENTER) | EMBER_BIT(CPU_SHARE) | EMBER_BIT(STALL_BEGIN) | \
     EMBER_BIT(STALL_END) | EMBER_BIT(LOSS_BEGIN) | EMBER_BIT(LOSS_END) | EMBER_BIT(GC_PHASE) |    \
     EMBER_BIT(GC_END))
#define PROCESS_CONDITIONS                                                                         \
    (EMBER_BIT(PROCESS_BEGIN) | EMBER_BIT(PHASE) | EMBER_BIT(HEAP_INFO) | EMBER_BIT(HEAP_SIZE) |   \
     EMBER_BIT(COUNTER) | EMBER_BIT(COST) | EMBER_BIT(CLOCK_SYNC))

/* These are true of the range even if they were said after it. */
#define TIMELESS                                                                                   \
    (EMBER_BIT(INFO) | EMBER_BIT(COST) | EMBER_BIT(CLOCK_SYNC) | EMBER_BIT(THREAD_NAME))

#define SUSPENSION_TYPES (EMBER_BIT(TASK_SUSPEND) | EMBER_BIT(TASK_WAKE) | EMBER_BIT(TASK_RUN))

/* At one time, conditions come first, then what is open, outermost first, and then the rest. */
#define ORDER_OF_FRAMES (UINT64_C(1) << 62)
#define ORDER_OF_SPAWNS (UINT64_C(1) << 63)

struct crossing_thread {
    uint64_t events_at_start;
    bool unsure; /* at the range's start, a loss still hides what is open */
};

static struct carried *carry(struct crossing *crossing, uint32_t thread, const ember_event *event,
                             uint64_t order)
{
    const ember_event_spec *spec = ember_event_describe(event->type);
    struct carried *carried = g_malloc(sizeof *carried + spec->field_count * sizeof(ember_value));
    *carried = (struct carried){
        .time_ns = event->time_ns,
        .order = order,
        .thread = thread,
        .process = ember_trace_thread(crossing->job->metadata->trace, thread)->process,
        .type = event->type,
        .of_thread = (EMBER_TYPE_BIT(event->type) & THREAD_CONDITIONS) != 0,
    };
    for (uint32_t i = 0; i < spec->field_count; i++) {
        carried->field[i] = event->field[i];
        if (spec->fields[i].kind == EMBER_KIND_TEXT)
            carried->field[i].text =
                g_string_chunk_insert_const(crossing->texts, event->field[i].text);
    }
    return carried;
}

static void on_resume(void *user, const struct thread_state *thread)
{
    const struct crossing *crossing = user;
    if (thread->now_ns < crossing->job->range.from_ns)
        crossing->threads[thread->index].unsure = thread->unsure;
}

/* Only a task that runs can be suspended, so it runs for no time, where it is going to resume. */
static void carry_suspension(struct crossing *crossing, uint32_t thread, const ember_value *field)
{
    const int64_t time_ns = ember_trace_thread(crossing->job->metadata->trace, thread)->begin_ns;
    const ember_event events[] = {{time_ns, field, EMBER_EV_TASK_RUN},
                                  {time_ns, field, EMBER_EV_TASK_SUSPEND}};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        struct carried *carried = carry(crossing, thread, &events[i], ORDER_OF_FRAMES - 1);
        carried->of_thread = true;
        g_ptr_array_add(crossing->before, carried);
    }
}

/* Finds the tasks that are suspended at the range's start, and resume in it. */
static void follow_suspensions(struct crossing *crossing, const struct thread_state *thread,
                               const ember_event *event)
{
    const bool earlier = thread->now_ns < crossing->job->range.from_ns;
    const struct scoped_id task = {event->field[0].u, thread->process};
    struct carried *last = g_hash_table_lookup(crossing->suspensions, &task);
    if (event->type == EMBER_EV_TASK_WAKE) {
        if (earlier && last != NULL && event->field[EMBER_F_TASK_WAKE_MOVED].u == 0)
            last->field[EMBER_F_TASK_SUSPEND_REASON].u = EMBER_REASON_YIELD;
    } else if (earlier && event->type == EMBER_EV_TASK_SUSPEND) {
        last = carry(crossing, thread->index, event, 0);
        last->slot = task;
        g_hash_table_add(crossing->suspensions, last);
    } else if (last != NULL) {
        if (!earlier && event->type == EMBER_EV_TASK_RUN)
            carry_suspension(crossing, thread->index, last->field);
        g_hash_table_remove(crossing->suspensions, &task);
    }
}

static void on_event(void *user, const struct thread_state *thread, const ember_event *event)
{
    struct crossing *crossing = user;
    const int64_t from_ns = crossing->job->range.from_ns;
    on_resume(user, thread);
    if (thread->now_ns == from_ns) {
        const uint64_t index = crossing->threads[thread->index].events_at_start++;
        if (thread->closed != NULL && thread->closed->time_ns < from_ns)
            idset_add(crossing->stale_ends, thread->index, index);
    }
    if ((EMBER_TYPE_BIT(event->type) & SUSPENSION_TYPES) != 0)
        follow_suspensions(crossing, thread, event);
    if (event->type == EMBER_EV_LOSS_END &&
        thread->now_ns < from_ns) /* Any of them may have run. */
        g_hash_table_remove_all(crossing->suspensions);
    if (event->type == EMBER_EV_POST && thread->now_ns >= from_ns)
        idset_add(crossing->posted_keys,
                  crossing_key_scope(thread->process, event->field[EMBER_F_POST_REACH]),
                  event->field[EMBER_F_POST_KEY].u);
}

static void on_frame(void *user, const struct thread_state *thread, const struct ember_frame *frame,
                     uint32_t depth)
{
    struct crossing *crossing = user;
    const int64_t from_ns = crossing->job->range.from_ns;
    if (frame->time_ns >= from_ns || thread->now_ns <= from_ns)
        return;
    const uint32_t type = ember_frame_is_task(frame) ? EMBER_EV_TASK_RUN : frame->type;
    g_ptr_array_add(crossing->before, carry(crossing, thread->index,
                                            &(ember_event){frame->time_ns, frame->field, type},
                                            ORDER_OF_FRAMES + depth));
}

static void on_task(void *user, const struct task *task)
{
    struct crossing *crossing = user;
    const struct range *range = &crossing->job->range;
    const bool met_fate = task->fate != FATE_REMAINING;
    if (!task->spawned || !task_bears_on(task, range))
        return;
    idset_add(crossing->known_tasks, task->process, task->id);
    if (range_holds(range, task->spawn_ns))
        return;

    struct carried_task *carried = g_new0(struct carried_task, 1);
    carried->task = (struct scoped_id){task->id, task->process};
    carried->started = met_fate && task->fate_ns < range->from_ns;
    carried->spawn[EMBER_F_TASK_SPAWN_TASK].u = task->id;
    carried->spawn[EMBER_F_TASK_SPAWN_SITE].u = task->site;
    carried->spawn[EMBER_F_TASK_SPAWN_SPARK].u =
        task->spark && !carried->started && task->spawn_ns < range->from_ns ? EMBER_SPARK_TRUE
                                                                            : EMBER_SPARK_FALSE;
    carried->spawn[EMBER_F_TASK_SPAWN_ROLE].u = task->role;
    g_hash_table_add(crossing->tasks, carried);
    if (carried->started)
        return;
    const ember_event spawn = {MIN(task->spawn_ns, range->from_ns), carried->spawn,
                               EMBER_EV_TASK_SPAWN};
    g_ptr_array_add(crossing->before,
                    carry(crossing, task->spawn_thread, &spawn, ORDER_OF_SPAWNS | task->id));
}

/* Events with one slot replace each other. */
static struct scoped_id slot_of(uint32_t thread, uint32_t process, const ember_event *event)
{
    switch (event->type) {
    case EMBER_EV_WORKER_END:
    case EMBER_EV_CPU_ENTER:
    case EMBER_EV_STALL_END:
    case EMBER_EV_LOSS_END:
        return (struct scoped_id){event->type - 1,
                                  thread}; /* Each follows its twin in the table. */
    case EMBER_EV_GC_END:
        return (struct scoped_id){EMBER_EV_GC_PHASE, thread};
    case EMBER_EV_COUNTER:
    case EMBER_EV_COST:
        return (struct scoped_id){event->field[0].u << 8 | event->type, process};
    default:
        return (struct scoped_id){
            event->type, (EMBER_TYPE_BIT(event->type) & THREAD_CONDITIONS) != 0 ? thread : process};
    }
}

static void take_condition(struct crossing *crossing, uint32_t thread, uint32_t process,
                           const ember_event *event)
{
    const struct scoped_id slot = slot_of(thread, process, event);
    const struct carried *last = g_hash_table_lookup(crossing->slots, &slot);
    if (last != NULL && last->time_ns > event->time_ns)
        return;
    struct carried *carried = carry(crossing, thread, event, crossing->next_order++);
    carried->slot = slot;
    g_hash_table_add(crossing->slots, carried);
    if (event->type == EMBER_EV_GC_PHASE) /* It follows its collection's beginning. */
        carried->order = ORDER_OF_SPAWNS;
    if (event->type == EMBER_EV_LOSS_BEGIN || event->type == EMBER_EV_LOSS_END) {
        g_hash_table_remove(crossing->slots, &(struct scoped_id){EMBER_EV_STALL_BEGIN, thread});
        g_hash_table_remove(crossing->slots, &(struct scoped_id){EMBER_EV_CPU_LEAVE, thread});
    }
    if (event->type == EMBER_EV_LOSS_END)
        carried->field[EMBER_F_LOSS_END_COUNT].u = 0;
    if (event->type == EMBER_EV_GC_END || event->type == EMBER_EV_STALL_END ||
        (event->type == EMBER_EV_LOSS_END && !crossing->threads[thread].unsure))
        carried->type = 0;
}

static struct carried_task *carried_task(const struct crossing *crossing, uint32_t process,
                                         ember_value id)
{
    return g_hash_table_lookup(crossing->tasks, &(struct scoped_id){id.u, process});
}

static bool is_pending(const struct crossing *crossing, uint32_t process, ember_value id)
{
    const struct carried_task *task = carried_task(crossing, process, id);
    return task != NULL && !task->started;
}

static void on_earlier(void *user, uint32_t thread, uint32_t process, const ember_event *event)
{
    struct crossing *crossing = user;
    const ember_value *field = event->field;
    uint64_t order = UINT64_MAX; /* after the spawns of its time */
    switch (event->type) {
    case EMBER_EV_TASK_SPAWN: {
        struct carried_task *task = carried_task(crossing, process, field[EMBER_F_TASK_SPAWN_TASK]);
        if (task != NULL)
            task->spawn[EMBER_F_TASK_SPAWN_REGION] = field[EMBER_F_TASK_SPAWN_REGION];
        return;
    }
    case EMBER_EV_TASK_ACCESS:
        if (!is_pending(crossing, process, field[EMBER_F_TASK_ACCESS_TASK]))
            return;
        order = ORDER_OF_SPAWNS | field[EMBER_F_TASK_ACCESS_TASK].u;
        break;
    case EMBER_EV_TASK_DEPEND:
        if (carried_task(crossing, process, field[EMBER_F_TASK_DEPEND_BEFORE]) == NULL ||
            !is_pending(crossing, process, field[EMBER_F_TASK_DEPEND_AFTER]))
            return;
        break;
    case EMBER_EV_STRETCH:
        if (field[EMBER_F_STRETCH_DURATION_NS].u <=
            (uint64_t)(crossing->job->range.from_ns - event->time_ns))
            return;
        break;
    case EMBER_EV_SPARK_TOTALS:
        for (uint32_t i = 0; i < EMBER_FIELDS_SPARK_TOTALS; i++)
            crossing->totals[thread].sparks[i] = field[i].u;
        return;
    case EMBER_EV_SPARK_STEP: {
        uint32_t total = 0;
        if (summary_total_of_step(field[EMBER_F_SPARK_STEP_STEP].u, &total))
            crossing->totals[thread].sparks[total]++;
        return;
    }
    case EMBER_EV_HEAP_ALLOCATED:
        crossing->totals[thread].allocated_bytes = field[EMBER_F_HEAP_ALLOCATED_BYTES].u;
        return;
    case EMBER_EV_INFO:
        break;
    default:
        take_condition(crossing, thread, process, event);
        return;
    }
    g_ptr_array_add(crossing->before, carry(crossing, thread, event, order));
}

static void on_later(void *user, uint32_t thread, uint32_t process, const ember_event *event)
{
    (void)process;
    struct crossing *crossing = user;
    g_ptr_array_add(crossing->after, carry(crossing, thread, event, 0));
}

/* Sparks that have no id move between pools unseen, so only the sum of what is left is known. */
static void carry_pools(struct crossing *crossing)
{
    const struct trace_metadata *metadata = crossing->job->metadata;
    const int64_t from_ns = crossing->job->range.from_ns;
    uint64_t entered = 0, left = 0;
    uint32_t heir = 0;
    for (uint32_t i = 0; i < metadata->thread_count; i++) {
        const uint64_t *sparks = crossing->totals[i].sparks;
        entered += sparks[EMBER_F_SPARK_TOTALS_POOLED];
        left += sparks[EMBER_F_SPARK_TOTALS_CONVERTED] + sparks[EMBER_F_SPARK_TOTALS_GCD] +
                sparks[EMBER_F_SPARK_TOTALS_FIZZLED];
        if (sparks[EMBER_F_SPARK_TOTALS_POOLED] > 0 &&
            metadata_thread_life(metadata, i).to_ns >= from_ns)
            heir = i;
    }
    if (entered <= left)
        return;
    struct crossing_totals *totals = &crossing->totals[heir];
    totals->inherited_sparks = entered - left;
    const ember_value field[EMBER_FIELDS_SPARK_TOTALS] = {
        [EMBER_F_SPARK_TOTALS_POOLED].u = totals->inherited_sparks,
        [EMBER_F_SPARK_TOTALS_REMAINING].u = totals->sparks[EMBER_F_SPARK_TOTALS_REMAINING],
    };
    g_ptr_array_add(
        crossing->before,
        carry(crossing, heir, &(ember_event){from_ns, field, EMBER_EV_SPARK_TOTALS}, UINT64_MAX));
}

static int by_time(gconstpointer left, gconstpointer right)
{
    const struct carried *a = *(struct carried *const *)left;
    const struct carried *b = *(struct carried *const *)right;
    if (a->time_ns != b->time_ns)
        return a->time_ns < b->time_ns ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

bool crossing_init(struct crossing *crossing, const struct export_job *job, GError **error)
{
    const ember_trace_info *info = ember_trace_describe(job->metadata->trace);
    *crossing = (struct crossing){
        .before = g_ptr_array_new_with_free_func(g_free),
        .after = g_ptr_array_new_with_free_func(g_free),
        .tasks = scoped_id_table_create(g_free),
        .known_tasks = idset_create(),
        .posted_keys = idset_create(),
        .totals = g_new0(struct crossing_totals, info->thread_count),
        .stale_ends = idset_create(),
        .job = job,
        .slots = scoped_id_table_create(g_free),
        .suspensions = scoped_id_table_create(g_free),
        .texts = g_string_chunk_new(256),
        .threads = g_new0(struct crossing_thread, info->thread_count),
    };
    const struct observer observer = {.user = crossing,
                                      .types = UINT64_MAX,
                                      .event = on_event,
                                      .frame = on_frame,
                                      .resume = on_resume,
                                      .task = on_task};
    const struct model_options options = {.range = job->range,
                                          .observers = &observer,
                                          .observer_count = 1,
                                          .progress = job->progress};
    struct model *model = model_create(job->metadata, &options, error);
    if (model == NULL)
        return false;
    model_destroy(model);

    /* Spawns are in nearly every chunk, and only those in a region have more to tell. */
    const uint64_t spawns =
        (info->types & EMBER_BIT(REGION_BEGIN)) != 0 ? EMBER_BIT(TASK_SPAWN) : 0;
    const uint64_t earlier = THREAD_CONDITIONS | PROCESS_CONDITIONS | spawns | EMBER_BIT(INFO) |
                             EMBER_BIT(TASK_ACCESS) | EMBER_BIT(TASK_DEPEND) | EMBER_BIT(STRETCH) |
                             EMBER_BIT(SPARK_TOTALS) | EMBER_BIT(SPARK_STEP) |
                             EMBER_BIT(HEAP_ALLOCATED);
    if (!scan_events(job, earlier, 0, job->range.from_ns - 1, on_earlier, crossing, error) ||
        (job->range.last_ns < info->end_ns &&
         !scan_events(job, TIMELESS, job->range.last_ns + 1, INT64_MAX, on_later, crossing, error)))
        return false;

    carry_pools(crossing);
    GHashTableIter slots;
    g_hash_table_iter_init(&slots, crossing->slots);
    for (gpointer carried; g_hash_table_iter_next(&slots, &carried, NULL);) {
        g_hash_table_iter_steal(&slots);
        g_ptr_array_add(crossing->before, carried);
    }
    g_ptr_array_sort(crossing->before, by_time); /* It is stable: an access follows its spawn. */
    return true;
}

void crossing_finish(struct crossing *crossing)
{
    g_ptr_array_unref(crossing->before);
    g_ptr_array_unref(crossing->after);
    g_hash_table_unref(crossing->tasks);
    idset_destroy(crossing->known_tasks);
    idset_destroy(crossing->posted_keys);
    idset_destroy(crossing->stale_ends);
    g_hash_table_unref(crossing->slots);
    g_hash_table_unref(crossing->suspensions);
    g_string_chunk_free(crossing->texts);
    g_free(crossing->threads);
    g_free(crossing->totals);
}
