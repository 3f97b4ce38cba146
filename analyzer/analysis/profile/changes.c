#include "analysis/profile/changes.h"

#include <math.h>

#include "model/sites.h"

static GArray *places_of(const struct callgraph *graph)
{
    GArray *places = g_array_new(FALSE, FALSE, sizeof(ember_site_info));
    for (size_t i = 0; i < graph->functions.count; i++) {
        const struct callgraph_symbol *function = &graph->functions.items[i];
        const ember_site_info place = {function->name, function->file, function->line};
        g_array_append_vals(places, &place, 1);
    }
    return places;
}

static const struct callgraph_symbol *function_at(const struct callgraph *graph, uint32_t index)
{
    return index != NO_SITE ? &graph->functions.items[index] : NULL;
}

static int64_t self_ns(const struct callgraph_symbol *function)
{
    return function != NULL ? function->self.time_ns : 0;
}

/* A count of n samples has a variance of about n. A function without a sample may have missed one
 * by chance, so it counts as having one of the run's usual length. */
static double variance_of(const struct callgraph *graph, const struct callgraph_symbol *function)
{
    const bool was_sampled = function != NULL && function->self.samples > 0;
    const struct weight *weight = was_sampled ? &function->self : &graph->total;
    const double each_ns = (double)weight->time_ns / (double)MAX(weight->samples, 1);
    return each_ns * each_ns * (was_sampled ? (double)weight->samples : 1);
}

static int largest_change_first(const void *left, const void *right)
{
    const struct function_change *a = left, *b = right;
    return EMBER_ORDER(ABS(b->change_ns), ABS(a->change_ns));
}

GArray *function_changes(const struct callgraph *before, const struct callgraph *after)
{
    g_autoptr(GArray) before_places = places_of(before);
    g_autoptr(GArray) after_places = places_of(after);
    g_autoptr(GArray) pairs = places_match(before_places, after_places, SAME_NAME);
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct function_change));
    for (uint32_t i = 0; i < pairs->len; i++) {
        const struct site_pair pair = g_array_index(pairs, struct site_pair, i);
        struct function_change change = {.before = function_at(before, pair.one),
                                         .after = function_at(after, pair.other)};
        change.latest = change.after != NULL ? change.after : change.before;
        g_assert(change.latest != NULL);
        change.change_ns = self_ns(change.after) - self_ns(change.before);
        change.margin_ns =
            2 * sqrt(variance_of(before, change.before) + variance_of(after, change.after));
        if (callgraph_symbol_is_listed(change.latest))
            g_array_append_val(changes, change);
    }
    g_array_sort(changes, largest_change_first);
    return changes;
}

int64_t *node_times_in(const struct callgraph *graph, const struct callgraph *other)
{
    g_autoptr(GArray) places = places_of(graph);
    g_autoptr(GArray) other_places = places_of(other);
    g_autoptr(GArray) pairs = places_match(places, other_places, SAME_NAME);
    g_autofree uint32_t *twin_function = g_new(uint32_t, graph->functions.count + 1);
    g_autofree uint32_t *twin = g_new0(uint32_t, graph->nodes.count);
    g_autofree uint32_t *child_of = g_new0(uint32_t, other->functions.count + 1); /* by function */
    const struct callgraph_node *ours = graph->nodes.items, *theirs = other->nodes.items;
    int64_t *times_ns = g_new0(int64_t, graph->nodes.count);

    for (guint i = 0; i < pairs->len; i++) {
        const struct site_pair pair = g_array_index(pairs, struct site_pair, i);
        if (pair.one != NO_SITE)
            twin_function[pair.one] = pair.other;
    }
    for (uint32_t node = 0; node < graph->nodes.count; node++) {
        if (node != 0 && twin[node] == 0)
            continue;
        times_ns[node] = theirs[twin[node]].total_ns;
        for (uint32_t at = theirs[twin[node]].first_child; at != 0; at = theirs[at].next_sibling)
            child_of[theirs[at].function] = at;
        for (uint32_t at = ours[node].first_child; at != 0; at = ours[at].next_sibling) {
            const uint32_t function = twin_function[ours[at].function];
            const uint32_t child = function != NO_SITE ? child_of[function] : 0;
            twin[at] = child != 0 && theirs[child].parent == twin[node] ? child : 0;
        }
    }
    return times_ns;
}
