#include "state/tracks.h"

#include "runtimes/runtime.h"
#include "timeline/overview.h"

/* A group of more tracks than this starts folded, unless it is of threads. */
enum { UNFOLDED_TRACKS = 16 };

static const struct {
    const char *name, *meaning;
} layers[LAYER_COUNT] = {
    [LAYER_ACTIVITY] = {"activity", "Activity"},
    [LAYER_MARKS] = {"marks", "Marks and bookmarks"},
    [LAYER_THREADS] = {"threads", "Threads"},
    [LAYER_TASKS] = {"tasks", "Tasks, waits and spans"},
    [LAYER_LABELS] = {"labels", "Names on bars"},
    [LAYER_TICKS] = {"ticks", "Instant events"},
    [LAYER_CPUS] = {"cpus", "CPUs"},
    [LAYER_SPARKS] = {"sparks", "Sparks"},
    [LAYER_HEAP] = {"heap", "Heap"},
    [LAYER_COUNTERS] = {"counters", "Counters"},
    [LAYER_OWN_THREADS] = {"haskell", "The runtime's own threads"},
};

const char *layer_name(enum layer layer)
{
    return layers[layer].name;
}

const char *layer_meaning(enum layer layer)
{
    return layers[layer].meaning;
}

bool layers_parse(const char *text, uint32_t *chosen, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, ", ", -1);

    *chosen = 0;
    for (char **word = words; *word != NULL; word++) {
        uint32_t layer = 0;
        while (layer < LAYER_COUNT && g_ascii_strcasecmp(*word, layers[layer].name) != 0)
            layer++;
        if (layer < LAYER_COUNT) {
            *chosen |= UINT32_C(1) << layer;
        } else if (**word != '\0') {
            g_autoptr(GString) known = g_string_new(layers[0].name);
            for (layer = 1; layer < LAYER_COUNT; layer++)
                g_string_append_printf(known, ", %s", layers[layer].name);
            return error_set(error, ERROR_USAGE, "there is no track '%s': choose among %s", *word,
                             known->str);
        }
    }
    return true;
}

struct track_list_builder {
    struct tracks *tracks;
    const struct index *index;
    const struct trace_metadata *metadata;
    guint heading; /* the place of the current group's heading plus one, or 0 */
};

static struct track *add(struct track_list_builder *list, enum track_kind kind, enum layer layer,
                         const char *title)
{
    const struct track track = {
        .kind = kind, .layer = layer, .title = g_strdup(title), .grouped = list->heading > 0};

    g_array_append_val(list->tracks->all, track);
    list->tracks->layers |= UINT32_C(1) << layer;
    if (list->heading > 0 &&
        ++tracks_at(list->tracks, list->heading - 1)->members > UNFOLDED_TRACKS &&
        layer != LAYER_THREADS)
        tracks_at(list->tracks, list->heading - 1)->folded = true;
    return tracks_at(list->tracks, list->tracks->all->len - 1);
}

static struct track *add_heading(struct track_list_builder *list, enum layer layer,
                                 const char *title)
{
    list->heading = 0;
    struct track *heading = add(list, TRACK_HEADING, layer, title);
    list->heading = list->tracks->all->len;
    return heading;
}

/* `title`, followed by the process if the trace has several. */
static struct label of_process(const struct track_list_builder *list, const char *title,
                               uint32_t process)
{
    return list->metadata->process_count == 1
               ? label_of("%s", title)
               : label_of("%s (%s)", title,
                          process_label(&list->metadata->processes[process]).text);
}

static const char *own_threads_title(const struct process_metadata *process)
{
    for (const struct runtime *const *runtime = runtimes; *runtime != NULL; runtime++) {
        if ((*runtime)->own_threads_title != NULL && (*runtime)->detect(process))
            return (*runtime)->own_threads_title;
    }
    return layer_meaning(LAYER_OWN_THREADS);
}

static void add_row_heading(struct track_list_builder *list, const struct index_row *row)
{
    const struct process_metadata *process = &list->metadata->processes[row->process];
    const bool several = list->metadata->process_count > 1;

    if (row->kind == SERIES_THREAD)
        add_heading(list, LAYER_THREADS, several ? process_label(process).text : "Threads");
    else if (row->kind == SERIES_TASK)
        add_heading(list, LAYER_OWN_THREADS,
                    of_process(list, own_threads_title(process), row->process).text);
    else
        add_heading(list, LAYER_CPUS,
                    several && process->host[0] != '\0' ? label_of("CPUs of %s", process->host).text
                                                        : "CPUs");
}

static void add_row(struct track_list_builder *list, const struct index_row *row, enum layer layer)
{
    const uint32_t *members = index_at(list->index, PART_MEMBERS, uint32_t, row->first);
    const struct label title = row->count == 1
                                   ? series_label(list->index, list->metadata->trace, members[0])
                                   : label_of("%s threads", units_count(row->count).text);
    struct track *track = add(list, TRACK_ROW, layer, title.text);

    track->row = row;
    track->process = row->process;
    memcpy(track->depth, row->depth, sizeof row->depth);
    for (uint32_t i = 0; i < row->count; i++) {
        list->tracks->row_of[members[i]] = list->tracks->all->len - 1;
        track->has_ticks |= index_series(list->index, members[i])->ticks != INDEX_NONE;
    }
    list->tracks->thread_rows += row->kind == SERIES_THREAD;
    list->tracks->layers |= track->has_ticks ? UINT32_C(1) << LAYER_TICKS : 0;
    if (row->depth[EMBER_NESTING_STATE] + row->depth[EMBER_NESTING_SPAN] > 0)
        list->tracks->layers |= UINT32_C(1) << LAYER_TASKS | UINT32_C(1) << LAYER_LABELS;
}

static void add_stretches(struct track_list_builder *list, uint32_t process)
{
    const uint32_t thread = list->metadata->processes[process].info->first_thread;
    const uint8_t depth = index_series(list->index, thread)->depth[BAR_STRETCHES];

    if (depth > 0) {
        struct track *track = add(list, TRACK_STRETCHES, LAYER_THREADS, "spans");
        track->thread = thread;
        track->depth[BAR_STRETCHES] = track->far_depth[BAR_STRETCHES] = depth;
    }
}

static void add_rows(struct track_list_builder *list, enum series_kind kind, enum layer layer)
{
    const GArray *rows = list->index->part[PART_ROWS];

    for (guint i = 0; i < rows->len; i++) {
        const struct index_row *row = &g_array_index(rows, struct index_row, i);
        if (row->kind != kind)
            continue;
        if (i == 0 || row[-1].kind != kind || row[-1].process != row->process)
            add_row_heading(list, row);
        add_row(list, row, layer);
        if (kind == SERIES_THREAD &&
            (i + 1 == rows->len || row[1].kind != kind || row[1].process != row->process))
            add_stretches(list, row->process);
    }
}

static const struct index_chart *graph_at(const struct index *index, uint32_t graph)
{
    return index_at(index, PART_CHARTS, struct index_chart, graph);
}

/* A bit for each count that is not zero in a chart. The last point holds the totals. */
static uint32_t counted_values(const struct index *index, uint32_t graph)
{
    const struct point_list points = index_points(index, graph);
    uint32_t values = 0;

    for (uint32_t i = 0; points.count > 0 && i < POINT_VALUES; i++)
        values |= (uint32_t)(points.points[points.count - 1].value[i] != 0) << i;
    return values;
}

static int by_owner(const void *a, const void *b, void *index)
{
    const uint32_t left = graph_at(index, *(const uint32_t *)a)->owner;
    const uint32_t right = graph_at(index, *(const uint32_t *)b)->owner;
    return (left > right) - (left < right);
}

/* The numbers of the index's charts of one kind, sorted by owner. `owner` picks one thread or
 * process, or is INDEX_NONE for all. */
static GArray *graphs_of(const struct index *index, enum chart_kind kind, uint32_t owner)
{
    GArray *graphs = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 0; i < index->part[PART_CHARTS]->len; i++) {
        const struct index_chart *graph = graph_at(index, i);
        if (graph->kind == kind && (owner == INDEX_NONE || graph->owner == owner))
            g_array_append_val(graphs, i);
    }
    g_array_sort_with_data(graphs, by_owner, (void *)index);
    return graphs;
}

static uint32_t spark_values(const struct index *index, const GArray *graphs)
{
    uint32_t values = 0;
    for (guint i = 0; i < graphs->len; i++)
        values |= counted_values(index, g_array_index(graphs, uint32_t, i));
    return values;
}

/* A chart of all the pools together, which has no owner and so comes last, is the more exact. */
static GArray *pools_of(const struct index *index, uint32_t owner)
{
    GArray *graphs = graphs_of(index, CHART_POOL, owner);
    uint32_t owned = 0;
    while (owned < graphs->len &&
           graph_at(index, g_array_index(graphs, uint32_t, owned))->owner != INDEX_NONE)
        owned++;
    return owned < graphs->len ? g_array_remove_range(graphs, 0, owned) : graphs;
}

static void add_spark_tracks(struct track_list_builder *list, uint32_t owner)
{
    g_autoptr(GArray) counts = graphs_of(list->index, CHART_SPARKS, owner);
    const uint32_t values = spark_values(list->index, counts);

    for (enum track_kind kind = TRACK_CREATION; kind <= TRACK_POOL; kind++) {
        struct track *track = add(list, kind, LAYER_SPARKS,
                                  kind == TRACK_CREATION     ? "created"
                                  : kind == TRACK_CONVERSION ? "left the pool"
                                                             : "pool size");
        track->colours = values;
        track->charts = kind == TRACK_POOL ? pools_of(list->index, owner) : g_array_ref(counts);
    }
}

static void add_sparks(struct track_list_builder *list)
{
    g_autoptr(GArray) all = graphs_of(list->index, CHART_SPARKS, INDEX_NONE);

    if (spark_values(list->index, all) == 0)
        return;
    add_heading(list, LAYER_SPARKS, "Sparks");
    add_spark_tracks(list, INDEX_NONE);
}

static void add_sparks_by_thread(struct track_list_builder *list)
{
    g_autoptr(GArray) all = graphs_of(list->index, CHART_SPARKS, INDEX_NONE);

    for (guint i = 0; all->len > 1 && i < all->len; i++) {
        const uint32_t graph = g_array_index(all, uint32_t, i);
        const uint32_t owner = graph_at(list->index, graph)->owner;
        if (owner == INDEX_NONE || counted_values(list->index, graph) == 0)
            continue;
        const struct label name = series_label(list->index, list->metadata->trace, owner);
        add_heading(list, LAYER_SPARKS, label_of("Sparks of %s", name.text).text)->folded = true;
        add_spark_tracks(list, owner);
    }
}

static void add_levels(struct track_list_builder *list, enum chart_kind kind)
{
    g_autoptr(GArray) graphs = graphs_of(list->index, kind, INDEX_NONE);
    const bool heap = kind == CHART_HEAP_SIZE;
    const enum layer layer = heap ? LAYER_HEAP : LAYER_COUNTERS;

    list->heading = 0;
    if (graphs->len > 1 || (graphs->len == 1 && !heap))
        add_heading(list, layer, layer_meaning(layer));
    for (guint i = 0; i < graphs->len; i++) {
        const uint32_t number = g_array_index(graphs, uint32_t, i);
        const struct index_chart *graph = graph_at(list->index, number);
        const char *name =
            heap ? "Heap" : index_site(list->index, list->metadata->trace, graph->site).name;
        struct track *track = add(list, heap ? TRACK_HEAP : TRACK_COUNTER, layer,
                                  of_process(list, name, graph->owner).text);
        track->charts = heap ? graphs_of(list->index, CHART_HEAP_LIVE, graph->owner)
                             : g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_array_prepend_val(track->charts, number);
    }
}

static void note_far_depths(struct tracks *tracks, const GArray *bars)
{
    for (guint i = 0; i < bars->len; i++) {
        const struct bar *bar = &g_array_index(bars, struct bar, i);
        if (bar->stack == BAR_STRETCHES || tracks->row_of[bar->thread] == INDEX_NONE)
            continue;
        uint8_t *depth = &tracks_at(tracks, tracks->row_of[bar->thread])->far_depth[bar->stack];
        *depth = MAX(*depth, (uint8_t)(bar->depth + 1));
    }
}

static uint32_t colours_in(const struct index *index)
{
    const GArray *sums = index->part[PART_OVERVIEW];
    const struct overview_totals *all = &g_array_index(sums, struct overview_totals, sums->len - 1);
    uint32_t colours = index->facts.task_count > 0 ? 1 << STATE_WAITING | 1 << STATE_PREEMPTED : 0;

    for (uint32_t channel = 0; channel < CHANNEL_ABSENT; channel++)
        colours |= (uint32_t)(all->ns[channel] != 0) << channel;
    for (uint32_t i = 0; i < index->part[PART_CHARTS]->len; i++) {
        if (graph_at(index, i)->kind == CHART_TICKS)
            colours |= counted_values(index, i) << COLOUR_TICK;
    }
    return colours;
}

static void track_clear(void *data)
{
    struct track *track = data;
    g_free(track->title);
    g_clear_pointer(&track->charts, g_array_unref);
}

void tracks_init(struct tracks *tracks, const struct index *index,
                 const struct trace_metadata *metadata)
{
    const guint series_count = index->part[PART_SERIES]->len;
    struct track_list_builder list = {tracks, index, metadata, 0};

    *tracks = (struct tracks){.all = g_array_new(FALSE, FALSE, sizeof(struct track)),
                              .row_of = g_new(uint32_t, series_count)};
    g_array_set_clear_func(tracks->all, track_clear);
    for (guint i = 0; i < series_count; i++)
        tracks->row_of[i] = INDEX_NONE;
    if (index->part[PART_ROWS]->len == 0)
        return;

    add(&list, TRACK_MARKS, LAYER_MARKS, "Marks");
    add(&list, TRACK_ACTIVITY, LAYER_ACTIVITY, "Activity");
    add_rows(&list, SERIES_THREAD, LAYER_THREADS);
    add_rows(&list, SERIES_CPU, LAYER_CPUS);
    add_sparks(&list);
    add_levels(&list, CHART_HEAP_SIZE);
    add_levels(&list, CHART_COUNTER);
    add_rows(&list, SERIES_TASK, LAYER_OWN_THREADS);
    add_sparks_by_thread(&list);
    note_far_depths(tracks, index->part[PART_BARS]);
    tracks->colours = colours_in(index);
}

void tracks_finish(struct tracks *tracks)
{
    g_array_unref(tracks->all);
    g_free(tracks->row_of);
}

const uint8_t *track_spark_values(const struct track *track)
{
    static const uint8_t created[SPARK_PARTS] = {SPARKS_POOLED, FATE_DUD, FATE_OVERFLOWED};
    static const uint8_t left[SPARK_PARTS] = {FATE_CONVERTED, FATE_FIZZLED, FATE_GCD};
    return track->kind == TRACK_CREATION ? created : left;
}

static struct point_list points_of(const struct track *track, const struct index *index,
                                   guint which)
{
    return index_points(index, g_array_index(track->charts, uint32_t, which));
}

void track_count(const struct track *track, const struct index *index, int64_t from_ns,
                 int64_t to_ns, double counts[POINT_VALUES])
{
    memset(counts, 0, POINT_VALUES * sizeof *counts);
    for (guint i = 0; i < track->charts->len; i++) {
        const struct point_list points = points_of(track, index, i);
        points_count(&points, from_ns, to_ns, counts);
    }
}

bool track_level(const struct track *track, const struct index *index, int64_t from_ns,
                 int64_t to_ns, int64_t level[3])
{
    const guint count = track->kind == TRACK_POOL ? track->charts->len : 1;
    bool any = false;

    for (guint i = 0; i < count; i++) {
        const struct point_list points = points_of(track, index, i);
        int64_t one[3];
        if (!points_level(&points, from_ns, to_ns, one))
            continue;
        if (any) { /* two pools need not peak together, so peaks are not added */
            one[LEVEL_LAST] = (int64_t)((uint64_t)one[LEVEL_LAST] + (uint64_t)level[LEVEL_LAST]);
            one[LEVEL_MOST] = MAX(MAX(one[LEVEL_MOST], level[LEVEL_MOST]), one[LEVEL_LAST]);
            one[LEVEL_LEAST] = one[LEVEL_LAST];
        }
        memcpy(level, one, sizeof one);
        any = true;
    }
    return any;
}

int64_t track_grain_ns(const struct track *track, const struct index *index)
{
    int64_t grain_ns = 0;

    for (guint i = 0; i < track->charts->len; i++) {
        const struct point_list points = points_of(track, index, i);

        if (points.grain_ns < INT64_MAX) /* INT64_MAX: its points are not evenly spaced */
            grain_ns = MAX(grain_ns, points.grain_ns);
    }
    return grain_ns;
}

bool track_live(const struct track *track, const struct index *index, int64_t from_ns,
                int64_t to_ns, int64_t level[3])
{
    if (track->kind != TRACK_HEAP || track->charts->len < 2)
        return false;
    const struct point_list points = points_of(track, index, 1);
    return points_level(&points, from_ns, to_ns, level);
}
