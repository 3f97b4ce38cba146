#include "timeline/viewport.h"

#include "timeline/stops.h"

enum {
    /* Past this many columns over all threads, a close view of the activity has wider columns. */
    ACTIVITY_COLUMNS = 1 << 15,
    MAX_TASK_SITES = 1 << 16,
    LOOK_UP_CHUNKS = 1 << 18, /* headers that a redraw may search for spawns */
};

void viewport_init(struct viewport *viewport, const struct trace_metadata *metadata,
                   const struct index *index, void (*arrived)(void *user), void *user)
{
    *viewport = (struct viewport){.metadata = metadata,
                                  .trace = metadata->trace,
                                  .index = index,
                                  .details = details_create(metadata, arrived, user),
                                  .waits = arrived == NULL};
    task_map_init(&viewport->task_sites, sizeof(uint32_t));
}

void viewport_finish(struct viewport *viewport)
{
    details_destroy(viewport->details);
    task_map_finish(&viewport->task_sites);
}

void viewport_begin_redraw(struct viewport *viewport)
{
    details_begin_redraw(viewport->details);
    viewport->look_ups_left = LOOK_UP_CHUNKS;
    if (viewport->task_sites.count > MAX_TASK_SITES)
        TASK_MAP_FOR_EACH (uint32_t, site, &viewport->task_sites)
            task_map_remove(&viewport->task_sites, site);
}

/* Where the last leaf of a thread left off, as the next mostly goes on from there. */
struct refining {
    struct viewport *viewport;
    uint32_t thread;
    const struct detail *detail;
    uint32_t slice;
    int64_t from_ns, until_ns; /* of the chunk */
};

static void add_slice(const struct refining *at, struct columns *columns, int64_t from_ns,
                      int64_t to_ns)
{
    const uint32_t channel = at->detail->channels->data[at->slice];

    if (G_LIKELY(channel < DETAIL_HAS_STOPS)) {
        columns_add(columns, from_ns, to_ns, channel, 0);
        return;
    }
    const uint32_t process = ember_trace_thread(at->viewport->trace, at->thread)->process;
    stops_add_to_columns(&at->viewport->metadata->processes[process], columns, from_ns, to_ns,
                         channel - DETAIL_HAS_STOPS);
}

static bool refine(void *user, int64_t from_ns, int64_t to_ns, struct columns *columns)
{
    struct refining *at = user;

    if (from_ns < at->from_ns || from_ns >= at->until_ns) {
        const uint32_t chunk = chunk_at(at->viewport->trace, at->thread, from_ns);
        at->detail = details_get(at->viewport->details, chunk);
        at->slice = 0;
        at->from_ns = ember_trace_chunk(at->viewport->trace, chunk)->begin_ns;
        at->until_ns = index_chunk_until(at->viewport->trace, chunk);
    }
    const struct detail *detail = at->detail;
    if (detail == NULL || detail->ends->len == 0)
        return false;

    /* A leaf of several slices never reaches into the next chunk. */
    const int64_t *ends = &g_array_index(detail->ends, int64_t, 0);
    from_ns = MAX(from_ns, columns_from_ns(columns));
    to_ns = MIN(to_ns, columns_to_ns(columns));
    while (at->slice < detail->ends->len && from_ns < to_ns) {
        const int64_t end_ns = MIN(ends[at->slice], to_ns);
        if (end_ns > from_ns) {
            add_slice(at, columns, from_ns, end_ns);
            from_ns = end_ns;
        }
        at->slice += end_ns == ends[at->slice];
    }
    return true;
}

void viewport_row(struct viewport *viewport, const struct index_row *row, struct columns *columns)
{
    uint32_t count;
    const uint32_t *members = index_members(viewport->index, row, columns_from_ns(columns), &count);

    if (viewport
            ->waits) /* nothing has to stay for a later redraw, so each row has the whole budget */
        viewport_begin_redraw(viewport);
    for (uint32_t i = 0; i < count; i++) {
        const struct pyramid *pyramid = &index_series(viewport->index, members[i])->pyramid;
        if (pyramid->from_ns >= columns_to_ns(columns))
            break;
        pyramid_read(pyramid, &viewport->index->nodes, columns, refine,
                     &(struct refining){.viewport = viewport, .thread = members[i]});
    }
}

static void add_shares(const struct columns *columns, float (*threads)[CHANNEL_ABSENT])
{
    const struct column *column = columns->at;

    for (uint32_t i = 0; i < columns->count; i++) {
        if (columns->at[i].to_ns > columns->at[i].from_ns)
            column = &columns->at[i];
        const float scale = 1 / (float)MAX(column->to_ns - column->from_ns, 1);
        for (uint32_t channel = 0; channel < CHANNEL_ABSENT; channel++)
            threads[i][channel] += (float)column->ns[channel] * scale;
    }
}

/* How many columns a redraw can afford to read for each of so many rows. */
static uint32_t affordable_columns(const struct viewport *viewport, guint row_count, uint32_t count)
{
    return viewport->waits ? count : MIN(count, MAX(ACTIVITY_COLUMNS / MAX(row_count, 1), 8));
}

/* Spreads the first `used` columns over all `count`. */
static void widen(float (*threads)[CHANNEL_ABSENT], uint32_t used, uint32_t count)
{
    for (uint32_t i = count; used < count && i-- > 0;)
        memmove(threads[i], threads[(uint64_t)i * used / count], sizeof *threads);
}

bool viewport_sum_rows(struct viewport *viewport, const GPtrArray *rows, double offset_ns,
                       double visible_ns, uint32_t count, float (*threads)[CHANNEL_ABSENT])
{
    const int64_t begin_ns = ember_trace_describe(viewport->trace)->begin_ns;
    const uint32_t used = affordable_columns(viewport, rows->len, count);
    struct columns columns = {0};
    bool rough = false;

    memset(threads, 0, count * sizeof *threads);
    for (guint i = 0; i < rows->len; i++) {
        columns_reset(&columns, begin_ns, offset_ns, visible_ns, used);
        viewport_row(viewport, rows->pdata[i], &columns);
        add_shares(&columns, threads);
        rough |= columns.rough;
    }
    widen(threads, used, count);
    columns_finish(&columns);
    return !rough;
}

bool viewport_activity(struct viewport *viewport, double offset_ns, double visible_ns,
                       uint32_t count, float (*threads)[CHANNEL_ABSENT])
{
    const struct index *index = viewport->index;
    const int64_t begin_ns = ember_trace_describe(viewport->trace)->begin_ns;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    struct columns columns = {0};
    bool exact = true;

    columns_reset(&columns, begin_ns, offset_ns, visible_ns, count);
    for (guint i = 0; i < index->part[PART_ROWS]->len; i++) {
        struct index_row *row = index_at(index, PART_ROWS, struct index_row, i);
        uint32_t left;
        const uint32_t *next = index_members(index, row, columns_from_ns(&columns), &left);
        if (row->kind == SERIES_THREAD && left > 0 &&
            index_series(index, *next)->pyramid.from_ns < columns_to_ns(&columns))
            g_ptr_array_add(rows, row);
    }

    const double buckets = visible_ns / (double)((UINT64_C(1) << index->facts.overview_shift) + 1);
    const uint32_t used =
        (uint32_t)CLAMP(buckets, affordable_columns(viewport, rows->len, count), count);
    columns_reset(&columns, begin_ns, offset_ns, visible_ns, used);
    if (overview_read(index->part[PART_OVERVIEW], begin_ns, index->facts.overview_shift,
                      &columns)) {
        memset(threads, 0, count * sizeof *threads);
        add_shares(&columns, threads);
        widen(threads, used, count);
    } else {
        exact = viewport_sum_rows(viewport, rows, offset_ns, visible_ns, count, threads);
    }
    columns_finish(&columns);
    return exact;
}

bool viewport_is_close(const struct viewport *viewport, uint32_t chunk, int64_t step_ns)
{
    const ember_chunk_info *info = ember_trace_chunk(viewport->trace, chunk);
    const int64_t until_ns = index_chunk_until(viewport->trace, chunk);
    const int64_t end_ns =
        until_ns < INT64_MAX
            ? until_ns
            : ember_trace_process(viewport->trace,
                                  ember_trace_thread(viewport->trace, info->thread)->process)
                  ->end_ns;
    /* A small chunk is read once it is a few columns wide, with the quiet time after it. */
    return index_leaf_ns(viewport->trace, chunk) >= step_ns * (info->event_count > 256 ? 1 : 4) ||
           (info->event_count <= 256 && (end_ns - info->begin_ns) / 8 >= step_ns);
}

bool viewport_bar_at(struct viewport *viewport, uint32_t thread, uint32_t stack, uint32_t depth,
                     int64_t time_ns, int64_t step_ns, struct bar *bar)
{
    struct bar_lane lane =
        bars_find(viewport->index->part[PART_BARS], thread, stack, depth, time_ns);
    if (lane.count > 0 && lane.at->from_ns <= time_ns) {
        *bar = *lane.at;
        return true;
    }

    uint32_t chunk = chunk_at(viewport->trace, thread, time_ns);
    if (stack == BAR_STRETCHES || !viewport_is_close(viewport, chunk, step_ns))
        return false;
    bool found = false;
    for (const struct detail *detail; (detail = details_get(viewport->details, chunk)) != NULL;
         chunk++) {
        lane = bars_find(detail->bars, thread, stack, depth, time_ns);
        if (lane.count == 0 || lane.at->from_ns > time_ns)
            break;
        *bar = *lane.at;
        found = true;
        if (bar->to_ns < index_chunk_until(viewport->trace, chunk))
            break;
    }
    return found;
}

/* False if that takes a chunk that is not here yet. */
static bool look_up_spawn(struct viewport *viewport, uint32_t owner, uint64_t id, uint32_t *site)
{
    const ember_process_info *process = ember_trace_process(viewport->trace, owner);
    const ember_thread_info *last =
        ember_trace_thread(viewport->trace, process->first_thread + process->thread_count - 1);
    const uint32_t first = ember_trace_thread(viewport->trace, process->first_thread)->first_chunk;
    const uint32_t end = last->first_chunk + last->chunk_count;

    if (viewport->look_ups_left == 0 && !viewport->waits)
        return false;
    viewport->look_ups_left -= MIN(viewport->look_ups_left, end - first);
    for (uint32_t chunk = first; chunk < end; chunk++) {
        if (!chunk_may_spawn(ember_trace_chunk(viewport->trace, chunk), id))
            continue;
        const struct detail *detail = details_get(viewport->details, chunk);
        if (detail == NULL)
            return false;
        if (detail_spawn_site(detail, id, site))
            break;
    }
    return true;
}

uint32_t viewport_bar_site(struct viewport *viewport, const struct bar *bar)
{
    if (!bar_is_task(bar))
        return bar->site;

    const uint32_t process = ember_trace_thread(viewport->trace, bar->thread)->process;
    const uint32_t series = index_find_task(viewport->index, process, bar->id);
    if (series != INDEX_NONE)
        return index_series(viewport->index, series)->site;
    if (bar->site != 0)
        return bar->site;

    const uint32_t *known = task_map_find(&viewport->task_sites, process, bar->id);
    if (known != NULL)
        return *known;
    /* Most tasks run where, and soon after, they were spawned. */
    const uint32_t near = chunk_at(viewport->trace, bar->thread, bar->from_ns);
    uint32_t site = 0;
    if (chunk_may_spawn(ember_trace_chunk(viewport->trace, near), bar->id)) {
        const struct detail *detail = details_get(viewport->details, near);
        if (detail == NULL || detail_spawn_site(detail, bar->id, &site))
            return site;
    }
    if (look_up_spawn(viewport, process, bar->id, &site))
        *(uint32_t *)task_map_add(&viewport->task_sites, process, bar->id) = site;
    return site;
}

/* False if the view is too wide for that, or a chunk is not here yet. */
static bool ticks_from_chunks(struct viewport *viewport, uint32_t thread, struct columns *columns,
                              uint8_t *ticks)
{
    const uint32_t first = chunk_at(viewport->trace, thread, columns_from_ns(columns) - 1);
    const uint32_t last = chunk_at(viewport->trace, thread, columns_to_ns(columns));

    for (uint32_t chunk = first; chunk <= last; chunk++) {
        if (!viewport_is_close(viewport, chunk, columns->step_ns))
            return false;
    }
    for (uint32_t chunk = first; chunk <= last; chunk++) {
        const struct detail *detail = details_get(viewport->details, chunk);
        if (detail == NULL)
            return false;
        for (guint i = 0; i < detail->ticks->len; i++) {
            const struct detail_tick *tick = &g_array_index(detail->ticks, struct detail_tick, i);
            const uint32_t column = columns_seek(columns, tick->time_ns);
            if (column < columns->count && tick->time_ns >= columns_from_ns(columns))
                ticks[column] |= (uint8_t)(1 << tick->tick);
        }
    }
    return true;
}

void viewport_ticks(struct viewport *viewport, uint32_t thread, struct columns *columns,
                    uint8_t *ticks)
{
    const uint32_t chart = index_series(viewport->index, thread)->ticks;
    if (chart == INDEX_NONE)
        return;
    const struct point_list list = index_points(viewport->index, chart);
    if (list.grain_ns > columns->step_ns && ticks_from_chunks(viewport, thread, columns, ticks))
        return;

    for (uint32_t i = points_seek(&list, columns_from_ns(columns)); i < list.count; i++) {
        const struct point *point = &list.points[i];
        const uint32_t column = columns_seek(columns, point->time_ns);
        if (column == columns->count)
            break;
        for (uint32_t tick = 0; tick < TICK_COUNT; tick++) {
            if (point->value[tick] > (i > 0 ? point[-1].value[tick] : 0))
                ticks[column] |= (uint8_t)(1 << tick);
        }
    }
}
