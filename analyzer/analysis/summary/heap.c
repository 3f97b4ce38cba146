/* The bytes that are allocated, copied and kept, and how evenly collections share their work. */
#include <math.h>

#include "analysis/summary/parts.h"

struct heap {
    struct summary *summary;
    struct range range;
    uint64_t declared_generations;
    int64_t max_slop_bytes[SUMMARY_MAX_GENERATIONS];

    /* Of the parallel collections. */
    double copied_bytes, balanced_bytes, busiest_bytes;
    uint64_t most_threads;
    bool lacks_balanced;

    uint64_t allocated_bytes[]; /* each thread's latest total */
};

static void raise_to(int64_t *most, ember_value value)
{
    *most = MAX(*most, (int64_t)MIN(value.u, INT64_MAX));
}

static void take_statistics(struct heap *heap, const ember_value *field)
{
    struct summary *summary = heap->summary;
    struct summary_generation *generation =
        generation_at(summary, field[EMBER_F_GC_STATS_GENERATION].u);
    raise_to(&heap->max_slop_bytes[generation - summary->generations],
             field[EMBER_F_GC_STATS_SLOP]);
    summary->heap.copied_bytes =
        add_capped(summary->heap.copied_bytes, field[EMBER_F_GC_STATS_COPIED].u);
    if (field[EMBER_F_GC_STATS_THREADS].u <= 1)
        return;
    generation->parallel++;
    heap->most_threads = MAX(heap->most_threads, field[EMBER_F_GC_STATS_THREADS].u);
    heap->copied_bytes += (double)field[EMBER_F_GC_STATS_PARALLEL_COPIED].u;
    heap->busiest_bytes += (double)field[EMBER_F_GC_STATS_MAX_COPIED].u;
    heap->balanced_bytes += (double)(field[EMBER_F_GC_STATS_BALANCED].u - 1);
    heap->lacks_balanced |= field[EMBER_F_GC_STATS_BALANCED].u == 0;
}

static void take_event(void *user, const struct thread_state *thread, const ember_event *event)
{
    struct heap *heap = user;
    struct summary_heap *figures = &heap->summary->heap;
    const ember_value *field = event->field;
    const bool counts = range_holds(&heap->range, thread->now_ns);
    if (event->type == EMBER_EV_HEAP_INFO) {
        heap->declared_generations =
            MAX(heap->declared_generations, field[EMBER_F_HEAP_INFO_GENERATIONS].u);
    } else if (event->type == EMBER_EV_HEAP_ALLOCATED) {
        uint64_t *before = &heap->allocated_bytes[thread->index];
        const uint64_t total = MAX(field[EMBER_F_HEAP_ALLOCATED_BYTES].u, *before);
        figures->allocated_bytes =
            add_capped(figures->allocated_bytes, counts ? total - *before : 0);
        *before = total;
    } else if (counts && event->type == EMBER_EV_GC_STATS) {
        take_statistics(heap, field);
    } else if (counts && event->type == EMBER_EV_HEAP_LIVE) {
        raise_to(&figures->max_residency_bytes, field[EMBER_F_HEAP_LIVE_BYTES]);
    } else if (counts) {
        raise_to(&figures->max_size_bytes, field[EMBER_F_HEAP_SIZE_BYTES]);
    }
}

static struct observer start(struct summary *summary, const struct trace_metadata *metadata,
                             const struct range *range)
{
    struct heap *heap = g_malloc0(sizeof *heap + metadata->thread_count * sizeof(uint64_t));
    *heap = (struct heap){.summary = summary, .range = *range};
    for (uint32_t i = 0; i < SUMMARY_MAX_GENERATIONS; i++)
        heap->max_slop_bytes[i] = UNKNOWN;
    summary->heap = (struct summary_heap){
        .allocated_bytes = metadata_has(metadata, EMBER_BIT(HEAP_ALLOCATED)) ? 0 : UNKNOWN,
        .copied_bytes = metadata_has(metadata, EMBER_BIT(GC_STATS)) ? 0 : UNKNOWN,
        .max_residency_bytes = UNKNOWN,
        .max_slop_bytes = UNKNOWN,
        .max_size_bytes = UNKNOWN,
    };
    return (struct observer){
        .user = heap,
        .types = EMBER_BIT(GC_STATS) | EMBER_BIT(HEAP_INFO) | EMBER_BIT(HEAP_ALLOCATED) |
                 EMBER_BIT(HEAP_SIZE) | EMBER_BIT(HEAP_LIVE),
        .event = take_event,
    };
}

/* Failing the balanced bytes, by how much the threads together outdid the busiest one. */
static double work_balance(const struct heap *heap)
{
    if (!heap->lacks_balanced)
        return heap->copied_bytes > 0 ? heap->balanced_bytes / heap->copied_bytes : NAN;
    return heap->busiest_bytes > 0
               ? (heap->copied_bytes / heap->busiest_bytes - 1) / (double)(heap->most_threads - 1)
               : NAN;
}

static void finish(void *user)
{
    g_autofree struct heap *heap = user;
    struct summary *summary = heap->summary;
    summary->work_balance = work_balance(heap);
    if (heap->declared_generations > 0)
        generation_at(summary, heap->declared_generations - 1);
    /* Slop goes with residency: it is that of the full collections. */
    if (summary->generation_count > 0 && summary->heap.max_residency_bytes != UNKNOWN)
        summary->heap.max_slop_bytes = heap->max_slop_bytes[summary->generation_count - 1];
    /* A range can hold the statistics of a collection that began before it. */
    for (uint32_t i = 0; i < summary->generation_count; i++)
        summary->generations[i].parallel =
            MIN(summary->generations[i].parallel, summary->generations[i].collections);
}

const struct part heap_part = {start, finish};
