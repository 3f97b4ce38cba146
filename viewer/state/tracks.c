#include "state/tracks.h"

#include "runtimes/runtime.h"
#include "timeline/overview.h"

enum {
    UNFOLDED_TRACKS = 16,   /* a larger group starts folded, unless it is of threads or commands */
    UNPACKED_PROCESSES = 8, /* with more, the chart of commands stands for their threads */

    /* A thread only sleeps if it is awake for less than one part in so many of its life, and of the
     * time of its process's busiest thread. */
    SLEEPER_LIFE_PARTS = 200,
    SLEEPER_BUSIEST_PARTS = 20,
    LEAST_SLEEPERS = 2,
};

struct track_list_builder {
    struct tracks *tracks;
    const struct index *index;
    const struct trace_metadata *metadata;
    const struct command_lanes *commands; /* or NULL */
    uint32_t parent;                      /* of the tracks that are added now, or INDEX_NONE */
};

static uint32_t last_track(const struct track_list_builder *list)
{
    return list->tracks->all->len - 1;
}

static struct track *add(struct track_list_builder *list, enum track_kind kind, enum layer layer,
                         const char *title)
{
    const struct track track = {.kind = kind,
                                .layer = layer,
                                .title = g_strdup(title),
                                .parent = list->parent,
                                .busy_ns = -1};

    g_array_append_val(list->tracks->all, track);
    list->tracks->layers |= UINT32_C(1) << layer;
    if (list->parent != INDEX_NONE &&
        ++tracks_at(list->tracks, list->parent)->members > UNFOLDED_TRACKS &&
        layer != LAYER_THREADS && layer != LAYER_COMMANDS)
        tracks_at(list->tracks, list->parent)->folded = true;
    return tracks_at(list->tracks, last_track(list));
}

/* Adds a track under `parent`, and makes it the parent of those that follow. */
static struct track *add_parent(struct track_list_builder *list, uint32_t parent,
                                enum track_kind kind, enum layer layer, const char *title)
{
    list->parent = parent;
    struct track *track = add(list, kind, layer, title);
    list->parent = last_track(list);
    return track;
}

static struct track *add_heading(struct track_list_builder *list, enum layer layer,
                                 const char *title)
{
    return add_parent(list, INDEX_NONE, TRACK_HEADING, layer, title);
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

static bool has_several_hosts(const struct trace_metadata *metadata)
{
    for (uint32_t i = 1; i < metadata->process_count; i++) {
        if (strcmp(metadata->processes[i].host, metadata->processes[0].host) != 0)
            return true;
    }
    return false;
}

static void add_row_heading(struct track_list_builder *list, const struct index_row *row)
{
    const struct process_metadata *process = &list->metadata->processes[row->process];

    if (row->kind == SERIES_TASK)
        add_heading(list, LAYER_OWN_THREADS,
                    of_process(list, own_threads_title(process), row->process).text);
    else
        add_heading(list, LAYER_CPUS,
                    has_several_hosts(list->metadata) && process->host[0] != '\0'
                        ? label_of("CPUs of %s", process->host).text
                        : "CPUs");
}

static int64_t busy_ns_of(const struct index *index, const struct index_row *row)
{
    const uint32_t *members = index_at(index, PART_MEMBERS, uint32_t, row->first);
    int64_t busy_ns = 0;

    for (uint32_t i = 0; i < row->count; i++)
        busy_ns = add_capped(busy_ns, (uint64_t)index_series(index, members[i])->busy_ns);
    return busy_ns;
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
    track->busy_ns = row->kind == SERIES_THREAD ? busy_ns_of(list->index, row) : -1;
    memcpy(track->depth, row->depth, sizeof row->depth);
    for (uint32_t stack = 0; stack < EMBER_NESTING_COUNT; stack++) /* for the density of bars */
        track->far_depth[stack] = MIN(row->depth[stack], 1);
    for (uint32_t i = 0; i < row->count; i++) {
        list->tracks->row_of[members[i]] = list->tracks->all->len - 1;
        track->has_ticks |= index_series(list->index, members[i])->ticks != INDEX_NONE;
    }
    list->tracks->thread_rows += row->kind == SERIES_THREAD;
    list->tracks->layers |= track->has_ticks ? UINT32_C(1) << LAYER_TICKS : 0;
    if (row->depth[EMBER_NESTING_STATE] + row->depth[EMBER_NESTING_SPAN] +
            row->depth[EMBER_NESTING_REGION] >
        0)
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
    }
}

/* A worker that has no work, or a thread that starves on a lock, is a fault to be seen. */
static bool only_sleeps(const struct index *index, const struct index_row *row, int64_t busiest_ns)
{
    const struct series *thread =
        index_series(index, *index_at(index, PART_MEMBERS, uint32_t, row->first));
    const int64_t awake_ns = add_capped(thread->busy_ns, (uint64_t)thread->lock_ns);

    return index->facts.whole && row->count == 1 && !thread->worker &&
           awake_ns < (thread->pyramid.to_ns - thread->pyramid.from_ns) / SLEEPER_LIFE_PARTS &&
           awake_ns <= busiest_ns / SLEEPER_BUSIEST_PARTS;
}

/* The rows of one process's threads. */
struct process_rows {
    const struct index_row *rows;
    uint32_t count;
};

static void add_process(struct track_list_builder *list, struct process_rows own, uint32_t parent)
{
    const uint32_t process = own.rows->process;
    int64_t busy_ns = 0, busiest_ns = 0;
    uint32_t sleepers = 0;

    for (uint32_t i = 0; i < own.count; i++) {
        busy_ns = add_capped(busy_ns, (uint64_t)busy_ns_of(list->index, &own.rows[i]));
        busiest_ns = MAX(busiest_ns, busy_ns_of(list->index, &own.rows[i]));
    }
    for (uint32_t i = 0; i < own.count; i++)
        sleepers += only_sleeps(list->index, &own.rows[i], busiest_ns);
    const bool folds = sleepers >= LEAST_SLEEPERS;

    struct track *heading = add_parent(list, parent, TRACK_HEADING, LAYER_THREADS,
                                       list->metadata->process_count > 1
                                           ? process_label(&list->metadata->processes[process]).text
                                           : "Threads");
    heading->process = process;
    heading->busy_ns = busy_ns;
    heading->is_packed = parent != INDEX_NONE;
    for (uint32_t i = 0; i < own.count; i++) {
        if (!folds || !only_sleeps(list->index, &own.rows[i], busiest_ns))
            add_row(list, &own.rows[i], LAYER_THREADS);
    }
    add_stretches(list, process);
    if (folds)
        add_parent(list, list->parent, TRACK_SLEEPERS, LAYER_THREADS,
                   label_of("%s sleeping threads", units_count(sleepers).text).text)
            ->folded = true;
    for (uint32_t i = 0; folds && i < own.count; i++) {
        if (only_sleeps(list->index, &own.rows[i], busiest_ns))
            add_row(list, &own.rows[i], LAYER_THREADS);
    }
}

/* Whether a process's bar in the chart of commands is all that is shown of it at first. One that
 * is a rank, or works for much of the run on several threads, keeps its rows. */
static bool is_packed(const struct track_list_builder *list, struct process_rows own)
{
    const struct trace_metadata *metadata = list->metadata;
    const ember_trace_info *info = ember_trace_describe(metadata->trace);
    const struct process_metadata *process = &metadata->processes[own.rows->process];
    const bool is_long =
        process->info->end_ns - process->info->begin_ns > (info->end_ns - info->begin_ns) / 2;

    if (list->commands == NULL || process->rank >= 0 ||
        metadata->process_count - metadata->stub_count <= UNPACKED_PROCESSES)
        return false;
    return !is_long || own.count == 1 ||
           list->commands->bars.items[list->commands->bar_of_process[own.rows->process]]
               .is_launcher;
}

/* Adds the processes that are packed, under a heading, or else the others. */
static void add_processes(struct track_list_builder *list, bool packed)
{
    const GArray *all = list->index->part[PART_ROWS];
    uint32_t parent = INDEX_NONE;

    for (guint first = 0, end = 0; first < all->len; first = end) {
        const struct index_row *rows = &g_array_index(all, struct index_row, first);
        while (end < all->len && rows[end - first].kind == rows->kind &&
               rows[end - first].process == rows->process)
            end++;
        const struct process_rows own = {rows, end - first};
        if (rows->kind != SERIES_THREAD || is_packed(list, own) != packed)
            continue;
        if (packed && parent == INDEX_NONE) {
            add_heading(list, LAYER_THREADS, "The commands' threads")->folded = true;
            parent = list->parent;
        }
        add_process(list, own, parent);
    }
}

static void add_commands(struct track_list_builder *list)
{
    const struct command_lanes *commands = list->commands;
    uint32_t slots = 0;

    add_heading(list, LAYER_COMMANDS,
                label_of("%s commands", units_count(commands->bars.count).text).text);
    for (uint32_t i = 0; i < commands->lanes.count; i++) {
        const struct command_lane lane = commands->lanes.items[i];
        const struct command_bar *bar = &commands->bars.items[lane.first];

        add(list, TRACK_COMMANDS, LAYER_COMMANDS,
            !bar->is_launcher ? label_of("lane %u", ++slots).text
            : lane.count == 1 ? bar->name
                              : "launchers")
            ->lane = i;
    }
    list->tracks->layers |= UINT32_C(1) << LAYER_LABELS;
}

static int busiest_thread_first(const void *a, const void *b, void *index)
{
    return EMBER_ORDER(index_series(index, *(const uint32_t *)b)->busy_ns,
                       index_series(index, *(const uint32_t *)a)->busy_ns);
}

/* The busiest threads get colours of their own. The threads of a packed command share one. */
static void colour_threads(const struct track_list_builder *list)
{
    struct tracks *tracks = list->tracks;
    g_autoptr(GArray) threads = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = 0; i < list->metadata->thread_count; i++)
        g_array_append_val(threads, i);
    g_array_sort_with_data(threads, busiest_thread_first, (void *)list->index);
    for (uint32_t rank = 0; rank < threads->len; rank++) {
        const uint32_t thread = g_array_index(threads, uint32_t, rank);
        const uint32_t process = index_series(list->index, thread)->process;

        tracks->cpu_colour[thread] = (list->commands != NULL && tracks_packs(tracks, thread)
                                          ? list->commands->bar_of_process[process]
                                          : rank + 1) %
                                     SITE_COLOURS;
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

    list->parent = INDEX_NONE;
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
        /* One more lane, if any bars nest deeper, shows their density. */
        struct track *track = tracks_at(tracks, tracks->row_of[bar->thread]);
        track->far_depth[bar->stack] = (uint8_t)MAX(track->far_depth[bar->stack],
                                                    MIN(bar->depth + 2, track->depth[bar->stack]));
    }
}

static uint32_t colours_in(const struct index *index)
{
    const GArray *sums = index->part[PART_OVERVIEW];
    const struct overview_totals *all = &g_array_index(sums, struct overview_totals, sums->len - 1);
    const GArray *rows = index->part[PART_ROWS];
    uint32_t colours = 0;

    for (guint i = 0; i < rows->len; i++) { /* the overview has only the threads */
        const struct index_row *row = &g_array_index(rows, struct index_row, i);
        for (uint32_t j = 0; row->kind == SERIES_TASK && j < row->count; j++) {
            const uint32_t task = *index_at(index, PART_MEMBERS, uint32_t, row->first + j);
            colours |= pyramid_channels(&index_series(index, task)->pyramid, &index->nodes);
        }
    }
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
                 const struct loaded_trace *loaded)
{
    const guint series_count = index->part[PART_SERIES]->len;
    struct track_list_builder list = {tracks, index, loaded->metadata, loaded->commands,
                                      INDEX_NONE};

    *tracks = (struct tracks){.all = g_array_new(FALSE, FALSE, sizeof(struct track)),
                              .order = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                              .cpu_colour = g_new0(uint8_t, loaded->metadata->thread_count),
                              .row_of = g_new(uint32_t, series_count)};
    g_array_set_clear_func(tracks->all, track_clear);
    for (guint i = 0; i < series_count; i++)
        tracks->row_of[i] = INDEX_NONE;
    if (index->part[PART_ROWS]->len == 0)
        return;

    add(&list, TRACK_MARKS, LAYER_MARKS, "Marks");
    add(&list, TRACK_ACTIVITY, LAYER_ACTIVITY, "Activity");
    add(&list, TRACK_LOST, LAYER_LOST, "Lost cores");
    if (list.commands != NULL)
        add_commands(&list);
    add_processes(&list, false);
    add_processes(&list, true);
    add_rows(&list, SERIES_CPU, LAYER_CPUS);
    add_sparks(&list);
    add_levels(&list, CHART_HEAP_SIZE);
    add_levels(&list, CHART_COUNTER);
    add_rows(&list, SERIES_TASK, LAYER_OWN_THREADS);
    add_sparks_by_thread(&list);
    note_far_depths(tracks, index->part[PART_BARS]);
    colour_threads(&list);
    tracks->colours = colours_in(index);
}

void tracks_finish(struct tracks *tracks)
{
    g_array_unref(tracks->all);
    g_array_unref(tracks->order);
    g_free(tracks->cpu_colour);
    g_free(tracks->row_of);
}

void tracks_add_samples(struct tracks *tracks, const struct loaded_trace *loaded)
{
    for (uint32_t i = 0; i < loaded->metadata->thread_count; i++) {
        const struct sampled_thread *thread = &loaded->stacks->threads[i];
        if (tracks->row_of[i] == INDEX_NONE || thread->depth == 0)
            continue;
        struct track *track = tracks_at(tracks, tracks->row_of[i]);
        track->call_depth = MAX(track->call_depth, thread->depth);
        track->own_call_depth = MAX(track->own_call_depth, thread->own_depth);
        tracks->layers |= UINT32_C(1) << LAYER_STACKS | UINT32_C(1) << LAYER_LABELS;
    }
    if (loaded->stacks->spinning.points.count > 0)
        tracks->colours |= UINT32_C(1) << CHANNEL_SPINNING;
}

bool tracks_packs(const struct tracks *tracks, uint32_t thread)
{
    uint32_t at = tracks->row_of[thread];

    while (at != INDEX_NONE && !tracks_at(tracks, at)->is_packed)
        at = tracks_at(tracks, at)->parent;
    return at != INDEX_NONE;
}

/* The members of one parent that have a busy time follow one another, so this is an order. */
static int busiest_first(const void *a, const void *b, void *tracks)
{
    const uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    const int64_t left_ns = tracks_at(tracks, left)->busy_ns,
                  right_ns = tracks_at(tracks, right)->busy_ns;

    return left_ns >= 0 && right_ns >= 0 && left_ns != right_ns ? EMBER_ORDER(right_ns, left_ns)
                                                                : EMBER_ORDER(left, right);
}

/* Appends the members of `parent`, each followed by its own. They are listed from `first` on. */
static void order_members(struct tracks *tracks, uint32_t parent, uint32_t first, bool by_busy_time)
{
    const uint32_t count = parent != INDEX_NONE ? tracks_at(tracks, parent)->members : UINT32_MAX;
    g_autoptr(GArray) members = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (uint32_t i = first; i < tracks->all->len && members->len < count; i++) {
        if (tracks_at(tracks, i)->parent == parent)
            g_array_append_val(members, i);
    }
    if (by_busy_time)
        g_array_sort_with_data(members, busiest_first, tracks);
    for (guint i = 0; i < members->len; i++) {
        const uint32_t member = g_array_index(members, uint32_t, i);
        g_array_append_val(tracks->order, member);
        if (tracks_at(tracks, member)->members > 0)
            order_members(tracks, member, member + 1, by_busy_time);
    }
}

void tracks_sort(struct tracks *tracks, bool by_busy_time)
{
    g_array_set_size(tracks->order, 0);
    order_members(tracks, INDEX_NONE, 0, by_busy_time);
}
