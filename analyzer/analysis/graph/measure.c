/* The first replay, on unlimited cores. It finds the span, the bytes and the table of depths. */
#include "analysis/graph/prune.h"
#include "analysis/graph/replay.h"

struct measure {
    struct graph *graph;
    uint32_t last; /* the vertex with the longest span so far */
};

static void count_bytes(struct measure *measure, const struct vertex_run *run,
                        const struct strand *strand)
{
    const struct dag *dag = measure->graph->dag;
    const struct vertex *here = dag_vertex(dag, run->vertex),
                        *other = dag_vertex(dag, strand->target);
    const struct payload payload = strand_payload(strand);
    if (strand->action != ACTION_POST)
        graph_count_flow(measure->graph, other->site, here->site, payload.bytes);
    else if (other->sync.awaiter != 0)
        graph_count_flow(measure->graph, payload.site != 0 ? payload.site : here->site,
                         other->site != 0 ? other->site
                                          : dag_vertex(dag, other->sync.awaiter)->site,
                         payload.bytes);
}

static void count_strand(struct measure *measure, struct vertex_run *run,
                         const struct strand *strand)
{
    run->span_ns += (int64_t)strand->work_ns;
    run->work_ns += (int64_t)strand->work_ns;
    if (strand_waits_for_target(strand) &&
        !vertex_is_known(dag_vertex(measure->graph->dag, strand->target)))
        measure->graph->unknown_edges++;
    else if (strand->has_payload)
        count_bytes(measure, run, strand);
}

static void count_end(struct measure *measure, const struct vertex_run *run)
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
                    (struct graph_depth){vertex->counted, run->work_ns, vertex->built.waiting_ns});
    if (!graph->recursive && run->depth > 0)
        graph->recursive = vertex_recurs(dag_vertex(graph->dag, vertex->source), vertex);
}

/* A child runs before its parent goes on, so that few runs are live, however many are spawned. */
static bool run_all(struct measure *measure, struct replay *replay, const struct progress *progress,
                    GError **error)
{
    const struct dag *dag = replay->dag;
    const double total = (double)dag->strands.last + dag->vertices.last;
    uint32_t scanned = 0;
    struct vertex_run *run = NULL;
    while (run != NULL || (run = replay_take(replay)) != NULL || replay_unblock(replay)) {
        if (run == NULL)
            continue;
        if (dag_release_pages(dag, &scanned) &&
            !progress_report(progress, "Measuring the graph", scanned / total, error))
            return false;
        const struct strand *strand = dag_strand(dag, run->strand);
        if (run->strand != 0)
            count_strand(measure, run, strand);
        else
            count_end(measure, run);

        struct vertex_run *before = replay->runnable;
        if (!replay_act(replay, run)) {
            run = NULL;
        } else if (strand->action == ACTION_SPAWN && replay->runnable != before) {
            struct vertex_run *child = replay_take(replay);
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
