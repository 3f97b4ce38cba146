/* The first replay, on as many cores as it likes: the span, the bytes and the table of depths. */
#include "analysis/graph/replay.h"

enum { MAX_DEPTHS = 1024 };

struct measure {
    struct graph *graph;
    GHashTable *flows; /* of graph_flow, as its own key */
    uint32_t last;     /* the vertex with the longest span so far */
};

static guint hash_flow(const void *key)
{
    const struct graph_flow *flow = key;
    return flow->from_site * 0x9e3779b1U + flow->to_site;
}

static gboolean equal_flows(const void *left, const void *right)
{
    const struct graph_flow *a = left, *b = right;
    return a->from_site == b->from_site && a->to_site == b->to_site;
}

static int compare_flows(const void *left, const void *right)
{
    const struct graph_flow *a = left, *b = right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static void count_bytes(struct measure *measure, const struct run *run, const struct node *node)
{
    const struct dag *dag = measure->graph->dag;
    const struct vertex *here = dag_vertex(dag, run->vertex),
                        *other = dag_vertex(dag, node->target);
    const struct cargo cargo = node_cargo(node);
    struct graph_flow key = {.from_site = other->site, .to_site = here->site};
    if (node->action == ACTION_POST) {
        if (other->awaiter == 0)
            return;
        key.from_site = cargo.site != 0 ? cargo.site : here->site;
        key.to_site = other->site != 0 ? other->site : dag_vertex(dag, other->awaiter)->site;
    }
    struct graph_flow *flow = g_hash_table_lookup(measure->flows, &key);
    if (flow == NULL)
        g_hash_table_add(measure->flows, flow = g_memdup2(&key, sizeof key));
    flow->edges++;
    flow->bytes += cargo.bytes;
    measure->graph->bytes += cargo.bytes;
}

static void count_node(struct measure *measure, struct run *run, const struct node *node)
{
    run->span_ns += (int64_t)node->work_ns;
    run->work_ns += (int64_t)node->work_ns;
    if (node_waits_for_target(node) &&
        !vertex_is_known(dag_vertex(measure->graph->dag, node->target)))
        measure->graph->unknown_edges++;
    else if (node->loaded)
        count_bytes(measure, run, node);
}

static void count_end(struct measure *measure, const struct run *run)
{
    struct graph *graph = measure->graph;
    if (run->span_ns > graph->span_ns) {
        graph->span_ns = run->span_ns;
        measure->last = run->vertex;
    }
    const struct vertex *vertex = dag_vertex(graph->dag, run->vertex);
    if (vertex->kind != VERTEX_TASK || vertex->implicit)
        return;
    const uint32_t index = MIN(run->depth, MAX_DEPTHS - 1U);
    if (index >= graph->depths->len)
        g_array_set_size(graph->depths, index + 1);
    struct graph_depth *depth = &g_array_index(graph->depths, struct graph_depth, index);
    depth->tasks += vertex->counted;
    depth->work_ns += run->work_ns;
    depth->waiting_ns += vertex->waiting_ns;
    if (!graph->recursive && run->depth > 0)
        graph->recursive = dag_vertex(graph->dag, vertex->source)->site == vertex->site;
}

/* A child runs before its parent goes on, so that few runs are live, however many are spawned. */
static bool run_all(struct measure *measure, struct replay *replay, const struct progress *progress,
                    GError **error)
{
    const struct dag *dag = replay->dag;
    const double total = (double)dag->nodes.last + dag->vertices.last;
    uint32_t trodden = 0;
    struct run *run = NULL;
    while (run != NULL || (run = replay_take(replay)) != NULL || replay_unblock(replay)) {
        if (run == NULL)
            continue;
        if (dag_tread(dag, &trodden) &&
            !progress_report(progress, "Measuring the graph", trodden / total, error))
            return false;
        const struct node *node = dag_node(dag, run->node);
        if (run->node != 0)
            count_node(measure, run, node);
        else
            count_end(measure, run);

        struct run *before = replay->runnable;
        if (!replay_act(replay, run)) {
            run = NULL;
        } else if (node->action == ACTION_SPAWN && replay->runnable != before) {
            struct run *child = replay_take(replay);
            replay_put(replay, run);
            run = child;
        }
    }
    return progress_report(progress, "Measuring the graph", 1, error);
}

bool graph_measure(struct graph *graph, const struct progress *progress, GError **error)
{
    g_autoptr(GHashTable) flows = g_hash_table_new_full(hash_flow, equal_flows, g_free, NULL);
    struct measure measure = {.graph = graph, .flows = flows};
    struct replay replay;
    replay_init(&replay, graph->dag, true);
    const bool done = run_all(&measure, &replay, progress, error);
    graph->cycles = replay.cycles;
    replay_finish(&replay);
    if (!done)
        return false;

    GHashTableIter iter;
    void *flow = NULL;
    g_hash_table_iter_init(&iter, flows);
    while (g_hash_table_iter_next(&iter, &flow, NULL))
        g_array_append_vals(graph->flows, flow, 1);
    g_array_sort(graph->flows, compare_flows);
    graph_trace_path(graph, measure.last);
    return true;
}
