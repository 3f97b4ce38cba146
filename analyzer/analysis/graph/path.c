/* The critical path. It is traced back along the critical predecessors that the measuring replay
 * left, and can then be laid on the timeline. */
#include "analysis/graph/dag.h"

/* The path's way through a vertex: from the strand after `entry` to the one that sets `successor`
 * going, or to the end if that is 0. It stops at the next strand with a critical predecessor, so no
 * strand is walked twice. */
static struct path_step walk_step(struct graph *graph, uint32_t vertex, uint32_t entry,
                                  uint32_t successor, uint32_t *scanned)
{
    const struct dag *dag = graph->dag;
    uint32_t number =
        entry != 0 ? dag_strand(dag, entry)->next : dag_vertex(dag, vertex)->program.first;
    struct path_step step = {.vertex = vertex};
    struct strand *leaving = NULL;
    const int64_t unshown_before_ns = graph->unshown_span_ns;
    for (int64_t work_ns = 0, unshown_ns = 0; number != 0;) {
        dag_release_pages(dag, scanned);
        struct strand *strand = dag_strand(dag, number);
        if (work_ns == 0)
            step.from_ns = strand->time_ns;
        work_ns += (int64_t)strand->work_ns;
        unshown_ns += strand->divisible ? (int64_t)strand->work_ns : 0;
        const bool releases = strand->action == ACTION_SPAWN || strand->action == ACTION_POST;
        if (successor == 0 || (releases && strand->target == successor)) {
            leaving = strand;
            step.work_ns = work_ns;
            graph->unshown_span_ns = unshown_before_ns + unshown_ns;
        }
        number = strand->has_critical_predecessor ? 0 : strand->next;
    }
    if (leaving == NULL)
        return step;
    if (successor != 0)
        leaving->critical = true;
    step.to_ns = leaving->next != 0 ? dag_strand(dag, leaving->next)->time_ns
                 : dag_vertex(dag, vertex)->kind == VERTEX_CHUNK
                     ? leaving->time_ns + (int64_t)leaving->work_ns
                     : INT64_MAX;
    return step;
}

static void add_step(struct graph *graph, struct path_step step)
{
    struct dag *dag = graph->dag;
    const uint32_t site = dag_vertex(dag, step.vertex)->site;
    if (site >= graph->critical_sites->len)
        g_array_set_size(graph->critical_sites, site + 1);
    struct graph_site *total = &g_array_index(graph->critical_sites, struct graph_site, site);
    total->site = site;
    total->critical_ns += step.work_ns;

    struct path_step *later = (struct path_step *)dag->steps.items + dag->steps.last;
    if (later->vertex == step.vertex) {
        later->work_ns += step.work_ns;
        later->from_ns = step.from_ns;
    } else {
        const uint32_t number = store_add(&dag->steps, 1);
        ((struct path_step *)dag->steps.items)[number] = step;
    }
}

static int compare_sites(const void *left, const void *right)
{
    const struct graph_site *a = left, *b = right;
    return EMBER_ORDER(b->critical_ns, a->critical_ns);
}

void graph_trace_path(struct graph *graph, uint32_t last)
{
    const struct dag *dag = graph->dag;
    uint32_t entry = dag_vertex(dag, last)->measured.exit_entry, successor = 0, scanned = 0;
    for (uint32_t number = last; number != 0;) {
        struct vertex *vertex = dag_vertex(dag, number);
        if (!vertex->critical)
            vertex->critical_ns = 0;
        vertex->critical = true;
        if (vertex->kind == VERTEX_SYNC) {
            entry = 0;
        } else {
            const struct path_step step = walk_step(graph, number, entry, successor, &scanned);
            vertex->critical_ns += step.work_ns;
            if (step.work_ns > 0)
                add_step(graph, step);
        }

        if (entry == 0) {
            successor = number;
            entry = vertex->source_entry;
            number = vertex->source;
        } else {
            struct strand *wait = dag_strand(dag, entry);
            wait->critical = true;
            successor = 0;
            number = wait->target;
            entry = dag_vertex(dag, number)->measured.exit_entry;
            dag_vertex(dag, number)->critical_sync = wait->action >= ACTION_SYNC_CHILDREN;
        }
    }
    graph->step_count = dag->steps.last;

    GArray *sites = graph->critical_sites;
    g_array_sort(sites, compare_sites);
    while (sites->len > 0 &&
           g_array_index(sites, struct graph_site, sites->len - 1).critical_ns == 0)
        g_array_set_size(sites, sites->len - 1);
}

struct graph_step graph_step(const struct graph *graph, uint32_t index)
{
    g_assert(index < graph->step_count);
    uint32_t scanned = index;
    dag_release_pages(graph->dag, &scanned);
    const struct path_step *step =
        (struct path_step *)graph->dag->steps.items + graph->step_count - index;
    const struct vertex *vertex = dag_vertex(graph->dag, step->vertex);
    return (struct graph_step){
        .vertex = step->vertex,
        .work_ns = step->work_ns,
        .kind = vertex->kind,
        .id = vertex->id,
        .process = graph->model->threads[vertex->thread].info->process,
        .site = vertex->site,
    };
}

static int compare_commands(const void *left, const void *right)
{
    const struct graph_command *a = left, *b = right;
    return EMBER_ORDER(b->critical_ns, a->critical_ns);
}

GArray *graph_critical_commands(const struct graph *graph)
{
    g_autofree int64_t *critical_ns = g_new0(int64_t, graph->commands->count);
    for (uint32_t i = 0; i < graph->step_count; i++) {
        const struct graph_step step = graph_step(graph, i);
        critical_ns[graph->commands->of_process[step.process]] += step.work_ns;
    }
    GArray *commands = g_array_new(FALSE, FALSE, sizeof(struct graph_command));
    for (uint32_t i = 0; i < graph->commands->count; i++) {
        const struct graph_command command = {i, critical_ns[i]};
        if (command.critical_ns > 0)
            g_array_append_val(commands, command);
    }
    g_array_sort(commands, compare_commands);
    return commands;
}

struct interval_finder {
    const struct graph *graph;
    int64_t gap_ns;
    GArray *steps;     /* by vertex and then time, with a chunk under the vertex that took it */
    GArray *intervals; /* as they are found */
    uint32_t *latest;  /* by thread: one past the index of its latest interval */
};

static int compare_steps(const void *left, const void *right)
{
    const struct path_step *a = left, *b = right;
    return a->vertex != b->vertex ? EMBER_ORDER(a->vertex, b->vertex)
                                  : EMBER_ORDER(a->to_ns, b->to_ns);
}

static int compare_intervals(const void *left, const void *right)
{
    const struct graph_interval *a = left, *b = right;
    return a->thread != b->thread ? EMBER_ORDER(a->thread, b->thread)
                                  : EMBER_ORDER(a->from_ns, b->from_ns);
}

static void add_interval(struct interval_finder *finder, struct graph_interval interval)
{
    uint32_t *latest = &finder->latest[interval.thread];
    if (*latest != 0) {
        struct graph_interval *before =
            &g_array_index(finder->intervals, struct graph_interval, *latest - 1);
        if (interval.from_ns - before->to_ns < MAX(finder->gap_ns, 1)) {
            before->to_ns = interval.to_ns;
            return;
        }
    }
    *latest = g_array_append_val(finder->intervals, interval)->len;
}

static void on_slice(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                     enum state state)
{
    struct interval_finder *finder = user;
    if (state != STATE_RUNNING)
        return;
    const struct activity *task = thread_task(thread);
    const struct path_step key = {
        .vertex = task != NULL ? graph_find_task(finder->graph, thread->process, task->id)
                               : thread->index + 1,
        .to_ns = from_ns,
    };
    const struct path_step *steps = (struct path_step *)(void *)finder->steps->data;
    uint32_t low = 0;
    BINARY_SEARCH(low, finder->steps->len, compare_steps(&steps[low], &key) <= 0);
    for (;
         low < finder->steps->len && steps[low].vertex == key.vertex && steps[low].from_ns < to_ns;
         low++)
        add_interval(finder, (struct graph_interval){MAX(from_ns, steps[low].from_ns),
                                                     MIN(to_ns, steps[low].to_ns), thread->index});
}

GArray *graph_critical_intervals(const struct graph *graph, int64_t gap_ns,
                                 const struct progress *progress, GError **error)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct path_step));
    for (uint32_t i = 1; i <= graph->step_count; i++) {
        struct path_step step = ((struct path_step *)graph->dag->steps.items)[i];
        if (dag_vertex(graph->dag, step.vertex)->kind == VERTEX_CHUNK)
            step.vertex = dag_vertex(graph->dag, step.vertex)->source;
        g_array_append_val(steps, step);
    }
    g_array_sort(steps, compare_steps);

    g_autoptr(GArray) intervals = g_array_new(FALSE, FALSE, sizeof(struct graph_interval));
    g_autofree uint32_t *latest = g_new0(uint32_t, graph->model->thread_count);
    struct interval_finder finder = {graph, gap_ns, steps, intervals, latest};
    const struct model_options options = {
        .range = graph->model->range,
        .observers = &(struct observer){.user = &finder, .slice = on_slice},
        .observer_count = 1,
        .progress = progress,
    };
    struct model *model = model_create(graph->model->metadata, &options, error);
    if (model == NULL)
        return NULL;
    model_destroy(model);
    g_array_sort(intervals, compare_intervals);
    return g_steal_pointer(&intervals);
}
