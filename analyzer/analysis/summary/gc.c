/* Garbage collection: its pauses, the time to stop the world, concurrent phases, the bytes that are
 * allocated, copied and kept, and how evenly the collectors share their work. */
#include <math.h>

#include "analysis/summary/parts.h"

/* Makes the summary list that generation. */
static struct summary_generation *generation_at(struct summary *summary, uint64_t number)
{
    const uint32_t index = (uint32_t)MIN(number, SUMMARY_MAX_GENERATIONS - 1);
    summary->generation_count = MAX(summary->generation_count, index + 1);
    return &summary->generations[index];
}

static void take_statistics(struct gathering *gathering, const struct gc_stats *stats)
{
    struct summary *summary = gathering->summary;
    struct summary_generation *generation = generation_at(summary, stats->generation);
    int64_t *slop_bytes = &gathering->max_slop_bytes[generation - summary->generations];
    *slop_bytes = MAX(*slop_bytes, add_capped(0, stats->slop_bytes));
    summary->heap.copied_bytes = add_capped(summary->heap.copied_bytes, stats->copied_bytes);
    if (stats->threads <= 1)
        return;
    generation->parallel++;
    gathering->most_threads = MAX(gathering->most_threads, stats->threads);
    gathering->copied_bytes += (double)stats->parallel_bytes;
    gathering->busiest_bytes += (double)stats->busiest_bytes;
    gathering->balanced_bytes += (double)stats->balanced_bytes;
    gathering->lacks_balanced |= stats->balanced_bytes == UNKNOWN;
}

static void take_stretch(const struct gathering *gathering, const struct activity *stretch)
{
    const int64_t length_ns =
        range_overlap_ns(&gathering->range, stretch->begin_ns, stretch->end_ns);
    if (length_ns == 0 && !range_holds(&gathering->range, stretch->begin_ns))
        return;
    if (stretch->variety == EMBER_STRETCH_GC_CONCURRENT)
        histogram_add(&gathering->summary->concurrent, length_ns);
    else if (stretch->variety == EMBER_STRETCH_GC_SYNC)
        histogram_add(&gathering->summary->concurrent_syncs, length_ns);
}

static void take_collection(struct summary *summary, const struct range *range,
                            const struct thread_state *thread, const struct activity *collection)
{
    const int64_t pause_ns = range_overlap_ns(range, collection->begin_ns, collection->end_ns);
    const bool began_here = range_holds(range, collection->begin_ns);
    int64_t *collecting_ns = &summary->threads[thread->index].collecting_ns;
    *collecting_ns = add_capped(*collecting_ns, (uint64_t)pause_ns);
    if (collection->variety == EMBER_SCOPE_HELPER || (!began_here && pause_ns == 0))
        return;

    struct summary_generation *generation = generation_at(summary, collection->id);
    generation->collections += began_here;
    if (generation->pauses.count == 0 || pause_ns > generation->pauses.max)
        generation->longest_pause_at_ns = collection->begin_ns;
    histogram_add(&generation->pauses, pause_ns);
}

static void on_closed(void *user, const struct thread_state *thread, const struct activity *closed)
{
    const struct gathering *gathering = user;
    if (closed->kind == ACTIVITY_GC)
        take_collection(gathering->summary, &gathering->range, thread, closed);
}

static void on_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct gathering *gathering = user;
    struct summary_heap *heap = &gathering->summary->heap;
    int64_t *requested_ns = &gathering->requested_ns[thread->index];
    const bool counts = range_holds(&gathering->range, thread->now_ns);
    if (change->kind == CHANGE_GC_REQUEST || change->kind == CHANGE_GAP_BEGIN) {
        *requested_ns = change->kind == CHANGE_GC_REQUEST ? thread->now_ns : UNKNOWN;
    } else if (change->kind == CHANGE_GC_BEGIN && change->activity != NULL &&
               change->activity->variety == EMBER_SCOPE_WORLD) {
        if (range_holds(&gathering->range, *requested_ns))
            histogram_add(&gathering->summary->stopping, thread->now_ns - *requested_ns);
        *requested_ns = UNKNOWN;
    } else if (change->kind == CHANGE_STRETCH) {
        take_stretch(gathering, change->activity);
    } else if (change->kind == CHANGE_HEAP_INFO) {
        gathering->declared_generations = MAX(gathering->declared_generations, change->generations);
    } else if (change->kind == CHANGE_GC_STATS && counts) {
        take_statistics(gathering, &change->gc_stats);
    } else if (change->kind == CHANGE_HEAP_LIVE && counts) {
        heap->max_residency_bytes = MAX(heap->max_residency_bytes, change->level.value);
    } else if (change->kind == CHANGE_HEAP_SIZE && counts) {
        heap->max_size_bytes = MAX(heap->max_size_bytes, change->level.value);
    }
}

struct observer summary_start_gc(struct gathering *gathering)
{
    const ember_trace *trace = gathering->metadata->trace;
    gathering->requested_ns = g_new(int64_t, gathering->metadata->thread_count);
    for (uint32_t i = 0; i < gathering->metadata->thread_count; i++)
        gathering->requested_ns[i] = UNKNOWN;
    for (uint32_t i = 0; i < SUMMARY_MAX_GENERATIONS; i++)
        gathering->max_slop_bytes[i] = UNKNOWN;
    gathering->summary->heap = (struct summary_heap){
        .allocated_bytes = trace_has(trace, CHANGE_BIT(ALLOCATED)) ? 0 : UNKNOWN,
        .copied_bytes = trace_has(trace, CHANGE_BIT(GC_STATS)) ? 0 : UNKNOWN,
        .max_residency_bytes = UNKNOWN,
        .max_slop_bytes = UNKNOWN,
        .max_size_bytes = UNKNOWN,
    };
    return (struct observer){
        .user = gathering,
        .wants = CHANGE_BIT(GC_REQUEST) | CHANGE_BIT(GC_BEGIN) | CHANGE_BIT(GAP_BEGIN) |
                 CHANGE_BIT(STRETCH) | CHANGE_BIT(GC_STATS) | CHANGE_BIT(HEAP_INFO) |
                 CHANGE_BIT(HEAP_SIZE) | CHANGE_BIT(HEAP_LIVE),
        .change = on_change,
        .closed = trace_has(trace, CHANGE_BIT(GC_BEGIN)) ? on_closed : NULL,
    };
}

/* Without the balanced bytes, it goes by how much the threads together outdid the busiest one. */
static double work_balance(const struct gathering *sums)
{
    if (!sums->lacks_balanced)
        return sums->copied_bytes > 0 ? sums->balanced_bytes / sums->copied_bytes : NAN;
    return sums->busiest_bytes > 0
               ? (sums->copied_bytes / sums->busiest_bytes - 1) / (double)(sums->most_threads - 1)
               : NAN;
}

void summary_finish_gc(struct gathering *gathering)
{
    struct summary *summary = gathering->summary;
    g_free(gathering->requested_ns);
    for (uint32_t i = 0; summary->model != NULL && i < summary->model->thread_count; i++) {
        const struct model_thread *thread = &summary->model->threads[i];
        if (summary->heap.allocated_bytes != UNKNOWN)
            summary->heap.allocated_bytes =
                add_capped(summary->heap.allocated_bytes,
                           thread->totals.allocated_bytes - thread->totals_before.allocated_bytes);
    }
    summary->work_balance = work_balance(gathering);
    if (gathering->declared_generations > 0)
        generation_at(summary, gathering->declared_generations - 1);
    /* Slop goes with residency: it is that of the full collections. */
    if (summary->generation_count > 0 && summary->heap.max_residency_bytes != UNKNOWN)
        summary->heap.max_slop_bytes = gathering->max_slop_bytes[summary->generation_count - 1];
    /* A range can hold the statistics of a collection that began before it. */
    for (uint32_t i = 0; i < summary->generation_count; i++)
        summary->generations[i].parallel =
            MIN(summary->generations[i].parallel, summary->generations[i].collections);
}
