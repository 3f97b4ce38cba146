/* The time that tasks spend off their threads, and the fates and sizes of sparks that have no ids.
 * Such a spark runs within a task, from its start until that task starts another or ends. */
#include "analysis/summary/parts.h"
#include "model/sites.h"

struct running_spark {
    int64_t own_ns; /* that of the task, at the spark's start */
    bool began_in_range;
};

static void add_size(struct summary *summary, const struct running_spark *spark,
                     const struct task *task)
{
    const int64_t size_ns = task->own_ns - spark->own_ns;
    if (size_ns < 0 || (size_ns == 0 && !spark->began_in_range))
        return;
    histogram_add(&summary->spark_times, size_ns);
    struct summary_bin *bin = &summary->spark_bins[SUMMARY_SPARK_BINS - 1];
    while (size_ns < bin->from_ns)
        bin--;
    bin->count++;
    bin->total_ns += (double)size_ns;
}

static void on_spark_start(void *user, const struct thread_state *thread,
                           const struct change *change G_GNUC_UNUSED)
{
    struct gathering *gathering = user;
    const struct task *task = thread_task(thread) != NULL ? thread_task(thread)->task : NULL;
    if (task == NULL)
        return;
    struct running_spark *spark =
        task_map_find(&gathering->running_sparks, task->process, task->id);
    if (spark != NULL)
        add_size(gathering->summary, spark, task);
    else
        spark = task_map_add(&gathering->running_sparks, task->process, task->id);
    *spark = (struct running_spark){task->own_ns, range_holds(&gathering->range, thread->now_ns)};
}

static void add_blocked(struct gathering *gathering, const struct task *task)
{
    struct summary_blocked *row = task_map_get(&gathering->blocked, 0, task->site);
    row->site = task->site;
    row->running_ns += (double)task->own_ns;
    if (role_is_thread(task->role) && task->spawned && task->ran)
        row->ready_ns += (double)range_overlap_ns(&gathering->range, task->spawn_ns, task->fate_ns);
    if (task->suspension == NULL)
        return;
    row->ready_ns += (double)task->suspension->total_ready_ns;
    for (uint32_t reason = 0; reason < REASON_COUNT; reason++)
        row->blocked_ns[reason] += (double)task->suspension->total_blocked_ns[reason];
}

static void on_retired(void *user, const struct task *task)
{
    struct gathering *gathering = user;
    if ((task->suspension != NULL && (task->spawned || task->ran)) ||
        (role_is_thread(task->role) && metadata_holds(gathering->metadata, HOLDS_SUSPENSIONS)))
        add_blocked(gathering, task);
    struct running_spark *spark =
        task_map_find(&gathering->running_sparks, task->process, task->id);
    if (spark == NULL)
        return;
    add_size(gathering->summary, spark, task);
    task_map_remove(&gathering->running_sparks, spark);
}

struct observer summary_start_tasks(struct gathering *gathering)
{
    struct summary_bin *bins = gathering->summary->spark_bins;
    for (uint32_t i = 1; i < SUMMARY_SPARK_BINS; i++)
        bins[i].from_ns = i == 1 ? 1000 : bins[i - 1].from_ns * 10;
    task_map_init(&gathering->running_sparks, sizeof(struct running_spark));
    task_map_init(&gathering->blocked, sizeof(struct summary_blocked));
    const bool needed =
        trace_has(gathering->metadata->trace, CHANGE_BIT(SUSPEND) | CHANGE_BIT(SPARK_START));
    return (struct observer){.user = gathering,
                             .wants = CHANGE_BIT(SPARK_START),
                             .change = on_spark_start,
                             .retired = needed ? on_retired : NULL};
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a - MIN(a, b);
}

/* Nothing says which spark met which fate, so all that the pools held at the start are inherited.
 */
static void add_fates(const struct model *model, struct model_sparks *into)
{
    struct spark_totals before = {0}, within = {0};
    for (uint32_t index = 0; index < model->thread_count; index++) {
        const struct model_thread *thread = &model->threads[index];
        for (uint32_t i = 0; i < SPARK_COUNTERS; i++) {
            before.count[i] += thread->totals_before.sparks.count[i];
            within.count[i] +=
                excess(thread->totals.sparks.count[i], thread->totals_before.sparks.count[i]);
        }
    }
    const uint64_t inherited = excess(before.count[SPARKS_POOLED], sparks_taken(&before));
    /* A spark whose creation was lost was created all the same. */
    const uint64_t pooled =
        MAX(within.count[SPARKS_POOLED], excess(sparks_taken(&within), inherited));
    into->inherited += inherited;
    into->created += pooled + within.count[FATE_DUD] + within.count[FATE_OVERFLOWED];
    for (uint32_t fate = 0; fate < FATE_REMAINING; fate++)
        into->fates[fate] += within.count[fate];
    into->fates[FATE_REMAINING] += inherited + pooled - sparks_taken(&within);
}

double summary_blocked_ns(const struct summary_blocked *blocked)
{
    double total_ns = 0;
    for (uint32_t reason = 0; reason < REASON_COUNT; reason++)
        total_ns += blocked->blocked_ns[reason];
    return total_ns;
}

static int by_running_time(const void *left, const void *right, void *trace)
{
    const struct summary_blocked *a = left, *b = right;
    const int order = EMBER_ORDER(b->running_ns, a->running_ns);
    return order != 0 ? order : site_order(trace, a->site, b->site);
}

void summary_finish_tasks(struct gathering *gathering)
{
    struct summary *summary = gathering->summary;
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct summary_blocked));
    TASK_MAP_FOR_EACH (struct summary_blocked, row, &gathering->blocked)
        if (row->running_ns + row->ready_ns + summary_blocked_ns(row) > 0)
            g_array_append_vals(rows, row, 1);
    g_array_sort_with_data(rows, by_running_time, gathering->metadata->trace);
    summary->blocked_count = rows->len;
    summary->blocked = (struct summary_blocked *)g_array_free(rows, FALSE);
    task_map_finish(&gathering->blocked);
    task_map_finish(&gathering->running_sparks);
    if (summary->model == NULL)
        return;

    /* A count would be too low if any process may have made sparks that it cannot count. */
    summary->has_sparks = metadata_can(gathering->metadata, CAN_SPARKS);
    for (uint32_t i = 0; i < gathering->metadata->process_count; i++) {
        const struct process_metadata *process = &gathering->metadata->processes[i];
        if ((process->capabilities & CAN_SPARKS) == 0 &&
            ((process->contents & HOLDS_TASKS) != 0 || (process->omitted & EMBER_CLASS_TASKS) != 0))
            summary->has_sparks = false;
    }
    summary->sparks = summary->model->sparks;
    if (summary->has_sparks)
        add_fates(summary->model, &summary->sparks);
}
