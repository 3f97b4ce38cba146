#include "analysis/graph/prune.h"

/* A part waits twice as long before each try. After the last, its pending children count as open.
 */
enum { MOST_TRIES = 8 };
#define NO_CHILD UINT32_MAX

/* The pruned tasks at one depth under a vertex. */
struct row {
    uint32_t deeper;
    struct graph_depth depth;
};

/* A closed child that the part in hand spawns. Times count from the part's start. */
struct child {
    int64_t end_ns;
    uint32_t vertex;
    uint32_t entry; /* the child that the longest chain to its spawn came through last */
    bool joined, kept, free;
};

/* The longest chains since the last action that tied the program to anything else. */
struct chains {
    int64_t span_ns;
    uint32_t first_child, first_unsynced;
    uint32_t entry, latest; /* children: as above, and the one that ends last */
    bool strangers;         /* a sync would also wait for children that are not among these */
    bool closed;
};

struct deferral {
    struct program_part part;
    int64_t since_ns;
    uint32_t tries;
};

/* A vertex to remove, and the row above its own: 0 for a child of the part's vertex. */
struct doom {
    uint32_t vertex, above;
};

struct pruner *pruner_create(struct graph *graph, const ember_trace *trace)
{
    if (trace_has(trace, DEPENDENCE_CHANGES | CHANGE_BIT(SUSPEND) | CHANGE_BIT(RENAME)))
        return NULL;
    struct pruner *pruner = g_new(struct pruner, 1);
    *pruner = (struct pruner){
        .graph = graph,
        .trace = trace,
        .joins = trace_has(trace, CHANGE_BIT(JOIN)),
        .doomed = g_array_new(FALSE, FALSE, sizeof(struct doom)),
    };
    store_init(&pruner->marks, sizeof(struct mark), &graph->dag->pool);
    store_init(&pruner->rows, sizeof(struct row), &graph->dag->pool);
    return pruner;
}

void pruner_destroy(struct pruner *pruner)
{
    if (pruner == NULL)
        return;
    for (size_t i = 0; i < pruner->deferred.count; i++)
        g_free(pruner->deferred.items[i].item);
    free(pruner->deferred.items);
    store_finish(&pruner->marks);
    store_finish(&pruner->rows);
    g_free(pruner->children);
    g_array_unref(pruner->doomed);
    g_free(pruner);
}

static struct row *row_at(const struct pruner *pruner, uint32_t row)
{
    return (struct row *)pruner->rows.items + row;
}

static uint32_t *link_below(const struct pruner *pruner, uint32_t owner, uint32_t above)
{
    return above != 0 ? &row_at(pruner, above)->deeper : &pruner_mark(pruner, owner)->rows;
}

static uint32_t row_below(struct pruner *pruner, uint32_t owner, uint32_t above)
{
    uint32_t row = *link_below(pruner, owner, above);
    if (row == 0) {
        row = store_take(&pruner->rows, 1);
        *row_at(pruner, row) = (struct row){0};
        *link_below(pruner, owner, above) = row;
    }
    return row;
}

/* It takes as long as the shorter list, whose rows it frees: so in all, a step for each task. */
static void merge_rows(struct pruner *pruner, uint32_t *link, uint32_t other)
{
    while (other != 0 && *link != 0) {
        const struct row spent = *row_at(pruner, other);
        store_give_back(&pruner->rows, other, 1);
        graph_depth_add(&row_at(pruner, *link)->depth, spent.depth);
        link = &row_at(pruner, *link)->deeper;
        other = spent.deeper;
    }
    if (other != 0)
        *link = other;
}

void pruner_count_depths(const struct pruner *pruner, uint32_t vertex, uint32_t depth)
{
    for (uint32_t row = pruner_mark(pruner, vertex)->rows; row != 0;
         row = row_at(pruner, row)->deeper)
        graph_depth_add(graph_depth_at(pruner->graph, depth++), row_at(pruner, row)->depth);
}

/* Counts what the measuring replay would have at a node that names a child. */
static void count_edge(const struct pruner *pruner, const struct vertex *parent,
                       const struct node *node)
{
    const struct vertex *child = dag_vertex(pruner->graph->dag, node->target);
    if (node->loaded)
        graph_count_flow(pruner->graph, child->site, parent->site, node_cargo(node).bytes);
    else if (node->action == ACTION_SPAWN)
        pruner->graph->recursive |= vertex_recurs(parent, child);
}

/* Frees a closed vertex and its nodes. Returns one of its children, or 0, and dooms the others. */
static struct doom remove_vertex(struct pruner *pruner, uint32_t owner, struct doom doom)
{
    struct dag *dag = pruner->graph->dag;
    struct vertex *vertex = dag_vertex(dag, doom.vertex);
    const bool task = vertex->kind == VERTEX_TASK;
    const uint32_t row = task ? row_below(pruner, owner, doom.above) : doom.above;
    struct graph_depth own = {.tasks = vertex->counted, .waiting_ns = vertex->waiting_ns};
    struct doom next = {0, row};
    for (uint32_t number = vertex->first; number != 0;) {
        const struct node *node = dag_node(dag, number);
        own.work_ns += (int64_t)node->work_ns;
        count_edge(pruner, vertex, node);
        if (node->action == ACTION_SPAWN) {
            if (next.vertex != 0)
                g_array_append_val(pruner->doomed, next);
            next.vertex = node->target;
        }
        const uint32_t spent = number;
        number = node->next;
        store_give_back(&dag->nodes, spent, 1U + node->loaded);
    }

    struct mark *mark = pruner_mark(pruner, doom.vertex);
    merge_rows(pruner, link_below(pruner, owner, row), mark->rows);
    *mark = (struct mark){0};
    if (task) {
        graph_depth_add(&row_at(pruner, row)->depth, own);
        *idmap_slot(&dag->tasks, ember_trace_thread(pruner->trace, vertex->thread)->process,
                    vertex->id) = PRUNED;
    }
    *vertex = (struct vertex){.kind = VERTEX_GATE}; /* with no posts, it is nothing */
    store_give_back(&dag->vertices, doom.vertex, 1);
    dag->startable--;
    return next;
}

static void remove_child(struct pruner *pruner, uint32_t owner, uint32_t child)
{
    GArray *doomed = pruner->doomed;
    for (struct doom doom = {child, 0}; doom.vertex != 0;) {
        doom = remove_vertex(pruner, owner, doom);
        if (doom.vertex == 0 && doomed->len > 0) {
            doom = g_array_index(doomed, struct doom, doomed->len - 1);
            g_array_set_size(doomed, doomed->len - 1);
        }
    }
}

/* The vertex's place among the children from `first` on, or NO_CHILD. */
static uint32_t find_child(const struct pruner *pruner, uint32_t vertex, uint32_t first)
{
    const uint32_t place = pruner_mark(pruner, vertex)->place;
    return place >= first && place < pruner->child_count && pruner->children[place].vertex == vertex
               ? place
               : NO_CHILD;
}

static void add_child(struct pruner *pruner, struct chains *chains, uint32_t vertex)
{
    if (pruner->child_count == pruner->child_capacity) {
        pruner->child_capacity = pruner->child_capacity * 2 + 16;
        pruner->children = g_renew(struct child, pruner->children, pruner->child_capacity);
    }
    struct mark *mark = pruner_mark(pruner, vertex);
    const int64_t end_ns = chains->span_ns + mark->length_ns;
    mark->place = pruner->child_count++;
    pruner->children[mark->place] =
        (struct child){.end_ns = end_ns, .vertex = vertex, .entry = chains->entry};
    if (chains->latest == NO_CHILD || end_ns > pruner->children[chains->latest].end_ns)
        chains->latest = mark->place;
}

static void wait_for(const struct pruner *pruner, struct chains *chains, uint32_t child)
{
    if (child != NO_CHILD && pruner->children[child].end_ns > chains->span_ns) {
        chains->span_ns = pruner->children[child].end_ns;
        chains->entry = child;
    }
}

static void keep_chain(const struct pruner *pruner, uint32_t child)
{
    for (; child != NO_CHILD && !pruner->children[child].kept;
         child = pruner->children[child].entry)
        pruner->children[child].kept = true;
}

/* Keeps the chains that anything outside may go on from, and starts afresh. Of the children that
 * only a sync can still wait for, the one that ends last stands for all. */
static void end_chains(const struct pruner *pruner, struct chains *chains)
{
    keep_chain(pruner, chains->entry);
    if (chains->latest != NO_CHILD && pruner->children[chains->latest].end_ns > chains->span_ns) {
        keep_chain(pruner, chains->latest);
        chains->closed = false;
    }
    for (uint32_t i = chains->first_child; i < pruner->child_count; i++) {
        struct child *child = &pruner->children[i];
        child->free = child->joined || (!pruner_mark(pruner, child->vertex)->joined &&
                                        (i < chains->first_unsynced || !pruner->joins));
        if (!child->free) {
            keep_chain(pruner, i);
            chains->closed = false;
        }
    }
    chains->strangers |= chains->first_unsynced < pruner->child_count;
    chains->first_child = chains->first_unsynced = pruner->child_count;
    chains->entry = chains->latest = NO_CHILD;
}

/* False if the node's action ties the program to something other than its closed children. */
static bool follow(struct pruner *pruner, struct chains *chains, const struct node *node)
{
    switch (node->action) {
    case ACTION_NONE:
        return true;
    case ACTION_SPAWN:
        if (pruner_mark(pruner, node->target)->closure != CLOSURE_CLOSED ||
            dag_vertex(pruner->graph->dag, node->target)->implicit)
            return false;
        add_child(pruner, chains, node->target);
        return true;
    case ACTION_JOIN: {
        const uint32_t child = find_child(pruner, node->target, chains->first_child);
        if (child == NO_CHILD)
            return false;
        pruner->children[child].joined = true;
        wait_for(pruner, chains, child);
        return true;
    }
    case ACTION_SYNC_CHILDREN:
        if (chains->strangers)
            return false;
        wait_for(pruner, chains, chains->latest);
        chains->first_unsynced = pruner->child_count;
        return true;
    default:
        return false;
    }
}

/* Fills in the children. If `patient`, it returns false at one whose closure is pending. */
static bool compare_children(struct pruner *pruner, struct program_part part, bool patient,
                             struct chains *chains)
{
    const struct dag *dag = pruner->graph->dag;
    pruner->child_count = 0;
    for (uint32_t number = part.first; number != 0;) {
        const struct node *node = dag_node(dag, number);
        chains->span_ns += (int64_t)node->work_ns;
        if (!follow(pruner, chains, node)) {
            const bool spawns = node->action == ACTION_SPAWN;
            if (spawns && patient && pruner_mark(pruner, node->target)->closure == CLOSURE_PENDING)
                return false;
            end_chains(pruner, chains);
            chains->closed = false;
            chains->strangers =
                spawns || (chains->strangers && node->action != ACTION_SYNC_CHILDREN);
        }
        number = number != part.last ? node->next : 0;
    }
    end_chains(pruner, chains);
    return true;
}

/* Takes the actions that name dropped children out of a part. Their work goes to the next node. */
static void drop_edges(const struct pruner *pruner, struct program_part part)
{
    struct dag *dag = pruner->graph->dag;
    const struct vertex *parent = dag_vertex(dag, part.vertex);
    struct node *before = NULL;
    for (uint32_t number = part.first, following = 0; number != 0; number = following) {
        struct node *node = dag_node(dag, number);
        const uint32_t items = 1U + node->loaded;
        following = number != part.last ? node->next : 0;
        const uint32_t child = node->action == ACTION_SPAWN || node->action == ACTION_JOIN
                                   ? find_child(pruner, node->target, 0)
                                   : NO_CHILD;
        if (child != NO_CHILD && !pruner->children[child].kept) {
            count_edge(pruner, parent, node);
            node->action = ACTION_NONE;
            node->loaded = false;
            node->target = 0;
        }

        struct node *next = dag_node(dag, following);
        const uint64_t work_ns = (uint64_t)node->work_ns + next->work_ns;
        if (node->action != ACTION_NONE || before == NULL || following == 0 ||
            node->divisible != next->divisible || work_ns > NODE_MAX_WORK_NS) {
            before = node;
            continue;
        }
        next->work_ns = work_ns & NODE_MAX_WORK_NS;
        next->time_ns -= (int64_t)node->work_ns;
        before->next = following;
        store_give_back(&dag->nodes, number, items);
    }
}

/* False if it is to be tried again. */
static bool try_part(struct pruner *pruner, struct program_part part, bool patient)
{
    struct mark *mark = pruner_mark(pruner, part.vertex);
    const bool whole = part.whole && mark->closure == CLOSURE_PENDING;
    struct chains chains = {
        .entry = NO_CHILD, .latest = NO_CHILD, .strangers = !whole, .closed = whole};
    if (!compare_children(pruner, part, patient, &chains))
        return false;

    /* Bytes and recursion go by a task's site, which comes with its spawn. */
    const struct vertex *vertex = dag_vertex(pruner->graph->dag, part.vertex);
    if (pruner->child_count > 0 && vertex->kind == VERTEX_TASK && !vertex->spawned) {
        if (!patient)
            mark->closure = CLOSURE_OPEN;
        return !patient;
    }
    mark->closure = chains.closed ? CLOSURE_CLOSED : CLOSURE_OPEN;
    mark->length_ns = chains.span_ns;

    bool drops = false;
    for (uint32_t i = 0; i < pruner->child_count; i++) {
        pruner_mark(pruner, pruner->children[i].vertex)->settled = pruner->children[i].free;
        drops |= !pruner->children[i].kept;
    }
    if (!drops)
        return true;
    drop_edges(pruner, part);
    for (uint32_t i = 0; i < pruner->child_count; i++) {
        if (!pruner->children[i].kept)
            remove_child(pruner, part.vertex, pruner->children[i].vertex);
    }
    return true;
}

static bool is_sound(const struct pruner *pruner)
{
    return !pruner->spoiled && pruner->graph->dag->pool.error == NULL;
}

void pruner_offer(struct pruner *pruner, struct program_part part, int64_t now_ns)
{
    struct mark *mark = pruner_mark(pruner, part.vertex);
    const struct node *first = dag_node(pruner->graph->dag, part.first);
    if (!part.whole) {
        mark->closure = CLOSURE_OPEN;
    } else if (part.first == part.last && first->action == ACTION_NONE &&
               mark->closure == CLOSURE_PENDING) {
        mark->closure = CLOSURE_CLOSED; /* most tasks are leaves */
        mark->length_ns = (int64_t)first->work_ns;
        return;
    }
    if (is_sound(pruner) && !try_part(pruner, part, true))
        heap_push(&pruner->deferred, now_ns,
                  g_memdup2(&(struct deferral){part, now_ns, 1}, sizeof(struct deferral)));
}

/* Children end before the parents that wait for them, so by time each is tried in its turn. */
void pruner_advance(struct pruner *pruner, int64_t watermark_ns)
{
    struct heap *deferred = &pruner->deferred;
    while (is_sound(pruner) && deferred->count > 0 && deferred->items[0].key < watermark_ns) {
        struct deferral *deferral = heap_pop(deferred).item;
        const int64_t pause_ns = MIN(watermark_ns - deferral->since_ns, INT64_MAX - watermark_ns);
        if (try_part(pruner, deferral->part, ++deferral->tries < MOST_TRIES))
            g_free(deferral);
        else
            heap_push(deferred, watermark_ns + pause_ns, deferral);
    }
}
