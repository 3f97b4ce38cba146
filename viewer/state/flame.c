#include "state/flame.h"

#include "base/units.h"
#include "state/labels.h"

static bool is_call(const struct flame_box *box)
{
    return box->kind != FLAME_KERNEL && box->kind != FLAME_NARROW;
}

static const struct callgraph_symbol *function_of(const struct callgraph *graph, uint32_t node)
{
    return &graph->functions.items[graph->nodes.items[node].function];
}

static enum flame_box_kind kind_of(const struct callgraph *graph, uint32_t node)
{
    if (node == 0)
        return FLAME_ALL;
    const struct callgraph_symbol *function = function_of(graph, node);
    return function->is_mark ? FLAME_MARK : function->system ? FLAME_SYSTEM : FLAME_OWN;
}

static double width_of(const struct flame *flame, int64_t time_ns)
{
    return (double)time_ns / (double)flame->boxes.items[0].time_ns;
}

/* Adds a box to the right of `last`, and makes it the last. */
static void add_box(struct flame *flame, struct flame_box *last, enum flame_box_kind kind,
                    uint32_t node, int64_t time_ns)
{
    *last = (struct flame_box){
        kind, node, last->row, last->left + last->width, width_of(flame, time_ns), time_ns};
    *array_push(&flame->boxes) = *last;
    flame->kinds |= UINT32_C(1) << kind;
    flame->row_count = last->row + 1;
}

/* Narrow callees get one box together. Left out, their time would look like the caller's own. */
static void add_callees(struct flame *flame, struct flame_box caller, double least_width)
{
    const struct callgraph_node *nodes = flame->graph->nodes.items;
    struct flame_box last = {.row = caller.row + 1, .left = caller.left};
    struct weight narrow = {0};

    for (uint32_t node = nodes[caller.node].first_child; node != 0;
         node = nodes[node].next_sibling) {
        if (width_of(flame, nodes[node].total_ns) >= least_width)
            add_box(flame, &last, kind_of(flame->graph, node), node, nodes[node].total_ns);
        else
            weight_add(&narrow, &(struct weight){.time_ns = nodes[node].total_ns});
    }
    if (width_of(flame, narrow.time_ns) >= least_width)
        add_box(flame, &last, FLAME_NARROW, caller.node, narrow.time_ns);
    if (width_of(flame, nodes[caller.node].self.system_ns) >= least_width)
        add_box(flame, &last, FLAME_KERNEL, caller.node, nodes[caller.node].self.system_ns);
}

void flame_init(struct flame *flame, const struct callgraph *graph, uint32_t top,
                double least_width)
{
    g_assert(top < graph->nodes.count && least_width > 0);
    const int64_t time_ns = graph->nodes.items[top].total_ns;

    *flame = (struct flame){.graph = graph};
    if (time_ns == 0)
        return;
    *array_push(&flame->boxes) = (struct flame_box){kind_of(graph, top), top, 0, 0, 1, time_ns};
    flame->kinds = UINT32_C(1) << kind_of(graph, top);
    flame->row_count = 1;

    /* The boxes are their own queue, so a deep stack needs no recursion. */
    for (size_t i = 0; i < flame->boxes.count; i++) {
        if (is_call(&flame->boxes.items[i]))
            add_callees(flame, flame->boxes.items[i], least_width);
    }
}

void flame_finish(struct flame *flame)
{
    free(flame->boxes.items);
    *flame = (struct flame){0};
}

const struct callgraph_symbol *flame_box_function(const struct flame *flame,
                                                  const struct flame_box *box)
{
    return is_call(box) && box->node != 0 ? function_of(flame->graph, box->node) : NULL;
}

int64_t flame_box_change_ns(const struct flame *flame, const struct flame_box *box)
{
    if (flame->other_ns == NULL || !is_call(box))
        return 0;
    return (box->time_ns - flame->other_ns[box->node]) * (flame->is_before ? -1 : 1);
}

const char *flame_box_name(const struct flame *flame, const struct flame_box *box)
{
    switch (box->kind) {
    case FLAME_ALL:
        return "all";
    case FLAME_KERNEL:
        return "(kernel)";
    case FLAME_NARROW:
        return "(smaller calls)";
    default:
        return function_of(flame->graph, box->node)->name;
    }
}

char *flame_box_describe(const struct flame *flame, const struct flame_box *box)
{
    const double all_ns = (double)flame->graph->total.time_ns;
    GString *text = g_string_new(label_of("%s", flame_box_name(flame, box)).text);

    if (box->kind == FLAME_OWN || box->kind == FLAME_SYSTEM) {
        const struct callgraph_symbol *function = function_of(flame->graph, box->node);
        const char *path = function->file[0] != '\0' ? function->file : function->module;
        if (path[0] != '\0')
            g_string_append_printf(text, " (%s)", line_label((ember_site_info){"", path, 0}).text);
    }
    g_string_append_printf(text, ": %s, %s", units_time((double)box->time_ns).text,
                           units_share((double)box->time_ns / all_ns).text);
    const int64_t self_ns = flame->graph->nodes.items[box->node].self.time_ns;
    if (is_call(box) && self_ns > 0)
        g_string_append_printf(text, "; self %s", units_time((double)self_ns).text);
    return g_string_free(text, FALSE);
}
