/* The task graph for Graphviz, with its critical path in red. A large one is folded by site. */
#include "analysis/graph/graph.h"
#include "base/escape.h"
#include "base/task_map.h"
#include "base/units.h"
#include "export/export.h"

/* Graphviz refuses a quoted string of 16 KB, but joins shorter ones that have a + between. */
enum { MAX_PIECE_BYTES = 4096 };

/* One vertex, or all that have one kind and site and, if they are threads, one process. */
struct node {
    struct graph_vertex vertex; /* the first, with the times of all */
    uint64_t count;
    uint32_t number; /* the first's */
};

struct arrow {
    struct graph_edge edge; /* between nodes, with the bytes of all */
    uint64_t count;
};

struct dot {
    FILE *stream;
    const struct trace_metadata *metadata;
    const struct graph *graph;
    bool folded;
    struct task_map nodes, arrows;       /* if folded */
    GPtrArray *node_order, *arrow_order; /* as they were first met */
};

static void put_label(FILE *stream, const char *raw)
{
    g_autofree char *text = escape_bad_bytes(raw);
    uint32_t piece_bytes = 0;
    fputs("label=\"", stream);
    for (const char *at = text; *at != '\0'; at++, piece_bytes++) {
        const uint8_t byte = (uint8_t)*at;
        if (piece_bytes >= MAX_PIECE_BYTES / 5 && (byte & 0xc0) != 0x80) {
            fputs("\" + \"", stream);
            piece_bytes = 0;
        }
        if (byte == '"' || byte == '\\')
            fprintf(stream, "\\%c", byte);
        else if (byte == '\n')
            fputs("\\n", stream);
        else if (byte == '&') /* or it could start an entity */
            fputs("&amp;", stream);
        else if (byte < ' ') /* which SVG cannot hold */
            fprintf(stream, "\\\\x%02x", byte);
        else
            fputc(byte, stream);
    }
    fputc('"', stream);
}

static void put_ending(FILE *stream, bool critical)
{
    fputs(critical ? " critical=true color=\"#d62728\" penwidth=2.5];\n" : "];\n", stream);
}

static void add_title(const struct dot *dot, const struct node *node, GString *label)
{
    const struct graph_vertex *vertex = &node->vertex;
    const struct process_metadata *process = &dot->metadata->processes[vertex->process];
    const ember_site_info *site = ember_trace_site(dot->metadata->trace, vertex->site);
    if (vertex->kind == VERTEX_THREAD) {
        if (process->rank >= 0)
            g_string_append_printf(label, "rank %" G_GINT64_FORMAT ", ", process->rank);
        else if (dot->metadata->process_count > 1)
            g_string_append_printf(label, "process %u, ", process->info->id);
        g_string_append(label, node->count > 1 ? "threads" : "thread");
        if (node->count == 1)
            g_string_append_printf(label, " %" G_GUINT64_FORMAT, vertex->id);
    } else {
        g_string_append(label, site->name[0] != '\0' ? site->name : vertex_kind_name(vertex->kind));
    }
    if (site->file[0] != '\0')
        g_string_append_printf(label, "\n%s:%u", site->file, site->line);
}

static void put_node(const struct dot *dot, const struct node *node)
{
    const struct graph_vertex *vertex = &node->vertex;
    g_autoptr(GString) label = g_string_new(NULL);
    add_title(dot, node, label);
    if (node->count > 1)
        g_string_append_printf(label, "\n%s times", units_count(node->count).text);
    if (vertex->kind != VERTEX_SYNC)
        g_string_append_printf(label, "\n%s", units_time((double)vertex->work_ns).text);
    if (vertex->critical_ns > 0 && vertex->critical_ns != vertex->work_ns)
        g_string_append_printf(label, ", %s critical",
                               units_time((double)vertex->critical_ns).text);

    fprintf(dot->stream, "  n%u [", node->number);
    put_label(dot->stream, label->str);
    fprintf(dot->stream,
            " kind=%s count=%" G_GUINT64_FORMAT " work_ns=%" G_GINT64_FORMAT
            " critical_ns=%" G_GINT64_FORMAT,
            vertex_kind_name(vertex->kind), node->count, vertex->work_ns, vertex->critical_ns);
    if (vertex->kind == VERTEX_TASK && !dot->folded)
        fprintf(dot->stream, " task=%" G_GUINT64_FORMAT, vertex->id);
    if (vertex->kind == VERTEX_THREAD || vertex->kind == VERTEX_SYNC)
        fputs(vertex->kind == VERTEX_SYNC ? " shape=hexagon" : " shape=ellipse", dot->stream);
    put_ending(dot->stream, vertex->critical);
}

static void put_arrow(const struct dot *dot, const struct arrow *arrow)
{
    const struct graph_edge *edge = &arrow->edge;
    fprintf(dot->stream, "  n%u -> n%u [label=\"%s", edge->from, edge->to,
            edge_kind_name(edge->kind));
    if (arrow->count > 1)
        fprintf(dot->stream, "\\n%s times", units_count(arrow->count).text);
    if (edge->bytes > 0)
        fprintf(dot->stream, "\\n%s", units_bytes((double)edge->bytes).text);
    fprintf(dot->stream, "\" kind=%s count=%" G_GUINT64_FORMAT " bytes=%" G_GUINT64_FORMAT,
            edge_kind_name(edge->kind), arrow->count, edge->bytes);
    if (edge->kind == EDGE_JOIN) /* It leads back up, and would drag the parent down. */
        fputs(" style=dashed constraint=false", dot->stream);
    put_ending(dot->stream, edge->critical);
}

/* The node that a vertex is folded into. Its count is 0 if it is new. */
static struct node *folded_node(struct dot *dot, const struct graph_vertex *vertex)
{
    return task_map_get(&dot->nodes, vertex->kind == VERTEX_THREAD ? vertex->process : 0,
                        (uint64_t)vertex->kind << 32 | vertex->site);
}

static void add_vertex(struct dot *dot, uint32_t number)
{
    const struct node single = {graph_vertex(dot->graph, number), 1, number};
    if (single.vertex.unknown)
        return;
    if (!dot->folded) {
        put_node(dot, &single);
        return;
    }
    struct node *node = folded_node(dot, &single.vertex);
    if (node->count++ == 0) {
        *node = single;
        g_ptr_array_add(dot->node_order, node);
        return;
    }
    node->vertex.work_ns += single.vertex.work_ns;
    node->vertex.critical_ns += single.vertex.critical_ns;
    node->vertex.critical |= single.vertex.critical;
}

static uint32_t folded_number(struct dot *dot, uint32_t number)
{
    const struct graph_vertex vertex = graph_vertex_without_work(dot->graph, number);
    const struct node *node = folded_node(dot, &vertex);
    return node->count > 0 ? node->number : number;
}

static bool add_edge(void *user, const struct graph_edge *edge)
{
    struct dot *dot = user;
    if (!dot->folded) {
        put_arrow(dot, &(struct arrow){*edge, 1});
        return true;
    }
    const uint32_t from = folded_number(dot, edge->from), to = folded_number(dot, edge->to);
    struct arrow *arrow = task_map_get(&dot->arrows, edge->kind, (uint64_t)from << 32 | to);
    if (arrow->count++ == 0) {
        arrow->edge = (struct graph_edge){.from = from, .to = to, .kind = edge->kind};
        g_ptr_array_add(dot->arrow_order, arrow);
    }
    arrow->edge.bytes += edge->bytes;
    arrow->edge.critical |= edge->critical;
    return true;
}

static void put_graph(struct dot *dot)
{
    const struct graph *graph = dot->graph;
    fprintf(dot->stream, "  label=\"work %s, span %s%s; the critical path is red%s\";\n",
            units_time((double)graph->work_ns).text, units_time((double)graph->span_ns).text,
            graph->partial ? " (at least: events are missing)" : "",
            dot->folded ? "; folded by site" : "");
    for (uint32_t i = 1; i <= graph->vertex_count; i++)
        add_vertex(dot, i);
    graph_each_edge(graph, add_edge, dot);
    for (guint i = 0; i < dot->node_order->len; i++)
        put_node(dot, dot->node_order->pdata[i]);
    for (guint i = 0; i < dot->arrow_order->len; i++)
        put_arrow(dot, dot->arrow_order->pdata[i]);
}

static void put_threads(const struct dot *dot)
{
    const struct model *model = dot->graph->model;
    fprintf(dot->stream, "  label=\"work %s; this trace has no task graph, only threads\";\n",
            units_time((double)dot->graph->work_ns).text);
    for (uint32_t i = 0; i < model->thread_count; i++) {
        const struct model_thread *thread = &model->threads[i];
        const struct graph_vertex vertex = {.kind = VERTEX_THREAD,
                                            .id = thread->info->id,
                                            .process = thread->info->process,
                                            .work_ns = thread->state_ns[STATE_RUNNING]};
        if (model_thread_is_shown(model, i))
            put_node(dot, &(struct node){.vertex = vertex, .count = 1, .number = i + 1});
    }
}

bool export_dot(const struct export_job *job, FILE *stream, GError **error)
{
    struct graph *graph = graph_create(job->metadata, job->range, job->progress, error);
    if (graph == NULL)
        return false;
    g_autoptr(GPtrArray) node_order = g_ptr_array_new();
    g_autoptr(GPtrArray) arrow_order = g_ptr_array_new();
    struct dot dot = {stream,
                      job->metadata,
                      graph,
                      graph->vertex_count > job->fold_above,
                      .node_order = node_order,
                      .arrow_order = arrow_order};
    task_map_init(&dot.nodes, sizeof(struct node));
    task_map_init(&dot.arrows, sizeof(struct arrow));

    fputs("digraph tasks {\n"
          "  graph [fontname=\"sans-serif\" labelloc=t];\n"
          "  node [fontname=\"sans-serif\" fontsize=11 shape=box style=rounded];\n"
          "  edge [fontname=\"sans-serif\" fontsize=9 color=\"#707070\"];\n",
          stream);
    if (graph->exists)
        put_graph(&dot);
    else
        put_threads(&dot);
    fputs("}\n", stream);
    task_map_finish(&dot.nodes);
    task_map_finish(&dot.arrows);
    graph_destroy(graph);
    return true;
}
