#include "export/ember/crossing.h"

/* A condition is an event that holds until a later one of its kind replaces it. */
#define THREAD_CONDITIONS                                                                          \
    (EMBER_BIT(THREAD_NAME) | EMBER_BIT(WORKER_BEGIN) | EMBER_BIT(WORKER_END) |                    \
     EMBER_BIT(CPU_LEAVE) | EMBER_BIT(CPU_ENTER) | EMBER_BIT(CPU_SHARE) | EMBER_BIT(STALL_BEGIN) | \
     EMBER_BIT(STALL_END) | EMBER_BIT(LOSS_BEGIN) | EMBER_BIT(LOSS_END) | EMBER_BIT(GC_PHASE) |    \
     EMBER_BIT(GC_END))
#define PROCESS_CONDITIONS                                                                         \
    (EMBER_BIT(PROCESS_BEGIN) | EMBER_BIT(PHASE) | EMBER_BIT(HEAP_INFO) | EMBER_BIT(HEAP_SIZE) |   \
     EMBER_BIT(COUNTER) | EMBER_BIT(COST) | EMBER_BIT(CLOCK_SYNC))

/* These events are true of the range even if they came after it. */
#define TIMELESS                                                                                   \
    (EMBER_BIT(INFO) | EMBER_BIT(COST) | EMBER_BIT(CLOCK_SYNC) | EMBER_BIT(THREAD_NAME))

/* Among carried events of one time, conditions come first, then what is open, outermost first, and
 * then the rest. */
#define ORDER_OF_ACTIVITIES (UINT64_C(1) << 62)
#define ORDER_OF_SPAWNS (UINT64_C(1) << 63)

struct crossing_thread {
    uint64_t events_at_start;
    bool unsure; /* at the range's start, a gap still hides what is open */
};

/* Copies an event, with its texts, so that it outlives its chunk. */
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

/* Carries over a task that was suspended at the range's start, and now resumes. Only a task that
 * runs can be suspended, so it first runs for no time on this thread. */
static void carry_suspension(struct crossing *crossing, uint32_t thread,
                             const struct transition *run)
{
    const struct suspension *suspension = run->suspension;
    const int64_t from_ns = crossing->job->range.from_ns;
    if (suspension == NULL || suspension->begin_ns >= from_ns ||
        suspension->known_until_ns < from_ns)
        return;
    const bool woken = suspension->ready_ns < from_ns && !reason_gives_way(suspension->reason);
    const ember_value field[EMBER_FIELDS_TASK_SUSPEND] = {
        {run->id},
        {woken ? EMBER_REASON_YIELD : suspension->reason},
        {suspension->code},
        {suspension->on}};
    const int64_t time_ns = ember_trace_thread(crossing->job->metadata->trace, thread)->begin_ns;
    const ember_event events[] = {{time_ns, field, EMBER_EV_TASK_RUN},
                                  {time_ns, field, EMBER_EV_TASK_SUSPEND}};
    for (size_t i = 0; i < G_N_ELEMENTS(events); i++) {
        struct carried *carried = carry(crossing, thread, &events[i], ORDER_OF_ACTIVITIES - 1);
        carried->of_thread = true;
        g_ptr_array_add(crossing->before, carried);
    }
}

static void on_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct crossing *crossing = user;
    const int64_t from_ns = crossing->job->range.from_ns;
    on_resume(user, thread);
    if (thread->now_ns == from_ns) {
        const uint64_t index = crossing->threads[thread->index].events_at_start++;
        if (change->activity != NULL && change->activity->begin_ns < from_ns &&
            !change_is(change, WAIT_ENDING_CHANGES))
            idset_add(&crossing->stale_ends, thread->index, index);
    }
    if (change->kind == CHANGE_RUN && thread->now_ns >= from_ns)
        carry_suspension(crossing, thread->index, &change->transition);
    if (change->kind == CHANGE_POST && thread->now_ns >= from_ns)
        idset_add(&crossing->posted_keys, change->message.scope, change->message.key);
}

/* Carries over each activity that is open across the range's start. */
static void on_closed(void *user, const struct thread_state *thread, const struct activity *closed)
{
    struct crossing *crossing = user;
    const int64_t from_ns = crossing->job->range.from_ns;
    if (closed->begin_ns >= from_ns || closed->end_ns <= from_ns)
        return;
    const struct ember_open_event opening = activity_as_event(closed);
    g_ptr_array_add(crossing->before,
                    carry(crossing, thread->index,
                          &(ember_event){opening.time_ns, opening.field, opening.type},
                          ORDER_OF_ACTIVITIES + closed->depth));
}

/* Carries over the spawn of each task that was spawned outside the range and bears on it. */
static void on_task(void *user, const struct task *task)
{
    struct crossing *crossing = user;
    const struct range *range = &crossing->job->range;
    const bool met_fate = task->fate != FATE_REMAINING;
    if (!task->spawned || !task_bears_on(task, range))
        return;
    idset_add(&crossing->known_tasks, task->process, task->id);
    if (range_holds(range, task->spawn_ns))
        return;

    struct carried_task *carried = task_map_get(&crossing->tasks, task->process, task->id);
    carried->started = met_fate && task->fate_ns < range->from_ns;
    carried->spawn[EMBER_F_TASK_SPAWN_TASK].u = task->id;
    carried->spawn[EMBER_F_TASK_SPAWN_SITE].u = task->site;
    carried->spawn[EMBER_F_TASK_SPAWN_SPARK].u =
        task->spark && !carried->started && task->spawn_ns < range->from_ns ? EMBER_SPARK_TRUE
                                                                            : EMBER_SPARK_FALSE;
    carried->spawn[EMBER_F_TASK_SPAWN_ROLE].u = task->role;

    if (carried->started)
        return;
    const ember_event spawn = {MIN(task->spawn_ns, range->from_ns), carried->spawn,
                               EMBER_EV_TASK_SPAWN};
    g_ptr_array_add(crossing->before,
                    carry(crossing, task->spawn_thread, &spawn, ORDER_OF_SPAWNS | task->id));
}

/* Events with one slot, on one thread or in one process, replace each other. */
static uint64_t slot_of(const ember_event *event)
{
    switch (event->type) {
    case EMBER_EV_WORKER_END:
    case EMBER_EV_CPU_ENTER:
    case EMBER_EV_STALL_END:
    case EMBER_EV_LOSS_END:
        return event->type - 1; /* each follows its twin in the table */
    case EMBER_EV_GC_END:
        return EMBER_EV_GC_PHASE;
    case EMBER_EV_COUNTER:
    case EMBER_EV_COST:
        return event->field[0].u << 8 | event->type;
    default:
        return event->type;
    }
}

static void take_condition(struct crossing *crossing, uint32_t thread, uint32_t process,
                           const ember_event *event)
{
    const bool of_thread = (EMBER_TYPE_BIT(event->type) & THREAD_CONDITIONS) != 0;
    struct carried **slot =
        task_map_get(&crossing->slots, of_thread ? thread : process, slot_of(event));
    if (*slot != NULL && (*slot)->time_ns > event->time_ns)
        return;
    g_free(*slot);
    struct carried *carried = *slot = carry(crossing, thread, event, crossing->next_order++);
    if (event->type == EMBER_EV_GC_PHASE) /* it must follow its collection's beginning */
        carried->order = ORDER_OF_SPAWNS;
    if (event->type == EMBER_EV_LOSS_BEGIN || event->type == EMBER_EV_LOSS_END) {
        g_clear_pointer((void **)task_map_get(&crossing->slots, thread, EMBER_EV_STALL_BEGIN),
                        g_free);
        g_clear_pointer((void **)task_map_get(&crossing->slots, thread, EMBER_EV_CPU_LEAVE),
                        g_free);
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
    return task_map_find(&crossing->tasks, process, id.u);
}

static bool is_pending(const struct crossing *crossing, uint32_t process, ember_value id)
{
    const struct carried_task *task = carried_task(crossing, process, id);
    return task != NULL && !task->started;
}

static void take_earlier(struct crossing *crossing, uint32_t thread, uint32_t process,
                         const ember_event *event)
{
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
    case EMBER_EV_INFO:
        break;
    default:
        take_condition(crossing, thread, process, event);
        return;
    }
    g_ptr_array_add(crossing->before, carry(crossing, thread, event, order));
}

static void on_outside(void *user, const struct thread_state *thread, const struct change *change)
{
    struct crossing *crossing = user;
    const ember_event event = {thread->now_ns, change->event->field, change->event->type};
    if ((EMBER_TYPE_BIT(event.type) & crossing->sought_types) == 0 ||
        event.time_ns < crossing->sought.from_ns || event.time_ns > crossing->sought.to_ns)
        return;
    if (event.time_ns < crossing->job->range.from_ns)
        take_earlier(crossing, thread->index, thread->process, &event);
    else
        g_ptr_array_add(crossing->after, carry(crossing, thread->index, &event, 0));
}

/* Looks through the events of some types between two times, ends included. */
static bool look_outside(struct crossing *crossing, uint64_t types, int64_t from_ns, int64_t to_ns,
                         GError **error)
{
    const struct export_job *job = crossing->job;
    g_autoptr(GArray) chunks = walk_select(job->metadata->trace, types, from_ns, to_ns);
    crossing->sought_types = types;
    crossing->sought = (struct interval){from_ns, to_ns};
    return model_replay_chunks(job->metadata, chunks,
                               &(struct observer){crossing, ALL_CHANGES, .change = on_outside},
                               job->progress, error);
}

/* Sparks that have no id move between pools unseen, so only the sum of what is left is known. */
static void carry_pools(struct crossing *crossing)
{
    const struct model_thread *threads = crossing->model->threads;
    const int64_t from_ns = crossing->job->range.from_ns;
    uint64_t entered = 0, left = 0;
    for (uint32_t i = 0; i < crossing->model->thread_count; i++) {
        const struct spark_totals *sparks = &threads[i].totals_before.sparks;
        entered += sparks->count[SPARKS_POOLED];
        left += sparks_taken(sparks);
        if (sparks->count[SPARKS_POOLED] > 0 && threads[i].life.to_ns >= from_ns)
            crossing->heir = i;
    }
    if (entered <= left)
        return;
    crossing->inherited_sparks = entered - left;
    const ember_value field[EMBER_FIELDS_SPARK_TOTALS] = {
        [EMBER_F_SPARK_TOTALS_POOLED].u = crossing->inherited_sparks,
        [EMBER_F_SPARK_TOTALS_REMAINING].u = threads[crossing->heir].totals_before.sparks.pool_size,
    };
    g_ptr_array_add(crossing->before,
                    carry(crossing, crossing->heir,
                          &(ember_event){from_ns, field, EMBER_EV_SPARK_TOTALS}, UINT64_MAX));
}

static int by_time(gconstpointer left, gconstpointer right)
{
    const struct carried *a = *(struct carried *const *)left;
    const struct carried *b = *(struct carried *const *)right;
    return a->time_ns != b->time_ns ? EMBER_ORDER(a->time_ns, b->time_ns)
                                    : EMBER_ORDER(a->order, b->order);
}

bool crossing_init(struct crossing *crossing, const struct export_job *job, GError **error)
{
    const ember_trace_info *info = ember_trace_describe(job->metadata->trace);
    *crossing = (struct crossing){
        .before = g_ptr_array_new_with_free_func(g_free),
        .after = g_ptr_array_new_with_free_func(g_free),
        .job = job,
        .texts = g_string_chunk_new(256),
        .threads = g_new0(struct crossing_thread, info->thread_count),
    };
    task_map_init(&crossing->tasks, sizeof(struct carried_task));
    task_map_init(&crossing->slots, sizeof(struct carried *));
    idset_init(&crossing->known_tasks);
    idset_init(&crossing->posted_keys);
    idset_init(&crossing->stale_ends);
    const struct observer observer = {
        crossing,          ALL_CHANGES, on_change, .closed = on_closed, .resume = on_resume,
        .retired = on_task};
    const struct model_options options = {.range = job->range,
                                          .observers = &observer,
                                          .observer_count = 1,
                                          .progress = job->progress};
    crossing->model = model_create(job->metadata, &options, error);
    if (crossing->model == NULL)
        return false;

    /* Spawns are in nearly every chunk, and only those in a region have more to tell. */
    const uint64_t spawns =
        (info->types & EMBER_BIT(REGION_BEGIN)) != 0 ? EMBER_BIT(TASK_SPAWN) : 0;
    const uint64_t earlier = THREAD_CONDITIONS | PROCESS_CONDITIONS | spawns | EMBER_BIT(INFO) |
                             EMBER_BIT(TASK_ACCESS) | EMBER_BIT(TASK_DEPEND) | EMBER_BIT(STRETCH);
    if (!look_outside(crossing, earlier, 0, job->range.from_ns - 1, error) ||
        (job->range.last_ns < info->end_ns &&
         !look_outside(crossing, TIMELESS, job->range.last_ns + 1, INT64_MAX, error)))
        return false;

    carry_pools(crossing);
    TASK_MAP_FOR_EACH (void *, slot, &crossing->slots)
        if (*slot != NULL)
            g_ptr_array_add(crossing->before, g_steal_pointer(slot));
    g_ptr_array_sort(crossing->before, by_time); /* a stable sort, so an access follows its spawn */
    return true;
}

void crossing_finish(struct crossing *crossing)
{
    g_ptr_array_unref(crossing->before);
    g_ptr_array_unref(crossing->after);
    TASK_MAP_FOR_EACH (void *, slot, &crossing->slots)
        g_free(*slot);
    task_map_finish(&crossing->slots);
    task_map_finish(&crossing->tasks);
    task_map_finish(&crossing->known_tasks);
    task_map_finish(&crossing->posted_keys);
    task_map_finish(&crossing->stale_ends);
    g_string_chunk_free(crossing->texts);
    g_free(crossing->threads);
    model_destroy(crossing->model);
}
