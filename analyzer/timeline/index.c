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
        [PART_CHARTS] = sizeof(struct index_chart),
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

struct point_list index_points(const struct index *index, uint32_t chart)
{
    const struct index_chart *found = index_at(index, PART_CHARTS, struct index_chart, chart);
    return (struct point_list){index_at(index, PART_POINTS, struct point, found->first),
                               found->count, found->grain_ns};
}

const uint32_t *index_members(const struct index *index, const struct index_row *row,
                              int64_t time_ns, uint32_t *count)
{
    const uint32_t *members = index_at(index, PART_MEMBERS, uint32_t, row->first);
    uint32_t low = 0;
    BINARY_SEARCH(low, row->count, index_series(index, members[low])->pyramid.to_ns <= time_ns);
    *count = row->count - low;
    return members + low;
}

uint32_t index_find_task(const struct index *index, uint32_t process, uint64_t id)
{
    const struct series *tasks = index_series(index, index->facts.first_task);
    uint32_t at = 0;
    BINARY_SEARCH(at, index->facts.task_count,
                  tasks[at].process != process ? tasks[at].process < process : tasks[at].id < id);
    return at < index->facts.task_count && tasks[at].process == process && tasks[at].id == id
               ? index->facts.first_task + at
               : INDEX_NONE;
}

int64_t index_leaf_ns(const ember_trace *trace, uint32_t chunk)
{
    const ember_chunk_info *info = ember_trace_chunk(trace, chunk);
    return (info->end_ns - info->begin_ns) / (info->event_count / INDEX_LEAF_EVENTS + 1);
}

int64_t index_chunk_until(const ember_trace *trace, uint32_t chunk)
{
    const ember_thread_info *thread =
        ember_trace_thread(trace, ember_trace_chunk(trace, chunk)->thread);
    return chunk + 1 < thread->first_chunk + thread->chunk_count
               ? ember_trace_chunk(trace, chunk + 1)->begin_ns
               : INT64_MAX;
}

enum tick tick_of(const struct change *change)
{
    switch (change->kind) {
    case CHANGE_MARK:
        return TICK_MARK;
    case CHANGE_GC_REQUEST:
        return change->parallel ? TICK_PARALLEL_GC : TICK_SEQUENTIAL_GC;
    case CHANGE_WAKE:
        return TICK_WAKING;
    case CHANGE_MOVE:
        return TICK_MIGRATION;
    case CHANGE_SPAWN:
        return role_is_thread(change->transition.role) ? TICK_CREATION : TICK_COUNT;
    default:
        return TICK_COUNT;
    }
}
