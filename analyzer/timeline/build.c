/* Makes an index, as an observer of the model. */
#include "model/model.h"
#include "timeline/bars.h"
#include "timeline/overview.h"
#include "timeline/parts.h"
#include "timeline/stops.h"

enum {
    /* The index keeps a bar that lasts this many leaves. A shorter one is under that many pixels
     * wide in any view that does not decode its chunk. */
    LONG_BAR_LEAVES = 32,
    PREVIEW_EVERY_US = 400000,
};

/* The chunk of a thread that a time lies in. */
struct cursor {
    uint32_t chunk;
    int64_t leaf_ns, until_ns;
    int64_t before_ns; /* the start of the chunk before */
};

/* One thread, while its series is being written. */
struct track {
    struct pyramid_writer writer;
    struct series series;
    int64_t open_from_ns, open_to_ns; /* slices of one channel, which the writer has yet to get */
    uint32_t open_channel;
    bool changed;                   /* since series.pyramid was sealed */
    struct cursor writing, closing; /* of the latest slice and the latest activity */
    int64_t end_ns;
    struct time_series *density; /* NULL until it has a short bar */
};

struct build {
    const struct trace_metadata *metadata;
    ember_trace *trace;
    struct index *index;
    struct track *threads;
    uint32_t thread_count;
    struct overview overview;
    struct stop_counts *stop_counts;
    struct names names;
    struct charts *charts;
    struct extra_series *extra;
    uint64_t extra_changes;
    GArray *stretches;

    const struct progress *progress;
    index_previewer *preview;
    void *user;
    int64_t next_preview_us;
};

static uint32_t add_text(struct index *index, const char *text)
{
    const uint32_t place = index->part[PART_TEXT]->len;
    g_array_append_vals(index->part[PART_TEXT], text, (guint)strlen(text) + 1);
    return place;
}

static uint32_t add_site(struct index *index, const ember_site_info *site)
{
    struct index_site own = {.name = add_text(index, site->name), .line = site->line};
    own.file = add_text(index, site->file);
    g_array_append_val(index->part[PART_SITES], own);
    return INDEX_SITE | (index->part[PART_SITES]->len - 1);
}

uint32_t names_site(struct names *names, uint32_t site)
{
    if (site >= names->sites->len)
        g_array_set_size(names->sites, site + 1);
    uint32_t *own = &g_array_index(names->sites, uint32_t, site);
    if (*own == 0 && site != 0)
        *own = add_site(names->index, ember_trace_site(names->trace, site));
    return *own;
}

static struct cursor cursor_at(const struct build *build, uint32_t chunk, uint32_t before)
{
    return (struct cursor){chunk, index_leaf_ns(build->trace, chunk),
                           index_chunk_until(build->trace, chunk),
                           ember_trace_chunk(build->trace, before)->begin_ns};
}

static void move_to(const struct build *build, struct cursor *cursor, int64_t time_ns)
{
    while (time_ns >= cursor->until_ns)
        *cursor = cursor_at(build, cursor->chunk + 1, cursor->chunk);
}

static void add_to_totals(struct series *series, uint32_t channel, int64_t ns)
{
    if (channel <= STATE_OVERHEAD)
        series->busy_ns += ns;
    else if (channel == CHANNEL_LOCK || channel == CHANNEL_SPINNING)
        series->lock_ns += ns;
}

static void write_open(struct build *build, struct track *track)
{
    const int64_t from_ns = track->open_from_ns, to_ns = track->open_to_ns;

    if (from_ns == to_ns)
        return;
    overview_add(&build->overview, from_ns, to_ns, track->open_channel, 1);
    add_to_totals(&track->series, track->open_channel, to_ns - from_ns);
    track->open_from_ns = to_ns;
    track->changed = true;
    if (!pyramid_extend(&track->writer, to_ns, track->open_channel)) {
        move_to(build, &track->writing, from_ns);
        pyramid_append(&track->writer, &build->index->nodes, from_ns, to_ns, track->open_channel, 0,
                       from_ns + MIN(track->writing.leaf_ns, track->writing.until_ns - from_ns));
    }
}

static void seal(struct build *build, struct track *track)
{
    write_open(build, track);
    if (track->changed)
        track->series.pyramid = pyramid_seal(&track->writer, &build->index->nodes);
    track->changed = false;
}

G_GNUC_NO_INLINE static void change_channel(struct build *build, struct track *track,
                                            int64_t from_ns, int64_t to_ns, uint32_t channel)
{
    write_open(build, track);
    track->open_from_ns = from_ns;
    track->open_to_ns = to_ns;
    track->open_channel = channel;
    if (to_ns == track->end_ns) { /* so that memory follows the threads that are alive */
        seal(build, track);
        pyramid_writer_finish(&track->writer);
    }
}

/* A stopped world puts every thread in STATE_GC, but only the collector's work. */
static bool works_in_stops(const struct thread_state *thread)
{
    return thread->cpu >= 0 || thread->state == STATE_GC;
}

static void on_slice(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                     enum state state)
{
    struct build *build = user;
    struct track *track = &build->threads[thread->index];
    const uint32_t channel = channel_of(thread, state);

    if (G_UNLIKELY(channel == STATE_GC) && works_in_stops(thread))
        track->series.busy_ns += to_ns - from_ns;
    if (channel == track->open_channel && to_ns != track->end_ns)
        track->open_to_ns = to_ns;
    else
        change_channel(build, track, from_ns, to_ns, channel);
}

/* Such a slice is a leaf of its own, however long it is. */
static void on_slice_with_stops(void *user, const struct thread_state *thread, int64_t from_ns,
                                int64_t to_ns, enum state state)
{
    struct build *build = user;
    struct track *track = &build->threads[thread->index];
    const struct process_metadata *process = &build->metadata->processes[thread->process];
    const uint32_t channel = channel_of(thread, state);
    const int64_t stopped_ns =
        metadata_stopped_ns(process, to_ns) - metadata_stopped_ns(process, from_ns);

    write_open(build, track);
    track->open_from_ns = track->open_to_ns = to_ns;
    track->changed = true;
    pyramid_append(&track->writer, &build->index->nodes, from_ns, to_ns - stopped_ns, channel, 0,
                   to_ns);
    pyramid_extend(&track->writer, to_ns, STATE_GC);
    overview_add(&build->overview, from_ns, to_ns, channel, 1);
    stop_counts_add(build->stop_counts, process, from_ns, to_ns, channel);
    add_to_totals(&track->series, channel, to_ns - from_ns - stopped_ns);
    if (works_in_stops(thread))
        track->series.busy_ns += state == STATE_GC ? to_ns - from_ns : stopped_ns;
}

static void add_bar(struct build *build, GArray *bars, struct bar bar)
{
    if (bars->len == INDEX_MAX_BARS) {
        build->index->facts.cut |= INDEX_CUT_BARS;
        return;
    }
    bar.site = names_site(&build->names, bar.site);
    g_array_append_val(bars, bar);
}

static bool is_long(const struct cursor *cursor, const struct activity *activity)
{
    return (activity->end_ns - activity->begin_ns) / LONG_BAR_LEAVES > cursor->leaf_ns ||
           activity->begin_ns < cursor->before_ns;
}

G_GNUC_NO_INLINE static bool keep_if_long(struct build *build, uint32_t thread,
                                          const struct activity *activity)
{
    struct cursor *closing = &build->threads[thread].closing;

    move_to(build, closing, activity->end_ns - 1);
    if (!is_long(closing, activity))
        return false;
    add_bar(build, build->index->part[PART_BARS], bar_of(thread, activity));
    return true;
}

static void on_closed(void *user, const struct thread_state *thread, const struct activity *closed)
{
    struct build *build = user;
    struct track *track = &build->threads[thread->index];

    if (!bar_is_shown(closed))
        return;
    uint8_t *lanes = &track->series.depth[activity_stack(closed->kind)];
    if (closed->depth >= *lanes)
        *lanes = (uint8_t)(closed->depth + 1);
    if ((closed->end_ns > track->closing.until_ns || is_long(&track->closing, closed)) &&
        keep_if_long(build, thread->index, closed))
        return;
    if (G_UNLIKELY(track->density == NULL))
        track->density = charts_density(build->charts, thread->index);
    time_series_count(track->density, closed->end_ns, activity_stack(closed->kind));
}

static void add_mark(struct index *index, const struct thread_state *thread, const char *text)
{
    if (index->part[PART_MARKS]->len == INDEX_MAX_MARKS) {
        index->facts.cut |= INDEX_CUT_MARKS;
        return;
    }
    g_autofree char *start = g_strndup(text, EMBER_MAX_NAME_BYTES);
    const struct index_mark mark = {thread->now_ns, add_text(index, start), thread->index};
    g_array_append_val(index->part[PART_MARKS], mark);
}

static void on_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct build *build = user;

    if (change_is(change, CHART_CHANGES))
        charts_change(build->charts, &build->names, thread, change);
    if (change_is(change, build->extra_changes))
        extra_series_change(build->extra, thread, change);
    if (change->kind == CHANGE_MARK && !change->note.is_message)
        add_mark(build->index, thread, change->note.text);
    if (change->kind == CHANGE_STRETCH) {
        struct bar bar = bar_of(ember_trace_process(build->trace, thread->process)->first_thread,
                                change->activity);
        bar.to_ns = MIN(bar.to_ns, ember_trace_describe(build->trace)->end_ns);
        add_bar(build, build->stretches, bar);
    }
}

static void on_steps(void *user, const struct thread_state *thread, const ember_event *first,
                     const ember_event *end)
{
    charts_steps(((struct build *)user)->charts, thread, first, end);
}

static void on_task(void *user, const struct task *task)
{
    struct build *build = user;
    charts_task(build->charts, task);
    if (task->role != EMBER_ROLE_TASK)
        extra_series_task(build->extra, &build->names, task);
}

/* Fills in the series, the charts and the overview, for a preview or for the finished index. */
static void list_so_far(struct build *build, struct index *index)
{
    for (uint32_t i = 0; i < build->thread_count; i++) {
        seal(build, &build->threads[i]);
        g_array_append_val(index->part[PART_SERIES], build->threads[i].series);
    }
    charts_list(build->charts, index);
    stop_counts_apply(build->stop_counts, &build->overview);
    overview_sum(&build->overview, index->part[PART_OVERVIEW]);
    index->facts.overview_shift = build->overview.shift;
}

static void show_preview(struct build *build)
{
    struct index *preview = index_create_empty();

    list_so_far(build, preview);
    rows_pack(preview, build->metadata);
    for (uint32_t i = PART_TEXT; i <= PART_SITES; i++)
        g_array_append_vals(preview->part[i], build->index->part[i]->data,
                            build->index->part[i]->len);
    nodes_finish(&preview->nodes);
    nodes_init_copy(&preview->nodes, &build->index->nodes);
    build->preview(build->user, preview);
}

static bool on_progress(void *user, const char *stage, double share)
{
    struct build *build = user;
    const int64_t start_us = g_get_monotonic_time();

    if (build->preview != NULL && start_us >= build->next_preview_us) {
        show_preview(build);
        /* However large, previews take a twentieth of the time at most. */
        const int64_t took_us = g_get_monotonic_time() - start_us;
        build->next_preview_us = start_us + MAX(PREVIEW_EVERY_US, 20 * took_us);
    }
    return progress_report(build->progress, stage, share, NULL);
}

static void conclude(struct build *build, const struct model *model)
{
    struct index *index = build->index;

    for (uint32_t i = 0; i < build->thread_count; i++) {
        struct series *series = &build->threads[i].series;
        series->worker = model->threads[i].was_worker;
        if (model->threads[i].name != NULL)
            series->site = add_site(index, &(ember_site_info){model->threads[i].name, "", 0});
    }
    list_so_far(build, index);
    extra_series_list(build->extra, index);
    rows_pack(index, build->metadata);
    rows_pack_stretches(index, build->stretches);
    bars_sort(index->part[PART_BARS]);
    g_array_sort(index->part[PART_MARKS], by_leading_int64);
    index->facts.cores = model->cores;
    index->facts.lost_events = model->lost_events;
    index->facts.whole = 1;
}

static void init_thread(struct build *build, uint32_t number)
{
    const ember_thread_info *info = ember_trace_thread(build->trace, number);
    struct track *track = &build->threads[number];

    track->series = (struct series){.id = info->id,
                                    .process = info->process,
                                    .ticks = INDEX_NONE,
                                    .density = INDEX_NONE,
                                    .kind = SERIES_THREAD};
    track->end_ns = metadata_thread_life(build->metadata, number).to_ns;
    track->open_channel = CHANNEL_ABSENT;
    track->writing = track->closing = cursor_at(build, info->first_chunk, info->first_chunk);
}

struct index *index_build(const struct trace_metadata *metadata, index_previewer *preview,
                          void *user, const struct progress *progress, GError **error)
{
    ember_trace *trace = metadata->trace;
    const ember_trace_info *info = ember_trace_describe(trace);
    /* Only if tasks suspend can some be a runtime's threads, so that each spawn needs a look. */
    const bool has_thread_tasks = metadata_holds(metadata, HOLDS_SUSPENSIONS);
    struct build build = {
        .metadata = metadata,
        .trace = trace,
        .index = index_create_empty(),
        .threads = g_new0(struct track, info->thread_count),
        .thread_count = info->thread_count,
        .stop_counts = stop_counts_create(),
        .charts = charts_create(trace),
        .extra = extra_series_create(metadata),
        .extra_changes = CPU_ROW_CHANGES | (has_thread_tasks ? TASK_ROW_CHANGES : 0),
        .stretches = g_array_new(FALSE, FALSE, sizeof(struct bar)),
        .progress = progress,
        .preview = preview,
        .user = user,
        .next_preview_us = g_get_monotonic_time() + PREVIEW_EVERY_US / 2,
    };

    build.names = (struct names){trace, build.index, g_array_new(FALSE, TRUE, sizeof(uint32_t))};
    /* With few threads the overview can be coarse, as their own pyramids are quickly added up. */
    overview_init(&build.overview, info->begin_ns, info->end_ns,
                  info->thread_count > 16 ? 1 << 17 : 1 << 13);
    for (uint32_t i = 0; i < build.thread_count; i++)
        init_thread(&build, i);

    const struct observer observer = {
        .user = &build,
        .wants = (CHART_CHANGES & ~CHANGE_BIT(SPAWN)) | build.extra_changes | CHANGE_BIT(STRETCH),
        .change = on_change,
        .spark_steps = on_steps,
        .slice = on_slice,
        .slice_with_stops = on_slice_with_stops,
        .drawn = true,
        .closed = on_closed,
        .retired = on_task,
    };
    const struct model_options options = {
        .range = range_whole(trace),
        .order = WALK_BY_CHUNK,
        .observers = &observer,
        .observer_count = 1,
        .progress = &(struct progress){on_progress, &build},
    };
    struct model *model = model_create(metadata, &options, error);
    if (model != NULL) {
        conclude(&build, model);
        model_destroy(model);
    } else {
        g_clear_pointer(&build.index, index_destroy);
    }

    for (uint32_t i = 0; i < build.thread_count; i++)
        pyramid_writer_finish(&build.threads[i].writer);
    g_free(build.threads);
    overview_finish(&build.overview);
    stop_counts_destroy(build.stop_counts);
    charts_destroy(build.charts);
    extra_series_destroy(build.extra);
    g_array_unref(build.names.sites);
    g_array_unref(build.stretches);
    return build.index;
}
