/* Sparks that have no ids: their fates, from each thread's totals and its steps since, and their
 * sizes. One runs within a task, from its step until that task starts another or ends. */
#include "analysis/summary/parts.h"

/* A thread's running totals, as in spark_totals, less what its pool holds. */
struct tally {
    uint64_t field[EMBER_F_SPARK_TOTALS_REMAINING];
};

struct counts {
    struct tally before, after; /* at the range's start, and so far */
};

struct running_spark {
    struct task_key key;
    int64_t own_ns; /* the task's, at the start */
    bool began_in_range;
};

struct sparks {
    struct summary *summary;
    const struct trace_metadata *metadata;
    struct range range;
    GHashTable *running;
    struct counts threads[];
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

G_GNUC_NO_INLINE static void start_spark(const struct sparks *sparks,
                                         const struct thread_state *thread)
{
    const struct ember_frame *frame = thread_task(thread);
    const struct task *task = frame != NULL ? frame->user : NULL;
    if (task == NULL)
        return;
    const struct running_spark next = {
        {task->id, task->process}, task->own_ns, range_holds(&sparks->range, thread->now_ns)};
    struct running_spark *spark = g_hash_table_lookup(sparks->running, &next.key);
    if (spark == NULL) {
        g_hash_table_add(sparks->running, g_memdup2(&next, sizeof next));
        return;
    }
    add_size(sparks->summary, spark, task);
    *spark = next;
}

static void take_task(void *user, const struct task *task)
{
    const struct sparks *sparks = user;
    const struct running_spark *spark =
        g_hash_table_lookup(sparks->running, &(struct task_key){task->id, task->process});
    if (spark == NULL)
        return;
    add_size(sparks->summary, spark, task);
    g_hash_table_remove(sparks->running, spark);
}

static const uint8_t COUNTED_IN[] = {
    [EMBER_STEP_CREATED] = EMBER_F_SPARK_TOTALS_POOLED,
    [EMBER_STEP_DUD] = EMBER_F_SPARK_TOTALS_DUD,
    [EMBER_STEP_OVERFLOWED] = EMBER_F_SPARK_TOTALS_OVERFLOWED,
    [EMBER_STEP_RUN] = EMBER_F_SPARK_TOTALS_CONVERTED,
    [EMBER_STEP_STOLEN] = EMBER_F_SPARK_TOTALS_CONVERTED,
    [EMBER_STEP_FIZZLED] = EMBER_F_SPARK_TOTALS_FIZZLED,
    [EMBER_STEP_GCD] = EMBER_F_SPARK_TOTALS_GCD,
};

bool summary_total_of_step(uint64_t step, uint32_t *field)
{
    if (step >= G_N_ELEMENTS(COUNTED_IN))
        return false;
    *field = COUNTED_IN[step];
    return true;
}

static void take_event(void *user, const struct thread_state *thread, const ember_event *event)
{
    struct sparks *sparks = user;
    struct counts *counts = &sparks->threads[thread->index];
    uint32_t index = 0;
    if (event->type == EMBER_EV_SPARK_TOTALS) {
        for (size_t i = 0; i < G_N_ELEMENTS(counts->after.field); i++)
            counts->after.field[i] = event->field[i].u;
    } else if (summary_total_of_step(event->field[EMBER_F_SPARK_STEP_STEP].u, &index)) {
        counts->after.field[index]++;
        if (index == EMBER_F_SPARK_TOTALS_CONVERTED)
            start_spark(sparks, thread);
    }
    if (thread->now_ns < sparks->range.from_ns)
        counts->before = counts->after;
}

static void take_steps(void *user, const struct thread_state *thread, const ember_event *first,
                       const ember_event *end)
{
    struct tally *after = &((struct sparks *)user)->threads[thread->index].after;
    for (const ember_event *event = first; event < end; event++) {
        uint32_t index = 0;
        if (summary_total_of_step(event->field[EMBER_F_SPARK_STEP_STEP].u, &index))
            after->field[index]++;
    }
}

static struct observer start(struct summary *summary, const struct trace_metadata *metadata,
                             const struct range *range)
{
    struct sparks *sparks =
        g_malloc0(sizeof *sparks + metadata->thread_count * sizeof(struct counts));
    *sparks = (struct sparks){summary, metadata, *range, task_notes_create()};
    for (uint32_t i = 1; i < SUMMARY_SPARK_BINS; i++)
        summary->spark_bins[i].from_ns = i == 1 ? 1000 : summary->spark_bins[i - 1].from_ns * 10;
    return (struct observer){
        .user = sparks,
        .types = EMBER_BIT(SPARK_TOTALS) | EMBER_BIT(SPARK_STEP),
        .event = take_event,
        .steps = take_steps,
        .task = metadata_has(metadata, EMBER_BIT(SPARK_STEP)) ? take_task : NULL,
    };
}

static uint64_t excess(uint64_t a, uint64_t b)
{
    return a - MIN(a, b);
}

static uint64_t left_pool(const struct tally *tally)
{
    return tally->field[EMBER_F_SPARK_TOTALS_CONVERTED] + tally->field[EMBER_F_SPARK_TOTALS_GCD] +
           tally->field[EMBER_F_SPARK_TOTALS_FIZZLED];
}

/* Nothing says which spark met which fate, so all that the pools held at the start are inherited.
 */
static void add_fates(const struct sparks *sparks, struct model_sparks *into)
{
    struct tally before = {0}, within = {0};
    for (uint32_t thread = 0; thread < sparks->metadata->thread_count; thread++) {
        const struct counts *counts = &sparks->threads[thread];
        for (size_t i = 0; i < G_N_ELEMENTS(within.field); i++) {
            before.field[i] += counts->before.field[i];
            within.field[i] += excess(counts->after.field[i], counts->before.field[i]);
        }
    }
    const uint64_t inherited =
        excess(before.field[EMBER_F_SPARK_TOTALS_POOLED], left_pool(&before));
    /* A spark whose creation was lost was created all the same. */
    const uint64_t pooled =
        MAX(within.field[EMBER_F_SPARK_TOTALS_POOLED], excess(left_pool(&within), inherited));
    into->inherited += inherited;
    into->created += pooled + within.field[EMBER_F_SPARK_TOTALS_DUD] +
                     within.field[EMBER_F_SPARK_TOTALS_OVERFLOWED];
    into->fates[FATE_CONVERTED] += within.field[EMBER_F_SPARK_TOTALS_CONVERTED];
    into->fates[FATE_OVERFLOWED] += within.field[EMBER_F_SPARK_TOTALS_OVERFLOWED];
    into->fates[FATE_DUD] += within.field[EMBER_F_SPARK_TOTALS_DUD];
    into->fates[FATE_GCD] += within.field[EMBER_F_SPARK_TOTALS_GCD];
    into->fates[FATE_FIZZLED] += within.field[EMBER_F_SPARK_TOTALS_FIZZLED];
    into->fates[FATE_REMAINING] += inherited + pooled - left_pool(&within);
}

static void finish(void *user)
{
    g_autofree struct sparks *sparks = user;
    struct summary *summary = sparks->summary;
    g_hash_table_unref(sparks->running);
    if (summary->model == NULL)
        return;
    summary->has_sparks =
        summary->has_tasks ||
        metadata_has(sparks->metadata, EMBER_BIT(SPARK_TOTALS) | EMBER_BIT(SPARK_STEP));
    for (uint32_t i = 0; i < sparks->metadata->process_count; i++)
        if (g_strcmp0(metadata_fact(&sparks->metadata->processes[i], "sparks"), "not counted") == 0)
            summary->has_sparks = false;
    summary->sparks = summary->model->sparks;
    if (summary->has_sparks)
        add_fates(sparks, &summary->sparks);
}

const struct part sparks_part = {start, finish};
