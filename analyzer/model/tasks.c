#include "model/tasks.h"

#include "read/array.h"

enum {
    SLAB_TASKS = 256,
    FIRST_BUCKET_BITS = 9,
    FIRST_SWEEP_TASKS = 16384,
    /* How far one thread's clock may lag another's without splitting a task in two. */
    SKEW_NS = 1000000,
};

const struct task task_blank = {.fate = FATE_REMAINING, .fate_ns = -1, .spawn_ns = -1};

static size_t bucket_count(const struct task_table *table)
{
    return (size_t)1 << (64 - table->shift);
}

struct task_table *tasks_create(const ember_trace *trace, const struct range *range)
{
    struct task_table *table = g_new(struct task_table, 1);
    *table = (struct task_table){
        .buckets = g_new0(struct task *, 1 << FIRST_BUCKET_BITS),
        .shift = 64 - FIRST_BUCKET_BITS,
        .sweep_at = FIRST_SWEEP_TASKS,
        .eager = (ember_trace_describe(trace)->types &
                  (EMBER_BIT(TASK_SUSPEND) | EMBER_BIT(TASK_NAME))) == 0,
        .slabs = g_ptr_array_new_with_free_func(g_free),
    };
    if (!range_is_whole(range, trace))
        table->orphans = g_array_new(FALSE, FALSE, sizeof(struct task));
    return table;
}

void tasks_destroy(struct task_table *table)
{
    g_free(table->buckets);
    g_ptr_array_unref(table->slabs);
    g_clear_pointer(&table->orphans, g_array_unref);
    g_free(table);
}

void tasks_make_room(struct task_table *table)
{
    struct task *slab = g_new(struct task, SLAB_TASKS);
    g_ptr_array_add(table->slabs, slab);
    for (uint32_t i = SLAB_TASKS; i-- > 0; table->spare = &slab[i])
        slab[i].next = table->spare;

    const size_t old_count = bucket_count(table);
    if (table->count < old_count / 2)
        return;
    g_autofree struct task **old = table->buckets;
    table->shift--;
    table->buckets = g_new0(struct task *, bucket_count(table));
    for (size_t i = 0; i < old_count; i++) {
        for (struct task *task = old[i], *next = NULL; task != NULL; task = next) {
            struct task **bucket = tasks_bucket(table, task->process, task->id);
            next = task->next;
            task->next = *bucket;
            *bucket = task;
        }
    }
}

static inline void count_spark(struct model_sparks *sparks, const struct range *range,
                               const struct task *task)
{
    if (range_holds(range, task->spawn_ns)) {
        sparks->created++;
        sparks->fates[task->fate_ns <= range->last_ns ? task->fate : FATE_REMAINING]++;
    } else if (task->spawn_ns < range->from_ns && range_holds(range, task->fate_ns)) {
        sparks->inherited++;
        sparks->fates[task->fate]++;
    }
}

static inline void count_task(const struct interpreter *interpreter, const struct task *task)
{
    if (task->spark)
        count_spark(&interpreter->model->sparks, &interpreter->range, task);
    else if (!task->spawned && task->fate != FATE_REMAINING)
        interpreter_oddity(interpreter, ODDITY_UNKNOWN_TASK, task->fate_thread, task->fate_ns);
    if (task->ran && range_holds(&interpreter->range, task->fate_ns)) {
        struct model_thread *thread = &interpreter->model->threads[task->fate_thread];
        thread->tasks++;
        thread->steals += task_was_stolen(task);
    }
    if (task->ran_in_range)
        histogram_add(&interpreter_site(interpreter, task->site)->tasks, task->own_ns);
    for (uint32_t i = 0; interpreter->tasks_observed && i < interpreter->observer_count; i++)
        if (interpreter->observers[i].task != NULL)
            interpreter->observers[i].task(interpreter->observers[i].user, task);
}

static inline void retire_at(const struct interpreter *interpreter, struct task **link)
{
    struct task_table *table = interpreter->tasks;
    struct task *task = *link;
    if (!task->spawned && table->orphans != NULL &&
        (task->ran_in_range || range_holds(&interpreter->range, task->fate_ns)))
        g_array_append_vals(table->orphans, task, 1);
    else
        count_task(interpreter, task);
    *link = task->next;
    task->next = table->spare;
    table->spare = task;
    table->count--;
}

void tasks_retire(const struct interpreter *interpreter, struct task *task)
{
    struct task **link = tasks_bucket(interpreter->tasks, task->process, task->id);
    while (*link != task)
        link = &(*link)->next;
    retire_at(interpreter, link);
}

static bool has_ended(const struct task *task)
{
    return task->open_runs == 0 && (task->ran ? task->done : task->fate != FATE_REMAINING);
}

/* A new task with the same id, or NULL if the old one is running. */
struct task *tasks_respawn(const struct interpreter *interpreter, const struct thread_state *thread,
                           struct task *task)
{
    if (!has_ended(task))
        interpreter_oddity(interpreter, ODDITY_RESPAWNED_TASK, thread->index, thread->now_ns);
    if (task->open_runs > 0)
        return NULL;
    const uint64_t id = task->id;
    tasks_retire(interpreter, task);
    return tasks_get(interpreter->tasks, thread->process, id);
}

void tasks_run_again(const struct interpreter *interpreter, struct task *task,
                     const struct thread_state *thread, const ember_event *event, int64_t time_ns)
{
    if (!task->ran && !(task->fate == FATE_FIZZLED && event->type == EMBER_EV_TASK_CLAIM))
        interpreter_oddity(interpreter, ODDITY_SECOND_FATE, thread->index, thread->now_ns);
    const bool is_earlier = time_ns < task->fate_ns || (time_ns == task->fate_ns && task->spawned &&
                                                        task->spawn_thread == thread->index);
    if (!task->ran || task->inferred || is_earlier)
        task_take_first_run(task, thread->index, event->type, time_ns);
    task->inferred = false;
}

void tasks_discard(const struct interpreter *interpreter, const struct thread_state *thread,
                   const ember_event *event)
{
    static const uint8_t fates[] = {
        [0] = FATE_GCD,
        [EMBER_FATE_FIZZLED] = FATE_FIZZLED,
        [EMBER_FATE_DUD] = FATE_DUD,
        [EMBER_FATE_OVERFLOWED] = FATE_OVERFLOWED,
        [EMBER_FATE_GCD] = FATE_GCD,
    };
    const uint64_t code = event->field[EMBER_F_TASK_DISCARD_FATE].u;
    const uint8_t fate = fates[code < G_N_ELEMENTS(fates) ? code : 0];
    struct task *task =
        tasks_get(interpreter->tasks, thread->process, event->field[EMBER_F_TASK_DISCARD_TASK].u);
    task->end_ns = MAX(task->end_ns, thread->now_ns);
    if (task->fate != FATE_REMAINING && !(task->ran && task->fate == fate))
        interpreter_oddity(interpreter, ODDITY_SECOND_FATE, thread->index, thread->now_ns);
    if (task->fate == FATE_REMAINING || (!task->ran && thread->now_ns < task->fate_ns)) {
        task->fate = fate;
        task->fate_ns = thread->now_ns;
        task->fate_thread = thread->index;
    }
    tasks_settle(interpreter, task);
}

void tasks_name(const struct interpreter *interpreter, const struct thread_state *thread,
                const ember_event *event)
{
    struct task *task =
        tasks_get(interpreter->tasks, thread->process, event->field[EMBER_F_TASK_NAME_TASK].u);
    task->end_ns = MAX(task->end_ns, thread->now_ns);
    if (event->field[EMBER_F_TASK_NAME_ROLE].u != EMBER_ROLE_TASK)
        task->role = (uint8_t)event->field[EMBER_F_TASK_NAME_ROLE].u;
    if (task->named && thread->now_ns < task->named_ns)
        return;
    task->named = true;
    task->named_ns = thread->now_ns;
    task->site = (uint32_t)event->field[EMBER_F_TASK_NAME_SITE].u;
}

void tasks_stray_done(const struct interpreter *interpreter, const struct thread_state *thread,
                      uint64_t id)
{
    struct task *task = tasks_get(interpreter->tasks, thread->process, id);
    task->end_ns = MAX(task->end_ns, thread->now_ns);
    task->done = true;
    if (task->fate == FATE_REMAINING) {
        task_take_first_run(task, thread->index, EMBER_EV_TASK_RUN, thread->now_ns);
        task->inferred = true;
    }
}

static void retire_where(const struct interpreter *interpreter, bool all, int64_t before_ns)
{
    const struct task_table *table = interpreter->tasks;
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (struct task **link = &table->buckets[i]; *link != NULL;) {
            if (all || (has_ended(*link) && (*link)->end_ns < before_ns))
                retire_at(interpreter, link);
            else
                link = &(*link)->next;
        }
    }
}

void tasks_sweep(const struct interpreter *interpreter, int64_t watermark_ns)
{
    struct task_table *table = interpreter->tasks;
    if (table->count < table->sweep_at)
        return;
    retire_where(interpreter, false, watermark_ns - SKEW_NS);
    /* A sweep visits every bucket, so as many new tasks must pay for the next one. */
    table->sweep_at = MAX(table->count + bucket_count(table) / 8, FIRST_SWEEP_TASKS);
}

static int by_process_and_id(const void *left, const void *right)
{
    const struct task *a = left, *b = right;
    return a->process != b->process ? EMBER_ORDER(a->process, b->process)
                                    : EMBER_ORDER(a->id, b->id);
}

/* The first orphan of `process` whose id is from `min` to `max`, or NULL. */
static struct task *find_orphan(const GArray *orphans, uint32_t process, uint64_t min, uint64_t max)
{
    struct task *tasks = (struct task *)orphans->data;
    const struct task key = {.process = process, .id = min};
    uint32_t low = 0, high = orphans->len;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (by_process_and_id(&tasks[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < orphans->len && tasks[low].process == process && tasks[low].id <= max ? &tasks[low]
                                                                                       : NULL;
}

static bool match_spawns(void *user, const struct walk_run *run, GError **error)
{
    (void)error;
    const struct interpreter *interpreter = user;
    const uint32_t process = ember_trace_thread(interpreter->metadata->trace, run->thread)->process;
    int64_t time_ns = run->watermark_ns;
    for (uint32_t i = run->first; i < run->end; i++) {
        const ember_event *event = &run->batch->events[i];
        time_ns = MAX(time_ns, event->time_ns);
        if (event->type != EMBER_EV_TASK_SPAWN)
            continue;
        const uint64_t id = event->field[EMBER_F_TASK_SPAWN_TASK].u;
        struct task *task = find_orphan(interpreter->tasks->orphans, process, id, id);
        /* A spawn within the range was seen, and belongs to another task with that id. */
        if (task != NULL && !range_holds(&interpreter->range, time_ns) &&
            (!task->spawned || time_ns < interpreter->range.from_ns))
            task_take_spawn(task, run->thread, event->field, time_ns);
    }
    return true;
}

bool tasks_retire_all(const struct interpreter *interpreter, const struct progress *progress,
                      GError **error)
{
    retire_where(interpreter, true, 0);
    GArray *orphans = interpreter->tasks->orphans;
    if (orphans == NULL || orphans->len == 0)
        return true;
    g_array_sort(orphans, by_process_and_id);

    ember_trace *trace = interpreter->metadata->trace;
    g_autoptr(GArray) chunks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t index = 0; index < ember_trace_describe(trace)->chunk_count; index++) {
        const ember_chunk_info *chunk = ember_trace_chunk(trace, index);
        if ((chunk->types & EMBER_BIT(TASK_SPAWN)) != 0 &&
            chunk->begin_ns - SKEW_NS <= interpreter->range.last_ns &&
            find_orphan(orphans, ember_trace_thread(trace, chunk->thread)->process,
                        chunk->min_spawned, chunk->max_spawned) != NULL)
            g_array_append_val(chunks, index);
    }
    if (!walk(trace, chunks, WALK_BY_CHUNK, match_spawns, (void *)interpreter, progress, error))
        return false;
    for (uint32_t i = 0; i < orphans->len; i++)
        count_task(interpreter, &g_array_index(orphans, struct task, i));
    return true;
}
