#include "analysis/graph/prune.h"

/* A part waits twice as long before each try. After the last, its pending children count as open.
 */
enum { MOST_TRIES = 8 };
#define NO_CHILD UINT32_MAX

/* The pruned tasks at one depth under a vertex. */
struct depth_row {
    uint32_t deeper;
    struct graph_depth depth;
};

/* A closed child that the part in hand spawns. Times count from the part's start. */
struct child {
    int64_t end_ns;
    uint32_t vertex;
    uint32_t entry; /* the child that the longest chain to its spawn came through last */
    bool joined, kept;
    bool free; /* nothing more can wait for it */
};

/* The longest chains since the last action that tied the program to anything else. */
struct chains {
    int64_t span_ns;
    uint32_t first_child, first_unsynced;
    uint32_t entry, latest;  /* children: as above, and the one that ends last */
    bool has_other_children; /* a sync would also wait for children that are not among these */
    bool closed;
};

struct deferral {
    struct program_part part;
    int64_t since_ns;
    uint32_t tries;
};

/* A vertex to remove, and the row above its own: 0 for a child of the part's vertex. */
struct removal {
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

    };
    store_init(&pruner->marks, sizeof(struct prune_mark), &graph->dag->pool);
    store_init(&pruner->rows, sizeof(struct depth_row), &graph->dag->pool);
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
    free(pruner->children.items);
    free(pruner->removals.items);
    g_free(pruner);
}

static struct depth_row *row_at(const struct pruner *pruner, uint32_t row)
{
    return (struct depth_row *)pruner->rows.items + row;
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
        *row_at(pruner, row) = (struct depth_row){0};
        *link_below(pruner, owner, above) = row;
    }
    return row;
}

/* Adds one list of rows to another. That takes as long as the shorter list, whose rows are freed,
 * so all the merges together take one step for each task. */
static void merge_rows(struct pruner *pruner, uint32_t *link, uint32_t other)
{
    while (other != 0 && *link != 0) {
        const struct depth_row spent = *row_at(pruner, other);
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

/* Counts what the measuring replay would have at a strand that names a child. */
static void count_edge(const struct pruner *pruner, const struct vertex *parent,
                       const struct strand *strand)
{
    const struct vertex *child = dag_vertex(pruner->graph->dag, strand->target);
    if (strand->has_payload)
        graph_count_flow(pruner->graph, child->site, parent->site, strand_payload(strand).bytes);
    else if (strand->action == ACTION_SPAWN)
        pruner->graph->recursive |= vertex_recurs(parent, child);
}

/* Frees a closed vertex and its strands. Returns one of its children, or 0, and queues the others.
 */
static struct removal remove_vertex(struct pruner *pruner, uint32_t owner, struct removal removal)
{
    struct dag *dag = pruner->graph->dag;
    struct vertex *vertex = dag_vertex(dag, removal.vertex);
    const bool task = vertex->kind == VERTEX_TASK;
    const uint32_t row = task ? row_below(pruner, owner, removal.above) : removal.above;
    struct graph_depth own = {.tasks = vertex->counted, .waiting_ns = vertex->built.waiting_ns};
    struct removal next = {0, row};
    for (uint32_t number = vertex->program.first; number != 0;) {
        const struct strand *strand = dag_strand(dag, number);
        own.work_ns += (int64_t)strand->work_ns;
        count_edge(pruner, vertex, strand);
        if (strand->action == ACTION_SPAWN) {
            if (next.vertex != 0)
                *array_push(&pruner->removals) = next;
            next.vertex = strand->target;
        }
        const uint32_t spent = number;
        number = strand->next;
        store_give_back(&dag->strands, spent, 1U + strand->has_payload);
    }

    struct prune_mark *mark = pruner_mark(pruner, removal.vertex);
    merge_rows(pruner, link_below(pruner, owner, row), mark->rows);
    *mark = (struct prune_mark){0};
    if (task) {
        graph_depth_add(&row_at(pruner, row)->depth, own);
        *idmap_slot(&dag->tasks, ember_trace_thread(pruner->trace, vertex->thread)->process,
                    vertex->id) = PRUNED;
    }
    *vertex = (struct vertex){.kind = VERTEX_SYNC}; /* with no posts, it is nothing */
    store_give_back(&dag->vertices, removal.vertex, 1);
    dag->startable--;
    return next;
}

static void remove_child(struct pruner *pruner, uint32_t owner, uint32_t child)
{

    for (struct removal removal = {child, 0}; removal.vertex != 0;) {
        removal = remove_vertex(pruner, owner, removal);
        if (removal.vertex == 0 && pruner->removals.count > 0)
            removal = pruner->removals.items[--pruner->removals.count];
    }
}

/* The vertex's place among the children from `first` on, or NO_CHILD. */
static uint32_t find_child(const struct pruner *pruner, uint32_t vertex, uint32_t first)
{
    const uint32_t place = pruner_mark(pruner, vertex)->place;
    return place >= first && place < pruner->children.count &&
                   pruner->children.items[place].vertex == vertex
               ? place
               : NO_CHILD;
}

static void add_child(struct pruner *pruner, struct chains *chains, uint32_t vertex)
{
    struct prune_mark *mark = pruner_mark(pruner, vertex);
    const int64_t end_ns = chains->span_ns + mark->length_ns;
    mark->place = (uint32_t)pruner->children.count;
    *array_push(&pruner->children) =
        (struct child){.end_ns = end_ns, .vertex = vertex, .entry = chains->entry};
    if (chains->latest == NO_CHILD || end_ns > pruner->children.items[chains->latest].end_ns)
        chains->latest = mark->place;
}

static void wait_for(const struct pruner *pruner, struct chains *chains, uint32_t child)
{
    if (child != NO_CHILD && pruner->children.items[child].end_ns > chains->span_ns) {
        chains->span_ns = pruner->children.items[child].end_ns;
        chains->entry = child;
    }
}

static void keep_chain(const struct pruner *pruner, uint32_t child)
{
    for (; child != NO_CHILD && !pruner->children.items[child].kept;
         child = pruner->children.items[child].entry)
        pruner->children.items[child].kept = true;
}

/* Keeps the chains that anything outside may go on from, and starts afresh. Of the children that
 * only a sync can still wait for, the one that ends last stands for all. */
static void end_chains(const struct pruner *pruner, struct chains *chains)
{
    keep_chain(pruner, chains->entry);
    if (chains->latest != NO_CHILD &&
        pruner->children.items[chains->latest].end_ns > chains->span_ns) {
        keep_chain(pruner, chains->latest);
        chains->closed = false;
    }
    for (uint32_t i = chains->first_child; i < pruner->children.count; i++) {
        struct child *child = &pruner->children.items[i];
        child->free = child->joined || (!pruner_mark(pruner, child->vertex)->joined &&
                                        (i < chains->first_unsynced || !pruner->joins));
        if (!child->free) {
            keep_chain(pruner, i);
            chains->closed = false;
        }
    }
    chains->has_other_children |= chains->first_unsynced < pruner->children.count;
    chains->first_child = chains->first_unsynced = (uint32_t)pruner->children.count;
    chains->entry = chains->latest = NO_CHILD;
}

/* False if the strand's action ties the program to something other than its closed children. */
static bool follow(struct pruner *pruner, struct chains *chains, const struct strand *strand)
{
    switch (strand->action) {
    case ACTION_NONE:
        return true;
    case ACTION_SPAWN:
        if (pruner_mark(pruner, strand->target)->closure != CLOSURE_CLOSED ||
            dag_vertex(pruner->graph->dag, strand->target)->implicit)
            return false;
        add_child(pruner, chains, strand->target);
        return true;
    case ACTION_JOIN: {
        const uint32_t child = find_child(pruner, strand->target, chains->first_child);
        if (child == NO_CHILD)
            return false;
        pruner->children.items[child].joined = true;
        wait_for(pruner, chains, child);
        return true;
    }
    case ACTION_SYNC_CHILDREN:
        if (chains->has_other_children)
            return false;
        wait_for(pruner, chains, chains->latest);
        chains->first_unsynced = (uint32_t)pruner->children.count;
        return true;
    default:
        return false;
    }
}

/* Lists the closed children that a part spawns, and marks those to keep. With `may_defer`, it gives
 * up and returns false at a child whose closure is pending. */
static bool compare_children(struct pruner *pruner, struct program_part part, bool may_defer,
                             struct chains *chains)
{
    const struct dag *dag = pruner->graph->dag;
    pruner->children.count = 0;
    for (uint32_t number = part.first; number != 0;) {
        const struct strand *strand = dag_strand(dag, number);
        chains->span_ns += (int64_t)strand->work_ns;
        if (!follow(pruner, chains, strand)) {
            const bool spawns = strand->action == ACTION_SPAWN;
            if (spawns && may_defer &&
                pruner_mark(pruner, strand->target)->closure == CLOSURE_PENDING)
                return false;
            end_chains(pruner, chains);
            chains->closed = false;
            chains->has_other_children =
                spawns || (chains->has_other_children && strand->action != ACTION_SYNC_CHILDREN);
        }
        number = number != part.last ? strand->next : 0;
    }
    end_chains(pruner, chains);
    return true;
}

/* Takes the actions that name dropped children out of a part. Their work goes to the next strand.
 */
static void drop_edges(const struct pruner *pruner, struct program_part part)
{
    struct dag *dag = pruner->graph->dag;
    const struct vertex *parent = dag_vertex(dag, part.vertex);
    struct strand *before = NULL;
    for (uint32_t number = part.first, following = 0; number != 0; number = following) {
        struct strand *strand = dag_strand(dag, number);
        const uint32_t items = 1U + strand->has_payload;
        following = number != part.last ? strand->next : 0;
        const uint32_t child = strand->action == ACTION_SPAWN || strand->action == ACTION_JOIN
                                   ? find_child(pruner, strand->target, 0)
                                   : NO_CHILD;
        if (child != NO_CHILD && !pruner->children.items[child].kept) {
            count_edge(pruner, parent, strand);
            strand->action = ACTION_NONE;
            strand->has_payload = false;
            strand->target = 0;
        }

        struct strand *next = dag_strand(dag, following);
        const uint64_t work_ns = (uint64_t)strand->work_ns + next->work_ns;
        if (strand->action != ACTION_NONE || before == NULL || following == 0 ||
            strand->divisible != next->divisible || work_ns > STRAND_MAX_WORK_NS) {
            before = strand;
            continue;
        }
        next->work_ns = work_ns & STRAND_MAX_WORK_NS;
        next->time_ns -= (int64_t)strand->work_ns;
        before->next = following;
        store_give_back(&dag->strands, number, items);
    }
}

/* Prunes what it can of a part. False if the part is to be tried again later. */
static bool try_part(struct pruner *pruner, struct program_part part, bool may_defer)
{
    struct prune_mark *mark = pruner_mark(pruner, part.vertex);
    const bool whole = part.whole && mark->closure == CLOSURE_PENDING;
    struct chains chains = {
        .entry = NO_CHILD, .latest = NO_CHILD, .has_other_children = !whole, .closed = whole};
    if (!compare_children(pruner, part, may_defer, &chains))
        return false;

    /* Bytes and recursion go by a task's site, which comes with its spawn. */
    const struct vertex *vertex = dag_vertex(pruner->graph->dag, part.vertex);
    if (pruner->children.count > 0 && vertex->kind == VERTEX_TASK && !vertex->spawned) {
        if (!may_defer)
            mark->closure = CLOSURE_OPEN;
        return !may_defer;
    }
    mark->closure = chains.closed ? CLOSURE_CLOSED : CLOSURE_OPEN;
    mark->length_ns = chains.span_ns;

    bool drops = false;
    for (uint32_t i = 0; i < pruner->children.count; i++) {
        pruner_mark(pruner, pruner->children.items[i].vertex)->settled =
            pruner->children.items[i].free;
        drops |= !pruner->children.items[i].kept;
    }
    if (!drops)
        return true;
    drop_edges(pruner, part);
    for (uint32_t i = 0; i < pruner->children.count; i++) {
        if (!pruner->children.items[i].kept)
            remove_child(pruner, part.vertex, pruner->children.items[i].vertex);
    }
    return true;
}

static bool is_sound(const struct pruner *pruner)
{
    return !pruner->invalid && pruner->graph->dag->pool.error == NULL;
}

void pruner_offer(struct pruner *pruner, struct program_part part, int64_t now_ns)
{
    struct prune_mark *mark = pruner_mark(pruner, part.vertex);
    const struct strand *first = dag_strand(pruner->graph->dag, part.first);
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
