#include "analysis/profile/callgraph.h"

#include <string.h>

enum mark { MARK_NO_STACK, MARK_BROKEN, MARK_CUT };

static const char *const mark_names[] = {"(no stack)", "(broken stack)", "(deeper calls)"};

/* While the graph is made, symbols are apart in memory, so that tables can point to them. */
struct draft_symbol {
    struct callgraph_symbol symbol;
    struct draft_symbol *function; /* of a line */
    size_t counted_for;            /* the last stack that added to its total, from 1 */
    uint32_t index;                /* its place when sorted */
    uint32_t name_rank;            /* of a function: its place in the order of names */
};

struct draft_node {
    struct draft_node *parent;
    struct draft_symbol *function;
    struct weight self;
    uint32_t depth;
    uint32_t index;
};

/* One frame of a stack. `stack` is the number of the stack that ends with it, or 0 for a mark or a
 * site. */
struct draft_call {
    struct draft_symbol *line;
    uint32_t stack;
};

struct draft {
    const ember_trace *trace;
    struct callgraph *graph;
    GHashTable *functions, *lines;            /* sets of draft_symbol */
    GPtrArray *line_of_frame, *node_of_stack; /* by the trace's numbers; NULL until first met */
    GHashTable *nodes;                        /* a set of draft_node */
    GPtrArray *node_list;                     /* parents first */
    EMBER_ARRAY(struct draft_call) path;      /* one stack, innermost first */
};

static void add_time(int64_t *sum_ns, int64_t more_ns)
{
    if (__builtin_add_overflow(*sum_ns, more_ns, sum_ns))
        *sum_ns = INT64_MAX;
}

void weight_add(struct weight *sum, const struct weight *more)
{
    add_time(&sum->time_ns, more->time_ns);
    add_time(&sum->system_ns, more->system_ns);
    sum->samples += more->samples;
    if (__builtin_add_overflow(sum->faults, more->faults, &sum->faults))
        sum->faults = UINT64_MAX;
}

static int by_name(const struct callgraph_symbol *a, const struct callgraph_symbol *b)
{
    int order = strcmp(a->name, b->name);
    order = order != 0 ? order : strcmp(a->file, b->file);
    order = order != 0 ? order : strcmp(a->module, b->module);
    order = order != 0 ? order : EMBER_ORDER(a->line, b->line);
    return order != 0 ? order : EMBER_ORDER(a->is_mark, b->is_mark);
}

static guint symbol_hash(const void *key)
{
    const struct callgraph_symbol *symbol = key;
    return (g_str_hash(symbol->name) * 31 + g_str_hash(symbol->file)) * 31 +
           g_str_hash(symbol->module) + symbol->line * 0x9e3779b1U;
}

static gboolean symbol_equal(const void *a, const void *b)
{
    return by_name(a, b) == 0;
}

static struct draft_symbol *find_symbol(GHashTable *set, const struct callgraph_symbol *key)
{
    struct draft_symbol *found = g_hash_table_lookup(set, key);
    if (found == NULL) {
        found = g_new0(struct draft_symbol, 1);
        found->symbol = *key;
        g_hash_table_add(set, found);
    }
    found->symbol.system &= key->system;
    return found;
}

const char *callgraph_function_name(const char *name)
{
    return name[0] != '\0' ? name : "(unknown)";
}

static struct draft_symbol *find_line(struct draft *draft, const ember_frame_info *frame,
                                      bool is_mark)
{
    struct callgraph_symbol key = {.name = callgraph_function_name(frame->name),
                                   .file = frame->file,
                                   .module = frame->module,
                                   .system = frame->system,
                                   .is_mark = is_mark};
    struct draft_symbol *function = find_symbol(draft->functions, &key);
    key.line = frame->line;
    struct draft_symbol *line = find_symbol(draft->lines, &key);
    line->function = function;
    return line;
}

static ember_frame_info frame_of_mark(enum mark mark)
{
    return (ember_frame_info){.name = mark_names[mark], .file = "", .module = "", .system = true};
}

ember_frame_info callgraph_unwind_mark(enum ember_unwind unwind)
{
    return frame_of_mark(unwind == EMBER_UNWIND_CUT ? MARK_CUT : MARK_BROKEN);
}

static ember_frame_info frame_of_site(const ember_trace *trace, uint32_t number)
{
    const ember_site_info *site = ember_trace_site(trace, number);
    return (ember_frame_info){.name = callgraph_function_name(site->name),
                              .file = site->file,
                              .module = "",
                              .line = site->line};
}

ember_frame_info weighted_stack_frame(const ember_trace *trace, const struct weighted_stack *stack)
{
    const ember_stack_info *const innermost = ember_trace_stack(trace, stack->stack);
    if (innermost->depth == 0)
        return stack->site != 0 ? frame_of_site(trace, stack->site) : frame_of_mark(MARK_NO_STACK);
    const ember_stack_info *at = innermost;
    while (at->depth > 0 && at->frame->system)
        at = ember_trace_stack(trace, at->caller);
    ember_frame_info frame = *(at->depth > 0 ? at : innermost)->frame;
    frame.name = callgraph_function_name(frame.name);
    return frame;
}

static void **slot_at(GPtrArray *slots, uint32_t number)
{
    if (G_UNLIKELY(number >= slots->len))
        g_ptr_array_set_size(slots, (gint)number + 1);
    return &slots->pdata[number];
}

/* Fills draft->path, which is then never empty. */
static void trace_path(struct draft *draft, const struct weighted_stack *weighted)
{
    const ember_stack_info *stack = ember_trace_stack(draft->trace, weighted->stack);
    draft->path.count = 0;
    if (stack->depth == 0) {
        const ember_frame_info frame = weighted_stack_frame(draft->trace, weighted);
        *array_push(&draft->path) =
            (struct draft_call){find_line(draft, &frame, weighted->site == 0), 0};
        if (weighted->site == 0)
            weight_add(&draft->graph->broken, &weighted->weight);
        return;
    }
    for (uint32_t number = weighted->stack; stack->depth > 0;) {
        void **line = slot_at(draft->line_of_frame, stack->frame->number);
        if (*line == NULL)
            *line = find_line(draft, stack->frame, false);
        *array_push(&draft->path) = (struct draft_call){*line, number};
        number = stack->caller;
        stack = ember_trace_stack(draft->trace, number);
    }
    if (stack->unwind != EMBER_UNWIND_WHOLE) {
        const bool is_cut = stack->unwind == EMBER_UNWIND_CUT;
        const ember_frame_info mark = callgraph_unwind_mark(stack->unwind);
        *array_push(&draft->path) = (struct draft_call){find_line(draft, &mark, true), 0};
        weight_add(is_cut ? &draft->graph->cut : &draft->graph->broken, &weighted->weight);
    }
}

static guint node_hash(const void *key)
{
    const struct draft_node *node = key;
    return g_direct_hash(node->parent) * 0x9e3779b1U + g_direct_hash(node->function);
}

static gboolean node_equal(const void *left, const void *right)
{
    const struct draft_node *a = left, *b = right;
    return a->parent == b->parent && a->function == b->function;
}

static struct draft_node *find_child(struct draft *draft, struct draft_node *parent,
                                     struct draft_symbol *function)
{
    const struct draft_node key = {.parent = parent, .function = function};
    struct draft_node *child = g_hash_table_lookup(draft->nodes, &key);
    if (child == NULL) {
        child = g_memdup2(&key, sizeof key);
        child->depth = parent->depth + 1;
        child->index = draft->node_list->len;
        g_ptr_array_add(draft->node_list, child);
        g_hash_table_add(draft->nodes, child);
    }
    return child;
}

static void count_once(struct draft_symbol *symbol, size_t serial, int64_t time_ns)
{
    if (symbol->counted_for != serial)
        add_time(&symbol->symbol.total_ns, time_ns);
    symbol->counted_for = serial;
}

static void add_stack(struct draft *draft, const struct weighted_stack *stack, size_t serial)
{
    const struct weight *weight = &stack->weight;
    trace_path(draft, stack);
    struct draft_node *node = draft->node_list->pdata[0];
    struct draft_symbol *charged = NULL;
    for (size_t i = draft->path.count; i-- > 0;) {
        struct draft_symbol *line = draft->path.items[i].line;
        void **known = slot_at(draft->node_of_stack, draft->path.items[i].stack);
        count_once(line, serial, weight->time_ns);
        count_once(line->function, serial, weight->time_ns);
        if (*known == NULL || draft->path.items[i].stack == 0)
            *known = find_child(draft, node, line->function);
        node = *known;
        charged = line->symbol.system ? charged : line;
    }
    struct draft_symbol *innermost = draft->path.items[0].line;
    weight_add(&innermost->symbol.self, weight);
    weight_add(&innermost->function->symbol.self, weight);
    weight_add(&node->self, weight);
    weight_add(&draft->graph->total, weight);
    if (charged != NULL) {
        add_time(&charged->symbol.charged_ns, weight->time_ns);
        add_time(&charged->function->symbol.charged_ns, weight->time_ns);
    }
}

static int first_name_first(const void *left, const void *right)
{
    return by_name(*(const void *const *)left, *(const void *const *)right);
}

/* Names are compared here once, so that the larger sorts need only compare numbers. */
static void rank_names(struct draft_symbol **functions, size_t count)
{
    qsort((void *)functions, count, sizeof *functions, first_name_first);
    for (uint32_t i = 0; i < count; i++)
        functions[i]->name_rank = i;
}

struct sort_key {
    int64_t self_ns, total_ns;
    uint32_t name_rank, line;
    struct draft_symbol *symbol;
};

static int costliest_first(const void *left, const void *right)
{
    const struct sort_key *a = left, *b = right;
    if (a->self_ns != b->self_ns)
        return EMBER_ORDER(b->self_ns, a->self_ns);
    if (a->total_ns != b->total_ns)
        return EMBER_ORDER(b->total_ns, a->total_ns);
    return a->name_rank != b->name_rank ? EMBER_ORDER(a->name_rank, b->name_rank)
                                        : EMBER_ORDER(a->line, b->line);
}

static void sort_symbols(struct draft_symbol **symbols, guint count)
{
    g_autofree struct sort_key *keys = g_new(struct sort_key, count + 1);
    for (guint i = 0; i < count; i++) {
        const struct draft_symbol *at = symbols[i];
        keys[i] = (struct sort_key){at->symbol.self.time_ns, at->symbol.total_ns,
                                    (at->function != NULL ? at->function : at)->name_rank,
                                    at->symbol.line, symbols[i]};
    }
    qsort(keys, count, sizeof *keys, costliest_first);
    for (guint i = 0; i < count; i++) {
        symbols[i] = keys[i].symbol;
        symbols[i]->index = i;
    }
}

static void finish_symbols(const struct draft *draft)
{
    struct callgraph *graph = draft->graph;
    guint function_count = 0, line_count = 0;
    g_autofree struct draft_symbol **functions =
        (struct draft_symbol **)g_hash_table_get_keys_as_array(draft->functions, &function_count);
    g_autofree struct draft_symbol **lines =
        (struct draft_symbol **)g_hash_table_get_keys_as_array(draft->lines, &line_count);
    rank_names(functions, function_count);
    sort_symbols(functions, function_count);
    sort_symbols(lines, line_count);
    for (guint i = 0; i < function_count; i++) {
        functions[i]->symbol.function = i;
        *array_push(&graph->functions) = functions[i]->symbol;
    }
    for (guint i = 0; i < line_count; i++) {
        g_assert(lines[i]->function->index < graph->functions.count);
        struct callgraph_symbol *function = &graph->functions.items[lines[i]->function->index];
        function->line = function->line != 0 ? function->line : lines[i]->symbol.line;
        lines[i]->symbol.function = function->function;
        *array_push(&graph->lines) = lines[i]->symbol;
    }
}

/* Each node goes to the front of its siblings, so those with the last name go first. */
static void link_siblings(struct callgraph *graph, struct draft_node *const *list)
{
    struct callgraph_node *nodes = graph->nodes.items;
    g_autofree uint32_t *with_name = g_new0(uint32_t, graph->functions.count + 1);

    /* Until a node is linked, its `next_sibling` chains it to the others of the same name. */
    for (uint32_t i = 1; i < graph->nodes.count; i++) {
        nodes[i].next_sibling = with_name[list[i]->function->name_rank];
        with_name[list[i]->function->name_rank] = i;
    }
    for (size_t rank = graph->functions.count; rank-- > 0;) {
        for (uint32_t node = with_name[rank], next; node != 0; node = next) {
            next = nodes[node].next_sibling;
            nodes[node].next_sibling = nodes[nodes[node].parent].first_child;
            nodes[nodes[node].parent].first_child = node;
        }
    }
}

static void finish_nodes(const struct draft *draft)
{
    struct callgraph *graph = draft->graph;
    struct draft_node **list = (struct draft_node **)draft->node_list->pdata;
    const guint count = draft->node_list->len;
    *array_push(&graph->nodes) = (struct callgraph_node){0};
    for (guint i = 1; i < count; i++)
        *array_push(&graph->nodes) = (struct callgraph_node){.function = list[i]->function->index,
                                                             .parent = list[i]->parent->index,
                                                             .depth = list[i]->depth,
                                                             .self = list[i]->self,
                                                             .total_ns = list[i]->self.time_ns};
    struct callgraph_node *nodes = graph->nodes.items;
    for (guint i = count - 1; i > 0; i--) {
        g_assert(nodes[i].parent < i);
        add_time(&nodes[nodes[i].parent].total_ns, nodes[i].total_ns);
    }
    link_siblings(graph, list);
}

static int by_stack(const void *left, const void *right)
{
    const struct weighted_stack *a = left, *b = right;
    return a->stack != b->stack ? EMBER_ORDER(a->stack, b->stack) : EMBER_ORDER(a->site, b->site);
}

/* Walks each different stack once, however many threads had it. */
static void add_stacks(struct draft *draft, const void *stacks, size_t count, size_t stride_bytes)
{
    g_autofree struct weighted_stack *sorted = g_new(struct weighted_stack, count + 1);
    for (size_t i = 0; i < count; i++)
        memcpy(&sorted[i], (const char *)stacks + i * stride_bytes, sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_stack);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && by_stack(&sorted[i], &sorted[i + 1]) == 0)
            weight_add(&sorted[i + 1].weight, &sorted[i].weight);
        else
            add_stack(draft, &sorted[i], i + 1);
    }
}

struct callgraph *callgraph_create(const ember_trace *trace, const void *stacks, size_t count,
                                   size_t stride_bytes)
{
    g_autoptr(GHashTable) functions =
        g_hash_table_new_full(symbol_hash, symbol_equal, g_free, NULL);
    g_autoptr(GHashTable) lines = g_hash_table_new_full(symbol_hash, symbol_equal, g_free, NULL);
    g_autoptr(GPtrArray) line_of_frame = g_ptr_array_new();
    g_autoptr(GPtrArray) node_of_stack = g_ptr_array_new();
    g_autoptr(GHashTable) nodes = g_hash_table_new(node_hash, node_equal);
    g_autoptr(GPtrArray) node_list = g_ptr_array_new_with_free_func(g_free);
    struct draft draft = {.trace = trace,
                          .graph = g_new0(struct callgraph, 1),
                          .functions = functions,
                          .lines = lines,
                          .line_of_frame = line_of_frame,
                          .node_of_stack = node_of_stack,
                          .nodes = nodes,
                          .node_list = node_list};
    g_ptr_array_add(node_list, g_new0(struct draft_node, 1));

    add_stacks(&draft, stacks, count, stride_bytes);
    finish_symbols(&draft);
    finish_nodes(&draft);
    free(draft.path.items);
    return draft.graph;
}

/* Whether a node is a call of a function, and not inside another call of it. `inside` is filled in
 * as the nodes go by, parents first. */
static bool is_outermost_call(const struct callgraph *graph, uint32_t node, uint32_t function,
                              bool *inside)
{
    const struct callgraph_node *at = &graph->nodes.items[node];
    inside[node] = inside[at->parent] || at->function == function;
    return inside[node] && !inside[at->parent];
}

struct callgraph *callgraph_create_callers(const struct callgraph *graph, uint32_t function)
{
    const struct callgraph_node *from = graph->nodes.items;
    g_autoptr(GHashTable) nodes = g_hash_table_new(node_hash, node_equal);
    g_autoptr(GPtrArray) node_list = g_ptr_array_new_with_free_func(g_free);
    g_autofree struct draft_symbol *functions = g_new0(struct draft_symbol, graph->functions.count);
    g_autofree struct draft_symbol **ranked =
        g_new(struct draft_symbol *, graph->functions.count + 1);
    g_autofree bool *inside = g_new0(bool, graph->nodes.count);
    struct draft draft = {
        .graph = g_new0(struct callgraph, 1), .nodes = nodes, .node_list = node_list};

    g_ptr_array_add(node_list, g_new0(struct draft_node, 1));
    draft.graph->total = graph->total;
    for (uint32_t i = 0; i < graph->functions.count; i++) {
        functions[i] = (struct draft_symbol){.symbol = graph->functions.items[i], .index = i};
        *array_push(&draft.graph->functions) = graph->functions.items[i];
        ranked[i] = &functions[i];
    }
    rank_names(ranked, graph->functions.count);
    for (uint32_t i = 1; i < graph->nodes.count; i++) {
        const int64_t time_ns = function == NO_FUNCTION ? from[i].self.time_ns
                                : is_outermost_call(graph, i, function, inside) ? from[i].total_ns
                                                                                : 0;
        struct draft_node *node = node_list->pdata[0];
        for (uint32_t at = i; at != 0 && time_ns > 0; at = from[at].parent)
            node = find_child(&draft, node, &functions[from[at].function]);
        add_time(&node->self.time_ns, time_ns);
    }
    finish_nodes(&draft);
    return draft.graph;
}

void callgraph_destroy(struct callgraph *graph)
{
    if (graph == NULL)
        return;
    free(graph->functions.items);
    free(graph->lines.items);
    free(graph->nodes.items);
    g_free(graph);
}
