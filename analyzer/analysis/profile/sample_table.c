#include "analysis/profile/sample_table.h"

#include "model/model.h"

static void take_sample(void *user, const struct thread_state *thread, const struct change *change)
{
    struct sample_table *table = user;
    const struct sample *sample = &change->sample;
    const struct activity *top = thread_top(thread);

    if (sample->state == EMBER_SAMPLE_ASLEEP || sample->duration_ns <= 0)
        return;
    *array_push(&table->threads[thread->index]) = (struct timed_sample){
        .time_ns = thread->now_ns,
        .duration_ns = sample->duration_ns,
        .stack = sample->stack,
        .in_kernel = sample_is_in_kernel(sample),
        .spins = (sample->spin == EMBER_SPIN_LOCK || sample->spin == EMBER_SPIN_FLAG) &&
                 (top == NULL ? !thread->worker : top->kind == ACTIVITY_TASK),
    };
    table->stack_count = MAX(table->stack_count, sample->stack + 1);
}

struct sample_table *sample_table_create(const struct trace_metadata *metadata,
                                         const struct progress *progress, GError **error)
{
    struct sample_table *table = g_new0(struct sample_table, 1);
    const struct observer observer = {
        .user = table, .wants = CHANGE_BIT(SAMPLE), .change = take_sample};

    table->threads = g_new0(struct timed_samples, metadata->thread_count);
    table->thread_count = metadata->thread_count;
    if (trace_has(metadata->trace, CHANGE_BIT(SAMPLE)) &&
        !model_scan(metadata, &observer, 0, INT64_MAX, progress, error))
        g_clear_pointer(&table, sample_table_destroy);
    return table;
}

void sample_table_destroy(struct sample_table *table)
{
    if (table == NULL)
        return;
    for (uint32_t i = 0; i < table->thread_count; i++)
        free(table->threads[i].items);
    g_free(table->threads);
    g_free(table);
}

uint32_t timed_samples_seek(const struct timed_samples *samples, int64_t time_ns)
{
    uint32_t at = 0;
    BINARY_SEARCH(at, (uint32_t)samples->count, samples->items[at].time_ns < time_ns);
    return at;
}
