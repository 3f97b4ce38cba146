/* A spawn's cost lies between its event and the thread's next, along with any work of the
 * program's. Where a quarter of those gaps are too short to hold work worth the name, they are the
 * cost. */
#include "model/spawn_cost.h"

#include "model/model.h"

enum { CHUNKS_A_THREAD = 3, MOST_GAPS = 20000, LEAST_GAPS = 200, LONGEST_COST_NS = 1000 };

static void add_gaps(struct histogram *gaps, const ember_batch *batch)
{
    for (uint32_t i = 0; i + 1 < batch->event_count; i++) {
        const ember_event *event = &batch->events[i], *next = event + 1;
        if (event->type == EMBER_EV_TASK_SPAWN &&
            event->field[EMBER_F_TASK_SPAWN_SPARK].u == EMBER_SPARK_TRUE &&
            !ember_event_is_from_outside(next->type) && next->time_ns >= event->time_ns)
            histogram_add(gaps, next->time_ns - event->time_ns);
    }
}

/* A chunk that cannot be read is left for the analysis itself to report. */
static void measure_thread(struct histogram *gaps, ember_trace *trace, uint32_t thread,
                           ember_batch *batch)
{
    const ember_thread_info *info = ember_trace_thread(trace, thread);
    for (uint32_t i = 0; i < info->chunk_count; i += 1 + info->chunk_count / CHUNKS_A_THREAD) {
        ember_error error;
        if (ember_trace_chunk(trace, info->first_chunk + i)->types & EMBER_BIT(TASK_SPAWN) &&
            ember_trace_read(trace, info->first_chunk + i, batch, &error))
            add_gaps(gaps, batch);
    }
}

double spawn_cost_ns(const struct trace_metadata *metadata, uint32_t process)
{
    const struct process_metadata *own = &metadata->processes[process];
    /* Without edges, sparks have no ids, and so no spawns to measure from. */
    if (own->cost_ps[EMBER_COST_SPAWN] != 0 || (own->capabilities & CAN_EDGES) == 0)
        return (double)own->cost_ps[EMBER_COST_SPAWN] / 1000;

    struct histogram gaps = {0};
    g_autoptr(ember_batch) batch = ember_batch_create();
    for (uint32_t i = 0; batch != NULL && i < own->info->thread_count && gaps.count < MOST_GAPS;
         i++)
        measure_thread(&gaps, metadata->trace, own->info->first_thread + i, batch);

    const double gap_ns = gaps.count >= LEAST_GAPS ? (double)histogram_percentile(&gaps, 25) : 0;
    histogram_finish(&gaps);
    return gap_ns < LONGEST_COST_NS ? MAX(gap_ns - (double)own->cost_ps[EMBER_COST_EVENT] / 1000, 0)
                                    : 0;
}
