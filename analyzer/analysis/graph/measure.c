/* The first replay, on as many cores as it likes: the span, the bytes and the table of depths. */
#include "analysis/graph/prune.h"
#include "analysis/graph/replay.h"

struct measure {
    struct graph *graph;
    uint32_t last; /* the vertex with the longest span so far */
};

static void count_bytes(struct measure *measure, const struct run *run, const struct node *node)
{
    const struct dag *dag = measure->graph->dag;
    const struct vertex *here = dag_vertex(dag, run->vertex),
                        *other = dag_vertex(dag, node->target);
    const struct cargo cargo = node_cargo(node);
    if (node->action != ACTION_POST)
        graph_count_flow(measure->graph, other->site, here->site, cargo.bytes);
    else if (other->awaiter != 0)
        graph_count_flow(measure->graph, cargo.site != 0 ? cargo.site : here->site,
                         other->site != 0 ? other->site : dag_vertex(dag, other->awaiter)->site,
                         cargo.bytes);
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
    const bool task = vertex_is_explicit_task(vertex);
    if (graph->dag->pruner != NULL)
        pruner_count_depths(graph->dag->pruner, run->vertex, run->depth + task);
    if (!task)
        return;
    graph_depth_add(graph_depth_at(graph, run->depth),
                    (struct graph_depth){vertex->counted, run->work_ns, vertex->waiting_ns});
    if (!graph->recursive && run->depth > 0)
        graph->recursive = vertex_recurs(dag_vertex(graph->dag, vertex->source), vertex);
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
    struct measure measure = {.graph = graph};
    struct replay replay;
    replay_init(&replay, graph->dag, true);
    const bool done = run_all(&measure, &replay, progress, error);
    graph->cycles = replay.cycles;
    replay_finish(&replay);
    if (!done)
        return false;

    graph_list_flows(graph);
    graph_trace_path(graph, measure.last);
    return true;
}
