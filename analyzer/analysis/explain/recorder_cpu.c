#include "analysis/explain/recorder_cpu.h"

/* The trace has only the total, which is taken to be spread evenly over the run. */
static double recorder_cpu_ns(const struct trace_metadata *metadata, const struct range *range)
{
    const struct range whole = range_whole(metadata->trace);
    uint64_t most_ps = 0;
    for (uint32_t i = 0; i < metadata->process_count; i++)
        most_ps = MAX(most_ps, metadata->processes[i].cost_ps[EMBER_COST_RECORDER]);
    return (double)most_ps / 1000 * (double)(range->to_ns - range->from_ns) /
           (double)MAX(whole.to_ns - whole.from_ns, 1);
}

void attribute_recorder_cpu(struct attribution *table, const struct trace_metadata *metadata)
{
    struct attribution_entry *const all = (struct attribution_entry *)table->entries->data;
    double preempted_ns = 0;
    for (guint i = 0; i < table->entries->len; i++)
        preempted_ns += all[i].worst.kind == LOSS_PREEMPTED ? all[i].lost_ns : 0;
    struct loss moved = {.kind = LOSS_RECORDER,
                         .lost_ns =
                             MIN(recorder_cpu_ns(metadata, &table->options->range), preempted_ns)};
    if (moved.lost_ns <= 0)
        return;
    const double share = moved.lost_ns / preempted_ns;
    for (guint i = 0; i < table->entries->len; i++) {
        if (all[i].worst.kind != LOSS_PREEMPTED)
            continue;
        moved.gain_ns += share * all[i].gain_ns;
        all[i].gain_ns *= 1 - share;
        all[i].lost_ns *= 1 - share;
    }
    attribution_add(table, &moved, NULL);
}
