/* Makes a graph in its stages, and shows its vertices and edges. */
#include "analysis/graph/prune.h"

/* A recorder counts its tasks, so 32 ids in a row nearly always fill a page. */
enum { TASK_PAGE_BITS = 5 };
/* With the mapped parts of its scratch files, a graph of any size then takes under 1 GB. */
enum { MEMORY_BYTES = 700 << 20 };

/* A process whose recording hides who needed each piece of its work would give a wrong span. */
static bool has_graph(const struct commands *commands)
{
    const struct trace_metadata *metadata = commands->metadata;
    const uint64_t work = CHANGE_BIT(SPAWN) | CHANGE_BIT(RUN) | CHANGE_BIT(POST);
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const struct process_metadata *process = &metadata->processes[i];
        if ((process->capabilities & CAN_EDGES) == 0 &&
            change_among(&process->info->type_set,
                         work | CHANGE_BIT(SPARK_TOTALS) | SPARK_STEP_CHANGES))
            return false;
    }
    return trace_has(metadata->trace, work) || graph_links_processes(commands);
}

static struct graph *graph_new(const struct trace_metadata *metadata)
{
    struct dag *dag = g_new0(struct dag, 1);
    dag->pool.room_bytes = MEMORY_BYTES;
    store_init(&dag->strands, sizeof(struct strand), &dag->pool);
    store_init(&dag->vertices, sizeof(struct vertex), &dag->pool);
    store_init(&dag->steps, sizeof(struct path_step), &dag->pool);
    store_init(&dag->ends, sizeof(int64_t), &dag->pool);
    idmap_init(&dag->tasks, TASK_PAGE_BITS, &dag->pool);
    dag->roots = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    task_map_init(&dag->flows, sizeof(struct graph_flow));

    struct graph *graph = g_new(struct graph, 1);
    struct commands *commands = commands_create(metadata);
    *graph = (struct graph){
        .commands = commands,
        .exists = has_graph(commands),
        .critical_sites = g_array_new(FALSE, TRUE, sizeof(struct graph_site)),
        .flows = g_array_new(FALSE, FALSE, sizeof(struct graph_flow)),
        .depths = g_array_new(FALSE, TRUE, sizeof(struct graph_depth)),
        .dag = dag,
    };
    return graph;
}

/* Measures a graph that was built, or else destroys it and returns NULL. */
static struct graph *graph_complete(struct graph *graph, bool built,
                                    const struct progress *progress, GError **error)
{
    struct dag *dag = graph->dag;
    if (built && (!graph->exists || graph_measure(graph, progress, error)) &&
        dag->pool.error == NULL) {
        graph->vertex_count = graph->exists && dag->pruner == NULL ? dag->vertices.last : 0;
        graph->partial = !metadata_is_complete(graph->model->metadata);
        return graph;
    }
    if (dag->pool.error != NULL) {
        g_clear_error(error);
        g_propagate_error(error, g_steal_pointer(&dag->pool.error));
    }
    graph_destroy(graph);
    return NULL;
}

/* Builds in the cheapest way that is allowed, and again if the trace turns out to forbid that. */
static struct graph *build_and_measure(const struct trace_metadata *metadata, struct range range,
                                       bool prunes, const struct progress *progress, GError **error)
{
    for (bool ids_recur = false;; prunes = false) {
        struct graph *graph = graph_new(metadata);
        struct dag *dag = graph->dag;
        dag->pruner = prunes ? pruner_create(graph, metadata->trace) : NULL;
        dag->ids_recur = ids_recur;
        const bool built = graph_build(graph, metadata, range, progress, error);
        if (dag->ids_recur == ids_recur && (dag->pruner == NULL || !dag->pruner->invalid))
            return graph_complete(graph, built, progress, error);
        ids_recur = dag->ids_recur;
        g_clear_error(error);
        graph_destroy(graph);
    }
}

struct graph *graph_create(const struct trace_metadata *metadata, struct range range,
                           const struct progress *progress, GError **error)
{
    return build_and_measure(metadata, range, false, progress, error);
}

struct graph *graph_create_pruned(const struct trace_metadata *metadata, struct range range,
                                  const struct progress *progress, GError **error)
{
    return build_and_measure(metadata, range, true, progress, error);
}

void graph_destroy(struct graph *graph)
{
    if (graph == NULL)
        return;
    struct dag *dag = graph->dag;
    store_finish(&dag->strands);
    store_finish(&dag->vertices);
    store_finish(&dag->steps);
    store_finish(&dag->ends);
    idmap_finish(&dag->tasks);
    g_array_unref(dag->roots);
    task_map_finish(&dag->flows);
    pruner_destroy(dag->pruner);
    g_free(dag);
    g_clear_pointer(&graph->model, model_destroy);
    commands_destroy(graph->commands);
    g_array_unref(graph->critical_sites);
    g_array_unref(graph->flows);
    g_array_unref(graph->depths);
    g_free(graph);
}

const char *vertex_kind_name(enum vertex_kind kind)
{
    static const char *const names[] = {"task", "thread", "chunk", "gate"};
    return names[kind];
}

const char *edge_kind_name(enum edge_kind kind)
{
    static const char *const names[] = {"spawn", "depend", "join", "post", "await"};
    return names[kind];
}

struct graph_vertex graph_vertex_without_work(const struct graph *graph, uint32_t vertex)
{
    const struct dag *dag = graph->dag;
    g_assert(vertex >= 1 && vertex <= graph->vertex_count);
    uint32_t scanned = vertex;
    dag_release_pages(dag, &scanned);
    const struct vertex *stored = dag_vertex(dag, vertex);
    return (struct graph_vertex){
        .kind = stored->kind,
        .id = stored->id,
        .process = graph->model->threads[stored->thread].info->process,
        .thread = stored->thread,
        .site = stored->site,
        .critical_ns = stored->critical ? stored->critical_ns : 0,
        .critical = stored->critical,
        .unknown =
            !vertex_is_known(stored) || (stored->kind == VERTEX_SYNC && stored->sync.awaiter == 0),
    };
}

struct graph_vertex graph_vertex(const struct graph *graph, uint32_t vertex)
{
    struct graph_vertex shown = graph_vertex_without_work(graph, vertex);
    uint32_t strand = shown.kind != VERTEX_SYNC ? dag_vertex(graph->dag, vertex)->program.first : 0;
    for (; strand != 0; strand = dag_strand(graph->dag, strand)->next)
        shown.work_ns += (int64_t)dag_strand(graph->dag, strand)->work_ns;
    return shown;
}

uint32_t graph_find_task(const struct graph *graph, uint32_t process, uint64_t id)
{
    g_assert(graph->dag->pruner == NULL);
    return graph->exists ? idmap_find(&graph->dag->tasks, process, id) : 0;
}

int64_t graph_ready_ns(const struct graph *graph, uint32_t process, uint64_t id)
{
    const struct dag *dag = graph->dag;
    const uint32_t task = graph_find_task(graph, process, id);
    int64_t ready_ns = 0;
    if (task == 0)
        return ready_ns;
    uint32_t scanned = task;
    dag_release_pages(dag, &scanned);
    for (const struct strand *strand = dag_strand(dag, dag_vertex(dag, task)->program.first);
         strand->action == ACTION_DEPEND; strand = dag_strand(dag, strand->next)) {
        const struct vertex *before = dag_vertex(dag, strand->target);
        if (!strand->cut && vertex_is_known(before))
            ready_ns = MAX(ready_ns,
                           before->seen ? ((int64_t *)dag->ends.items)[strand->target] : INT64_MAX);
    }
    return ready_ns;
}

struct edge_walk {
    const struct dag *dag;
    bool (*visit)(void *user, const struct graph_edge *edge);
    void *user;
    uint32_t scanned;
};

/* A sync names no task, so its edges are shown from the spawns that it follows. */
static bool visit_spawn(struct edge_walk *walk, struct graph_edge spawn, bool synced)
{
    const struct vertex *child = dag_vertex(walk->dag, spawn.to);
    const uint32_t joiner = child->implicit ? 0 : synced ? spawn.from : child->program.joiner;
    const struct graph_edge join = {spawn.to, joiner, EDGE_JOIN, 0, child->critical_sync};
    return walk->visit(walk->user, &spawn) && (joiner == 0 || walk->visit(walk->user, &join));
}

static bool visit_program(struct edge_walk *walk, uint32_t vertex)
{
    const struct dag *dag = walk->dag;
    const uint32_t first = dag_vertex(dag, vertex)->program.first;
    uint32_t syncs_left = 0;
    for (uint32_t number = first; number != 0; number = dag_strand(dag, number)->next) {
        dag_release_pages(dag, &walk->scanned);
        syncs_left += dag_strand(dag, number)->action == ACTION_SYNC_CHILDREN;
    }

    bool going = true;
    for (uint32_t number = first; going && number != 0; number = dag_strand(dag, number)->next) {
        dag_release_pages(dag, &walk->scanned);
        const struct strand *strand = dag_strand(dag, number);
        const struct vertex *other = dag_vertex(dag, strand->target);
        struct graph_edge edge = {vertex, strand->target, EDGE_SPAWN, strand_payload(strand).bytes,
                                  strand->critical};
        syncs_left -= strand->action == ACTION_SYNC_CHILDREN;
        if (strand->action == ACTION_SPAWN) {
            going = visit_spawn(walk, edge, syncs_left > 0);
        } else if (strand->action == ACTION_POST && other->sync.awaiter != 0) {
            edge.kind = other->between_groups ? EDGE_DEPEND : EDGE_POST;
            going = walk->visit(walk->user, &edge);
        } else if (strand_waits_for_target(strand) && vertex_is_known(other)) {
            edge.from = strand->target;
            edge.to = vertex;
            edge.kind = strand->action == ACTION_DEPEND ? EDGE_DEPEND
                        : strand->action == ACTION_JOIN ? EDGE_JOIN
                                                        : EDGE_AWAIT;
            going = walk->visit(walk->user, &edge);
        }
    }
    return going;
}

bool graph_each_edge(const struct graph *graph,
                     bool (*visit)(void *user, const struct graph_edge *edge), void *user)
{
    struct edge_walk walk = {graph->dag, visit, user, 0};
    for (uint32_t number = 1; number <= graph->vertex_count; number++) {
        const struct vertex *vertex = dag_vertex(graph->dag, number);
        if (vertex->kind != VERTEX_SYNC && vertex_is_known(vertex) && !visit_program(&walk, number))
            return false;
    }
    return true;
}

struct edge_search {
    const struct dag *dag;
    GArray *edges;
    uint32_t vertex, limit;
    /* The sync nodes between groups that lead to the vertex, and those that it leads to. */
    GHashTable *before, *after;
};

static bool keep_edge(void *user, const struct graph_edge *edge)
{
    struct edge_search *search = user;
    if (edge->to == search->vertex && dag_vertex(search->dag, edge->from)->between_groups)
        g_hash_table_add(search->before, GUINT_TO_POINTER(edge->from));
    else if (edge->from == search->vertex && dag_vertex(search->dag, edge->to)->between_groups)
        g_hash_table_add(search->after, GUINT_TO_POINTER(edge->to));
    else if (edge->from == search->vertex || edge->to == search->vertex)
        g_array_append_vals(search->edges, edge, 1);
    return search->edges->len < search->limit;
}

static bool keep_edge_through(void *user, const struct graph_edge *edge)
{
    struct edge_search *search = user;
    struct graph_edge through = {edge->from, edge->to, .kind = EDGE_DEPEND};
    if (g_hash_table_contains(search->before, GUINT_TO_POINTER(edge->to)))
        through.to = search->vertex;
    else if (g_hash_table_contains(search->after, GUINT_TO_POINTER(edge->from)))
        through.from = search->vertex;
    else
        return true;
    return g_array_append_val(search->edges, through)->len < search->limit;
}

GArray *graph_edges_of(const struct graph *graph, uint32_t vertex, uint32_t limit)
{
    g_assert(limit > 0);
    g_autoptr(GHashTable) before = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) after = g_hash_table_new(NULL, NULL);
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(struct graph_edge));
    struct edge_search search = {graph->dag, edges, vertex, limit, before, after};
    if (graph_each_edge(graph, keep_edge, &search) &&
        g_hash_table_size(before) + g_hash_table_size(after) > 0)
        graph_each_edge(graph, keep_edge_through, &search);
    return edges;
}
