#include "analysis/graph/replay.h"

enum { STARTED = 1, DONE = 2, WATCHED = 4 };
enum { RUNS_IN_BLOCK = 256 };

/* A task group, or an implicit task's share of a region. All that is spawned in it, at any depth,
 * is counted in it until it ends. */
struct scope {
    struct countdown countdown;
    struct scope *outer;
    struct vertex_run *owner; /* NULL once it is closed */
    uint32_t owner_vertex;
};

/* A vertex that runs wait for, or a sync node that has had some of its posts. */
struct wait_list {
    struct vertex_run *waiters;
    uint32_t posts;
};

static struct vertex_run *new_run(struct replay *replay)
{
    if (replay->spare == NULL) {
        struct vertex_run *block = g_new0(struct vertex_run, RUNS_IN_BLOCK);
        g_ptr_array_add(replay->blocks, block);
        for (uint32_t i = 0; i + 1 < RUNS_IN_BLOCK; i++)
            block[i].next = &block[i + 1];
        replay->spare = block;
    }
    struct vertex_run *run = replay->spare;
    replay->spare = run->next;
    return run;
}

static void retire_if_unused(struct replay *replay, struct vertex_run *run)
{
    if (run->over && run->children.pending == 0) {
        run->next = replay->spare;
        replay->spare = run;
    }
}

static void start(struct replay *replay, uint32_t number, struct vertex_run *parent)
{
    if (replay->states[number] & STARTED)
        return;
    replay->states[number] |= STARTED;
    replay->started++;
    struct vertex *vertex = dag_vertex(replay->dag, number);
    struct vertex_run *run = new_run(replay);
    *run = replay->blank;
    run->vertex = number;
    run->strand = vertex->program.first;
    run->parent = parent;
    replay_put(replay, run);
    if (parent == NULL)
        return;

    const struct vertex *above = dag_vertex(replay->dag, parent->vertex);
    run->depth = parent->depth + vertex_is_explicit_task(above);
    run->span_ns = parent->span_ns;
    run->core = parent->core;
    run->scope = parent->scope;
    parent->children.pending++;
    if (run->scope != NULL)
        run->scope->countdown.pending++;
    if (replay->measuring) {
        vertex->source = parent->vertex;
        vertex->source_entry = parent->entry;
    }
}

void replay_init(struct replay *replay, struct dag *dag, bool measuring)
{
    *replay = (struct replay){
        .dag = dag,
        .measuring = measuring,
        .states = g_new0(uint8_t, (size_t)dag->vertices.last + 1),
        .wait_lists = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .blocks = g_ptr_array_new_with_free_func(g_free),
        .unstarted_from = 1,
    };
    for (uint32_t i = dag->roots->len; i-- > 0;)
        start(replay, g_array_index(dag->roots, uint32_t, i), NULL);
}

/* Moves a run past a wait for `other`, which ended with that span. */
static void pass(struct replay *replay, struct vertex_run *run, uint32_t other, int64_t span_ns)
{
    struct strand *strand = dag_strand(replay->dag, run->strand);
    if (replay->measuring && span_ns > run->span_ns) {
        run->span_ns = span_ns;
        run->entry = run->strand;
        strand->has_critical_predecessor = true;
        strand->target = other;
    }
    run->strand = strand->next;
}

static struct wait_list *wait_list_at(struct replay *replay, uint32_t vertex)
{
    if (replay->states[vertex] & WATCHED)
        return g_hash_table_lookup(replay->wait_lists, GUINT_TO_POINTER(vertex));
    struct wait_list *wait_list = g_new0(struct wait_list, 1);
    g_hash_table_insert(replay->wait_lists, GUINT_TO_POINTER(vertex), wait_list);
    replay->states[vertex] |= WATCHED;
    return wait_list;
}

static void mark_done(struct replay *replay, uint32_t vertex)
{
    replay->states[vertex] |= DONE;
    if (!(replay->states[vertex] & WATCHED))
        return;
    struct vertex_run *next = NULL;
    for (struct vertex_run *run = wait_list_at(replay, vertex)->waiters; run != NULL; run = next) {
        next = run->next;
        run->previous = NULL;
        pass(replay, run, vertex, dag_vertex(replay->dag, vertex)->measured.span_ns);
        replay_put(replay, run);
    }
    g_hash_table_remove(replay->wait_lists, GUINT_TO_POINTER(vertex));
}

/* When, in the trace, the run came to its strand's action. */
static int64_t recorded_action_ns(const struct replay *replay, const struct vertex_run *run)
{
    const struct strand *strand = dag_strand(replay->dag, run->strand);
    return strand->time_ns + (int64_t)strand->work_ns;
}

static void suspect(struct replay *replay, struct vertex_run *run)
{
    heap_push(&replay->suspects, recorded_action_ns(replay, run), run);
}

static bool wait_for_vertex(struct replay *replay, struct vertex_run *run,
                            const struct strand *strand)
{
    const struct vertex *other = dag_vertex(replay->dag, strand->target);
    if (strand->cut || !vertex_is_known(other)) {
        run->strand = strand->next;
        return true;
    }
    if (replay->states[strand->target] & DONE) {
        pass(replay, run, strand->target, other->measured.span_ns);
        return true;
    }
    struct wait_list *wait_list = wait_list_at(replay, strand->target);
    run->next = wait_list->waiters;
    if (run->next != NULL)
        run->next->previous = run;
    run->previous = run; /* the head of a list of waiters points to itself */
    wait_list->waiters = run;
    if (replay->stuck)
        suspect(replay, run);
    return false;
}

static bool wait_for_countdown(struct replay *replay, struct vertex_run *run,
                               const struct countdown *countdown)
{
    if (countdown->pending > 0) {
        run->awaited = countdown;
        return false;
    }
    pass(replay, run, countdown->latest, countdown->span_ns);
    return true;
}

static void count_off(struct replay *replay, struct countdown *countdown, struct vertex_run *owner,
                      const struct vertex_run *ended)
{
    if (ended->span_ns > countdown->span_ns) {
        countdown->span_ns = ended->span_ns;
        countdown->latest = ended->vertex;
    }
    g_assert(countdown->pending > 0);
    if (--countdown->pending == 0 && owner != NULL && owner->awaited == countdown) {
        owner->awaited = NULL;
        pass(replay, owner, countdown->latest, countdown->span_ns);
        replay_put(replay, owner);
    }
}

static void post(struct replay *replay, const struct vertex_run *run, uint32_t number)
{
    struct vertex *sync_node = dag_vertex(replay->dag, number);
    if (sync_node->sync.awaiter == 0)
        return;
    if (replay->measuring && run->span_ns > sync_node->measured.span_ns) {
        sync_node->measured.span_ns = run->span_ns;
        sync_node->source = run->vertex;
        sync_node->source_entry = run->entry;
    }
    if (sync_node->sync.posts == 1 ||
        ++wait_list_at(replay, number)->posts == sync_node->sync.posts)
        mark_done(replay, number);
}

static bool owns_scope(const struct vertex_run *run)
{
    return run->scope != NULL && run->scope->owner == run;
}

static void free_scope_if_unused(struct scope *scope)
{
    if (scope->owner == NULL && scope->countdown.pending == 0)
        g_free(scope);
}

static void close_scope(struct vertex_run *run)
{
    struct scope *scope = run->scope;
    run->scope = scope->outer;
    scope->owner = NULL;
    free_scope_if_unused(scope);
}

static void end(struct replay *replay, struct vertex_run *run)
{
    while (owns_scope(run))
        close_scope(run);
    if (replay->measuring) {
        struct vertex *vertex = dag_vertex(replay->dag, run->vertex);
        vertex->measured.span_ns = run->span_ns;
        vertex->measured.exit_entry = run->entry;
        if (run->scope != NULL && !vertex->implicit)
            vertex->program.joiner = run->scope->owner_vertex;
    }
    mark_done(replay, run->vertex);
    if (run->scope != NULL) {
        count_off(replay, &run->scope->countdown, run->scope->owner, run);
        free_scope_if_unused(run->scope);
    }
    if (run->parent != NULL) {
        count_off(replay, &run->parent->children, run->parent, run);
        retire_if_unused(replay, run->parent);
    }
    run->scope = NULL;
    run->over = true;
    retire_if_unused(replay, run);
}

bool replay_act(struct replay *replay, struct vertex_run *run)
{
    if (run->strand == 0) {
        end(replay, run);
        return false;
    }
    const struct strand *strand = dag_strand(replay->dag, run->strand);
    switch ((enum action)strand->action) {
    case ACTION_DEPEND:
    case ACTION_JOIN:
    case ACTION_AWAIT:
        return wait_for_vertex(replay, run, strand);
    case ACTION_SYNC_CHILDREN:
        return wait_for_countdown(replay, run, &run->children);
    case ACTION_SYNC_SCOPE:
        if (owns_scope(run))
            return wait_for_countdown(replay, run, &run->scope->countdown);
        break;
    case ACTION_SPAWN:
        start(replay, strand->target, run);
        break;
    case ACTION_POST:
        post(replay, run, strand->target);
        break;
    case ACTION_SCOPE_BEGIN: {
        struct scope *scope = g_new(struct scope, 1);
        *scope = (struct scope){.outer = run->scope, .owner = run, .owner_vertex = run->vertex};
        run->scope = scope;
        break;
    }
    case ACTION_SCOPE_END:
        if (owns_scope(run))
            close_scope(run);
        break;
    case ACTION_NONE:
        break;
    }
    run->strand = strand->next;
    return true;
}

static void cut(struct replay *replay, struct vertex_run *run)
{
    struct strand *strand = dag_strand(replay->dag, run->strand);
    const bool head = run->previous == run;
    *(head ? &wait_list_at(replay, strand->target)->waiters : &run->previous->next) = run->next;
    if (run->next != NULL)
        run->next->previous = head ? run->next : run->previous;
    run->previous = NULL;
    if (replay->measuring)
        strand->cut = true;
    run->strand = strand->next;
    replay_put(replay, run);
}

/* A cycle has an edge that points back in time. The earliest wait of those that are stuck is one:
 * what it waits for has not happened, and so comes later. */
static bool cut_earliest_wait(struct replay *replay)
{
    if (!replay->stuck) {
        GHashTableIter iter;
        void *value = NULL;
        g_hash_table_iter_init(&iter, replay->wait_lists);
        while (g_hash_table_iter_next(&iter, NULL, &value)) {
            for (struct vertex_run *run = ((struct wait_list *)value)->waiters; run;
                 run = run->next)
                suspect(replay, run);
        }
        replay->stuck = true;
    }
    while (replay->suspects.count > 0) {
        const struct heap_entry entry = heap_pop(&replay->suspects);
        struct vertex_run *run = entry.item;
        if (run->previous != NULL && entry.key == recorded_action_ns(replay, run)) {
            cut(replay, run);
            return true;
        }
    }
    return false;
}

/* Tasks that spawn each other are reached from no root. */
static bool start_unreached(struct replay *replay)
{
    const struct dag *dag = replay->dag;
    while (replay->started < dag->startable && replay->unstarted_from <= dag->vertices.last) {
        const uint32_t number = replay->unstarted_from++;
        if (dag_vertex(dag, number)->spawned && !(replay->states[number] & STARTED)) {
            start(replay, number, NULL);
            return true;
        }
    }
    return false;
}

bool replay_unblock(struct replay *replay)
{
    const bool broken = cut_earliest_wait(replay) || start_unreached(replay);
    replay->cycles += broken;
    return broken;
}

void replay_finish(struct replay *replay)
{
    /* Only a replay that was cancelled still has scopes. */
    g_autoptr(GHashTable) scopes = g_hash_table_new_full(NULL, NULL, g_free, NULL);
    for (uint32_t i = 0; i < replay->blocks->len * RUNS_IN_BLOCK; i++) {
        const struct vertex_run *block = replay->blocks->pdata[i / RUNS_IN_BLOCK];
        const struct vertex_run *run = &block[i % RUNS_IN_BLOCK];
        for (struct scope *scope = run->scope; scope != NULL;
             scope = scope->owner == run ? scope->outer : NULL)
            g_hash_table_add(scopes, scope);
    }
    g_ptr_array_unref(replay->blocks);
    g_hash_table_unref(replay->wait_lists);
    free(replay->suspects.items);
    g_free(replay->states);
}
