/* The tables that both the pruner and the measuring replay add to: bytes by sites, and depths. */
#include "analysis/graph/dag.h"

enum { MAX_DEPTHS = 1024 };

static int compare_flows(const void *left, const void *right)
{
    const struct graph_flow *a = left, *b = right;
    int order = EMBER_ORDER(b->bytes, a->bytes);
    order = order != 0 ? order : EMBER_ORDER(a->from_site, b->from_site);
    return order != 0 ? order : EMBER_ORDER(a->to_site, b->to_site);
}

void graph_count_flow(struct graph *graph, uint32_t from_site, uint32_t to_site, uint64_t bytes)
{
    struct graph_flow *flow = task_map_get(&graph->dag->flows, from_site, to_site);
    *flow = (struct graph_flow){from_site, to_site, flow->edges + 1, flow->bytes + bytes};
    graph->bytes += bytes;
}

void graph_list_flows(struct graph *graph)
{
    TASK_MAP_FOR_EACH (struct graph_flow, flow, &graph->dag->flows)
        g_array_append_vals(graph->flows, flow, 1);
    g_array_sort(graph->flows, compare_flows);
}

struct graph_depth *graph_depth_at(struct graph *graph, uint32_t depth)
{
    const uint32_t index = MIN(depth, MAX_DEPTHS - 1U);
    if (index >= graph->depths->len)
        g_array_set_size(graph->depths, index + 1);
    return &g_array_index(graph->depths, struct graph_depth, index);
}
