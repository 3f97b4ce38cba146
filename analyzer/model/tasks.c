#include "model/tasks.h"

enum { FIRST_SWEEP_TASKS = 16384 };

const struct task task_blank = {.fate = FATE_REMAINING, .fate_ns = -1, .spawn_ns = -1};

struct task_table *tasks_create(const struct model *model)
{
    const ember_trace *trace = model->metadata->trace;
    struct task_table *table = g_new(struct task_table, 1);
    *table = (struct task_table){
        .sweep_at = FIRST_SWEEP_TASKS,
        .eager = !trace_has(trace, CHANGE_BIT(SUSPEND) | CHANGE_BIT(RENAME)),
        .gap_edges = g_new0(GArray *, model->metadata->process_count),
        .process_count = model->metadata->process_count,
    };
    task_map_init(&table->live, sizeof(struct task));
    if (!range_is_whole(&model->range, trace))
        table->orphans = g_array_new(FALSE, FALSE, sizeof(struct task));
    return table;
}

void tasks_destroy(struct task_table *table)
{
    TASK_MAP_FOR_EACH (struct task, task, &table->live)
        g_free(task->suspension);
    for (uint32_t i = 0; table->orphans != NULL && i < table->orphans->len; i++)
        g_free(g_array_index(table->orphans, struct task, i).suspension);
    task_map_finish(&table->live);
    g_clear_pointer(&table->orphans, g_array_unref);
    for (uint32_t i = 0; i < table->process_count; i++)
        g_clear_pointer(&table->gap_edges[i], g_array_unref);
    g_free(table->gap_edges);
    g_free(table);
}

void tasks_lose_track(const struct thread_state *thread)
{
    GArray **edges = &thread->interpreter->tasks->gap_edges[thread->process];
    const int64_t until_ns = thread->in_gap ? thread->now_ns : -1;
    if (*edges == NULL)
        *edges = g_array_new(FALSE, FALSE, sizeof until_ns);
    g_array_append_val(*edges, until_ns);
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

HOT_INLINE void count_task(const struct interpreter *interpreter, const struct task *task)
{
    struct model *model = interpreter->model;
    if (task->spark)
        count_spark(&model->sparks, &interpreter->range, task);
    else if (!task->spawned && task->fate != FATE_REMAINING)
        interpreter_oddity(interpreter, ODDITY_UNKNOWN_TASK, task->fate_thread, task->fate_ns);
    if (task->ran && range_holds(&interpreter->range, task->fate_ns)) {
        model->threads[task->fate_thread].tasks++;
        model->threads[task->fate_thread].steals += task_was_stolen(task);
    }
    if (task->ran_in_range)
        histogram_add(&model_site(model, task->site)->tasks, task->own_ns);
    for (uint32_t i = 0; interpreter->tasks_observed && i < interpreter->observer_count; i++)
        if (interpreter->observers[i].retired != NULL)
            interpreter->observers[i].retired(interpreter->observers[i].user, task);
}

void tasks_retire(const struct interpreter *interpreter, struct task *task)
{
    struct task_table *table = interpreter->tasks;
    g_assert(task->open_runs == 0); /* or an activity would still point to it */
    if (G_UNLIKELY(task->suspension != NULL))
        tasks_end_suspension(
            interpreter, task,
            task->done ? 0 : interpreter->metadata->processes[task->process].info->end_ns);
    if (!task->spawned && table->orphans != NULL &&
        (task->ran_in_range || range_holds(&interpreter->range, task->fate_ns))) {
        g_array_append_vals(table->orphans, task, 1);
    } else {
        count_task(interpreter, task);
        if (G_UNLIKELY(task->suspension != NULL))
            g_free(task->suspension);
    }
    task_map_remove(&table->live, task);
}

void tasks_sweep(const struct interpreter *interpreter, int64_t watermark_ns)
{
    struct task_table *table = interpreter->tasks;
    if (table->live.count < table->sweep_at)
        return;
    TASK_MAP_FOR_EACH (struct task, task, &table->live)
        if (task_has_ended(task) && task->end_ns < watermark_ns - SKEW_NS)
            tasks_retire(interpreter, task);
    /* A sweep visits every bucket, so as many new tasks must pay for the next one. */
    table->sweep_at =
        MAX(table->live.count + task_map_bucket_count(&table->live) / 8, FIRST_SWEEP_TASKS);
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
    uint32_t at = 0;
    BINARY_SEARCH(at, orphans->len,
                  tasks[at].process != process ? tasks[at].process < process : tasks[at].id < min);
    return at < orphans->len && tasks[at].process == process && tasks[at].id <= max ? &tasks[at]
                                                                                    : NULL;
}

static void adopt_orphan(void *user, const struct thread_state *thread, const struct change *change)
{
    const struct interpreter *interpreter = user;
    const struct transition *spawn = &change->transition;
    struct task *task =
        find_orphan(interpreter->tasks->orphans, thread->process, spawn->id, spawn->id);
    /* A spawn within the range was seen, and belongs to another task with that id. */
    if (task != NULL && !range_holds(&interpreter->range, thread->now_ns) &&
        (!task->spawned || thread->now_ns < interpreter->range.from_ns))
        task_take_spawn(task, spawn, thread->index, thread->now_ns);
}

bool tasks_retire_all(const struct interpreter *interpreter, const struct progress *progress,
                      GError **error)
{
    TASK_MAP_FOR_EACH (struct task, task, &interpreter->tasks->live)
        tasks_retire(interpreter, task);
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
    const struct observer observer = {
        .user = (void *)interpreter, .wants = CHANGE_BIT(SPAWN), .change = adopt_orphan};
    if (!model_replay_chunks(interpreter->metadata, chunks, &observer, progress, error))
        return false;
    for (uint32_t i = 0; i < orphans->len; i++)
        count_task(interpreter, &g_array_index(orphans, struct task, i));
    return true;
}
