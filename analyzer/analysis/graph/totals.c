/* The tables that both the pruner and the measuring replay add to: bytes by sites, and depths. */
#include "analysis/graph/dag.h"

enum { MAX_DEPTHS = 1024 };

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
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    if (a->from_site != b->from_site)
        return a->from_site < b->from_site ? -1 : 1;
    return (a->to_site > b->to_site) - (a->to_site < b->to_site);
}

GHashTable *graph_flow_table_create(void)
{
    return g_hash_table_new_full(hash_flow, equal_flows, g_free, NULL);
}

void graph_count_flow(struct graph *graph, uint32_t from_site, uint32_t to_site, uint64_t bytes)
{
    const struct graph_flow key = {.from_site = from_site, .to_site = to_site};
    struct graph_flow *flow = g_hash_table_lookup(graph->dag->flows, &key);
    if (flow == NULL)
        g_hash_table_add(graph->dag->flows, flow = g_memdup2(&key, sizeof key));
    flow->edges++;
    flow->bytes += bytes;
    graph->bytes += bytes;
}

void graph_list_flows(struct graph *graph)
{
    GHashTableIter iter;
    void *flow = NULL;
    g_hash_table_iter_init(&iter, graph->dag->flows);
    while (g_hash_table_iter_next(&iter, &flow, NULL))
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
