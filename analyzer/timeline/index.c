#include "timeline/index.h"

#include "timeline/overview.h"

struct index *index_create_empty(void)
{
    static const guint sizes[PART_COUNT] = {
        [PART_TEXT] = sizeof(char),
        [PART_SITES] = sizeof(struct index_site),
        [PART_SERIES] = sizeof(struct series),
        [PART_ROWS] = sizeof(struct index_row),
        [PART_MEMBERS] = sizeof(uint32_t),
        [PART_BARS] = sizeof(struct bar),
        [PART_GRAPHS] = sizeof(struct index_graph),
        [PART_POINTS] = sizeof(struct point),
        [PART_MARKS] = sizeof(struct index_mark),
        [PART_OVERVIEW] = sizeof(struct overview_totals),
    };
    struct index *index = g_new0(struct index, 1);

    for (uint32_t i = 0; i < PART_COUNT; i++)
        index->part[i] = g_array_sized_new(FALSE, FALSE, sizes[i], 1);
    nodes_init(&index->nodes);
    return index;
}

void index_destroy(struct index *index)
{
    if (index == NULL)
        return;
    for (uint32_t i = 0; i < PART_COUNT; i++)
        g_array_unref(index->part[i]);
    nodes_finish(&index->nodes);
    g_free(index);
}

ember_site_info index_site(const struct index *index, ember_trace *trace, uint32_t site)
{
    if ((site & INDEX_SITE) == 0)
        return *ember_trace_site(trace, site);
    const struct index_site *own =
        index_at(index, PART_SITES, struct index_site, site & ~INDEX_SITE);
    return (ember_site_info){index_text(index, own->name), index_text(index, own->file), own->line};
}

struct plot index_plot(const struct index *index, uint32_t graph)
{
    const struct index_graph *found = index_at(index, PART_GRAPHS, struct index_graph, graph);
    return (struct plot){index_at(index, PART_POINTS, struct point, found->first), found->count,
                         found->grain_ns};
}

const uint32_t *index_members(const struct index *index, const struct index_row *row,
                              int64_t time_ns, uint32_t *count)
{
    const uint32_t *members = index_at(index, PART_MEMBERS, uint32_t, row->first);
    uint32_t low = 0, high = row->count;

    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (index_series(index, members[middle])->pyramid.to_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    *count = row->count - low;
    return members + low;
}

uint32_t index_find_task(const struct index *index, uint32_t process, uint64_t id)
{
    uint32_t low = index->facts.first_task, high = low + index->facts.task_count;

    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        const struct series *series = index_series(index, middle);
        if (series->process == process && series->id == id)
            return middle;
        if (series->process < process || (series->process == process && series->id < id))
            low = middle + 1;
        else
            high = middle;
    }
    return INDEX_NONE;
}

int64_t index_leaf_ns(const ember_trace *trace, uint32_t chunk)
{
    const ember_chunk_info *info = ember_trace_chunk(trace, chunk);
    return (info->end_ns - info->begin_ns) / (info->event_count / INDEX_LEAF_EVENTS + 1);
}

uint32_t index_chunk_at(const ember_trace *trace, uint32_t thread, int64_t time_ns)
{
    const ember_thread_info *info = ember_trace_thread(trace, thread);
    uint32_t low = info->first_chunk, high = low + info->chunk_count;

    while (high - low > 1) {
        const uint32_t middle = low + (high - low) / 2;
        if (ember_trace_chunk(trace, middle)->begin_ns <= time_ns)
            low = middle;
        else
            high = middle;
    }
    return low;
}

int64_t index_chunk_until(const ember_trace *trace, uint32_t chunk)
{
    const ember_thread_info *thread =
        ember_trace_thread(trace, ember_trace_chunk(trace, chunk)->thread);
    return chunk + 1 < thread->first_chunk + thread->chunk_count
               ? ember_trace_chunk(trace, chunk + 1)->begin_ns
               : INT64_MAX;
}

enum tick tick_of(const ember_event *event)
{
    switch (event->type) {
    case EMBER_EV_MARK:
        return TICK_MARK;
    case EMBER_EV_GC_REQUEST:
        return event->field[EMBER_F_GC_REQUEST_PARALLEL].u ? TICK_PARALLEL_GC : TICK_SEQUENTIAL_GC;
    case EMBER_EV_TASK_WAKE:
        return event->field[EMBER_F_TASK_WAKE_MOVED].u ? TICK_MIGRATION : TICK_WAKING;
    case EMBER_EV_TASK_SPAWN: {
        const uint64_t role = event->field[EMBER_F_TASK_SPAWN_ROLE].u;
        return role == EMBER_ROLE_THREAD || role == EMBER_ROLE_SPARK_THREAD ? TICK_CREATION
                                                                            : TICK_COUNT;
    }
    default:
        return TICK_COUNT;
    }
}
