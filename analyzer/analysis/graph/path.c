/* The critical path: found from the winners that the first replay left, and laid on the timeline.
 */
#include "analysis/graph/dag.h"

/* The stay in a vertex from `entry` to the node that sets `successor` going, or to the end if that
 * is 0. It holds no other node that was won, so no node is walked twice. */
static struct step walk_stay(struct graph *graph, uint32_t vertex, uint32_t entry,
                             uint32_t successor, uint32_t *trodden)
{
    const struct dag *dag = graph->dag;
    uint32_t number = entry != 0 ? dag_node(dag, entry)->next : dag_vertex(dag, vertex)->first;
    struct step step = {.vertex = vertex};
    struct node *leaving = NULL;
    const int64_t unshown_before_ns = graph->unshown_span_ns;
    for (int64_t work_ns = 0, unshown_ns = 0; number != 0;) {
        dag_tread(dag, trodden);
        struct node *node = dag_node(dag, number);
        if (work_ns == 0)
            step.from_ns = node->time_ns;
        work_ns += (int64_t)node->work_ns;
        unshown_ns += node->divisible ? (int64_t)node->work_ns : 0;
        const bool releases = node->action == ACTION_SPAWN || node->action == ACTION_POST;
        if (successor == 0 || (releases && node->target == successor)) {
            leaving = node;
            step.work_ns = work_ns;
            graph->unshown_span_ns = unshown_before_ns + unshown_ns;
        }
        number = node->won ? 0 : node->next;
    }
    if (leaving == NULL)
        return step;
    if (successor != 0)
        leaving->critical = true;
    step.to_ns = leaving->next != 0 ? dag_node(dag, leaving->next)->time_ns
                 : dag_vertex(dag, vertex)->kind == VERTEX_CHUNK
                     ? leaving->time_ns + (int64_t)leaving->work_ns
                     : INT64_MAX;
    return step;
}

static void add_step(struct graph *graph, struct step step)
{
    struct dag *dag = graph->dag;
    const uint32_t site = dag_vertex(dag, step.vertex)->site;
    if (site >= graph->critical_sites->len)
        g_array_set_size(graph->critical_sites, site + 1);
    struct graph_site *total = &g_array_index(graph->critical_sites, struct graph_site, site);
    total->site = site;
    total->critical_ns += step.work_ns;

    struct step *later = (struct step *)dag->steps.items + dag->steps.last;
    if (later->vertex == step.vertex) {
        later->work_ns += step.work_ns;
        later->from_ns = step.from_ns;
    } else {
        const uint32_t number = store_add(&dag->steps, 1);
        ((struct step *)dag->steps.items)[number] = step;
    }
}

static int compare_sites(const void *left, const void *right)
{
    const struct graph_site *a = left, *b = right;
    return (a->critical_ns < b->critical_ns) - (a->critical_ns > b->critical_ns);
}

void graph_trace_path(struct graph *graph, uint32_t last)
{
    const struct dag *dag = graph->dag;
    uint32_t entry = dag_vertex(dag, last)->exit_entry, successor = 0, trodden = 0;
    for (uint32_t number = last; number != 0;) {
        struct vertex *vertex = dag_vertex(dag, number);
        if (!vertex->critical)
            vertex->critical_ns = 0;
        vertex->critical = true;
        if (vertex->kind == VERTEX_GATE) {
            entry = 0;
        } else {
            const struct step step = walk_stay(graph, number, entry, successor, &trodden);
            vertex->critical_ns += step.work_ns;
            if (step.work_ns > 0)
                add_step(graph, step);
        }

        if (entry == 0) {
            successor = number;
            entry = vertex->source_entry;
            number = vertex->source;
        } else {
            struct node *wait = dag_node(dag, entry);
            wait->critical = true;
            successor = 0;
            number = wait->target;
            entry = dag_vertex(dag, number)->exit_entry;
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
    uint32_t trodden = index;
    dag_tread(graph->dag, &trodden);
    const struct step *step = (struct step *)graph->dag->steps.items + graph->step_count - index;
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

struct lighting {
    const struct graph *graph;
    int64_t gap_ns;
    GArray *steps;     /* by vertex and then time, with a chunk under the vertex that took it */
    GArray *stretches; /* as they are found */
    uint32_t *latest;  /* by thread: one past the index of its latest stretch */
};

static int compare_steps(const void *left, const void *right)
{
    const struct step *a = left, *b = right;
    if (a->vertex != b->vertex)
        return a->vertex < b->vertex ? -1 : 1;
    return (a->to_ns > b->to_ns) - (a->to_ns < b->to_ns);
}

static int compare_stretches(const void *left, const void *right)
{
    const struct graph_stretch *a = left, *b = right;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->from_ns > b->from_ns) - (a->from_ns < b->from_ns);
}

static void light(struct lighting *lighting, struct graph_stretch stretch)
{
    uint32_t *latest = &lighting->latest[stretch.thread];
    if (*latest != 0) {
        struct graph_stretch *before =
            &g_array_index(lighting->stretches, struct graph_stretch, *latest - 1);
        if (stretch.from_ns - before->to_ns < MAX(lighting->gap_ns, 1)) {
            before->to_ns = stretch.to_ns;
            return;
        }
    }
    *latest = g_array_append_val(lighting->stretches, stretch)->len;
}

static void on_slice(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                     enum state state)
{
    struct lighting *lighting = user;
    if (state != STATE_RUNNING)
        return;
    const struct activity *task = thread_task(thread);
    const struct step key = {
        .vertex = task != NULL ? graph_find_task(lighting->graph, thread->process, task->id)
                               : thread->index + 1,
        .to_ns = from_ns,
    };
    const struct step *steps = (struct step *)(void *)lighting->steps->data;
    uint32_t low = 0;
    BINARY_SEARCH(low, lighting->steps->len, compare_steps(&steps[low], &key) <= 0);
    for (; low < lighting->steps->len && steps[low].vertex == key.vertex &&
           steps[low].from_ns < to_ns;
         low++)
        light(lighting, (struct graph_stretch){MAX(from_ns, steps[low].from_ns),
                                               MIN(to_ns, steps[low].to_ns), thread->index});
}

GArray *graph_stretches(const struct graph *graph, int64_t gap_ns, const struct progress *progress,
                        GError **error)
{
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(struct step));
    for (uint32_t i = 1; i <= graph->step_count; i++) {
        struct step step = ((struct step *)graph->dag->steps.items)[i];
        if (dag_vertex(graph->dag, step.vertex)->kind == VERTEX_CHUNK)
            step.vertex = dag_vertex(graph->dag, step.vertex)->source;
        g_array_append_val(steps, step);
    }
    g_array_sort(steps, compare_steps);

    g_autoptr(GArray) stretches = g_array_new(FALSE, FALSE, sizeof(struct graph_stretch));
    g_autofree uint32_t *latest = g_new0(uint32_t, graph->model->thread_count);
    struct lighting lighting = {graph, gap_ns, steps, stretches, latest};
    const struct model_options options = {
        .range = graph->model->range,
        .observers = &(struct observer){.user = &lighting, .slice = on_slice},
        .observer_count = 1,
        .progress = progress,
    };
    struct model *model = model_create(graph->model->metadata, &options, error);
    if (model == NULL)
        return NULL;
    model_destroy(model);
    g_array_sort(stretches, compare_stretches);
    return g_steal_pointer(&stretches);
}
