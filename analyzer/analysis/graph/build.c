/* Follows the model, and writes what each thread does into the programs of the vertices. */
#include "analysis/graph/access.h"
#include "analysis/graph/prune.h"
#include "model/spawn_cost.h"

/* One unbroken slice of a vertex on a thread. */
struct task_slice {
    uint32_t vertex;
    uint32_t first, last; /* its strands so far */
    uint32_t barrier;     /* in an implicit task: the sync node that it passed last; else 0 */
    uint32_t singles;     /* how many `single` regions it is in */
    struct unpruned unpruned;
    bool chunk, task;
    uint64_t id;
    int64_t begin_ns;
    int64_t work_ns, work_begin_ns; /* since its last strand */
    int64_t waiting_ns;
};

/* A finished slice of a task that may have others, on threads that have not been read as far. */
struct fragment {
    int64_t begin_ns, end_ns;
    uint32_t vertex, thread, first, last;
    bool suspended;
};

struct thread_build {
    struct task_slice *slices; /* the thread's own, and then outermost first */
    uint32_t depth, capacity;

    int64_t overhead_ns; /* since it last did anything else */
    uint64_t implicit_id, implicit_region;
    int64_t joined_ns; /* when it last took an edge that waits */
    bool owes_join;    /* it has waited to join, and taken no such edge since that began */
};

/* The spaces of ids that a process has among the sync nodes. Space 0 is the job's keys. */
enum { SPACE_KEY = 1, SPACE_FORK, SPACE_TEAM, SPACES = SPACE_TEAM };

struct build {
    struct graph *graph;
    struct dag *dag;
    struct pruner *pruner; /* or NULL */
    const struct trace_metadata *metadata;
    struct range range;
    const struct progress *progress;

    struct thread_build *threads;
    struct idmap sync_nodes;
    struct store fragments;
    GHashTable *accesses; /* from a parent vertex to its access table */
    bool suspends, dependences;
    uint32_t unspawned;
    struct histogram local_starts, stolen_starts;
};

static uint32_t add_vertex(struct build *build, enum vertex_kind kind, uint64_t id, uint32_t thread)
{
    const uint32_t number = store_take(&build->dag->vertices, 1);
    *dag_vertex(build->dag, number) = (struct vertex){.id = id, .thread = thread, .kind = kind & 3};
    struct store *beside = build->dependences      ? &build->dag->ends
                           : build->pruner != NULL ? &build->pruner->marks
                                                   : NULL;
    return beside != NULL && number > beside->last ? store_add(beside, 1) : number;
}

static uint32_t task_of(struct build *build, const struct thread_state *thread, uint64_t id)
{
    uint32_t *slot = idmap_slot(&build->dag->tasks, thread->process, id);
    if (*slot == PRUNED)
        build->pruner->invalid = true;
    if (*slot == 0 || *slot == PRUNED) {
        *slot = add_vertex(build, VERTEX_TASK, id, thread->index);
        build->unspawned++;
    }
    return *slot;
}

static uint32_t sync_node_of(struct build *build, const struct thread_state *thread, uint32_t space,
                             uint64_t id)
{
    uint32_t *slot =
        idmap_slot(&build->sync_nodes, space == 0 ? 0 : thread->process * SPACES + space, id);
    if (*slot == 0)
        *slot = add_vertex(build, VERTEX_SYNC, id, thread->index);
    return *slot;
}

static struct task_slice *top_slice(const struct build *build, const struct thread_state *thread)
{
    const struct thread_build *own = &build->threads[thread->index];
    return &own->slices[own->depth - 1];
}

static struct task_slice *push_slice(struct thread_build *own, uint32_t vertex, int64_t now_ns)
{
    if (own->depth == own->capacity) {
        own->capacity = own->capacity * 2 + 1;
        own->slices = g_renew(struct task_slice, own->slices, own->capacity);
    }
    own->slices[own->depth] = (struct task_slice){.vertex = vertex, .begin_ns = now_ns};
    return &own->slices[own->depth++];
}

/* Returns a strand to fill in, of which `loaded` must say whether there are bytes. */
static inline uint32_t add_strand(struct build *build, struct payload payload)
{
    if (payload.bytes == 0)
        return store_take(&build->dag->strands, 1);
    const uint32_t number = store_take(&build->dag->strands, 2);
    memcpy(dag_strand(build->dag, number + 1), &payload, sizeof payload);
    return number;
}

/* Ends the slice's current work with an action. */
G_ALWAYS_INLINE static inline void act_with(struct build *build, struct task_slice *slice,
                                            int64_t now_ns, enum action action, uint32_t target,
                                            struct payload payload)
{
    const bool divisible = slice->barrier != 0 && slice->singles == 0;
    const uint32_t number = add_strand(build, payload);
    *dag_strand(build->dag, number) = (struct strand){
        .work_ns = (uint64_t)MIN(slice->work_ns, STRAND_MAX_WORK_NS) & STRAND_MAX_WORK_NS,
        .action = action & 15,
        .has_payload = payload.bytes != 0,
        .divisible = divisible,
        .time_ns = slice->work_ns > 0 ? slice->work_begin_ns : now_ns,
        .target = target,
    };
    if (divisible)
        build->graph->unshown_loop_ns += slice->work_ns;
    *(slice->last != 0 ? &dag_strand(build->dag, slice->last)->next : &slice->first) = number;
    slice->last = number;
    slice->work_ns = 0;

    if (action == ACTION_POST)
        dag_vertex(build->dag, target)->posts++;
    else if (action == ACTION_AWAIT && dag_vertex(build->dag, target)->awaiter == 0)
        dag_vertex(build->dag, target)->awaiter = slice->vertex;
    if (build->pruner != NULL)
        pruner_extend(build->pruner, &slice->unpruned, slice->vertex, number, action, target,
                      now_ns);
}

static void act(struct build *build, const struct thread_state *thread, enum action action,
                uint32_t target)
{
    act_with(build, top_slice(build, thread), thread->now_ns, action, target, (struct payload){0});
}

static void append_strands(struct dag *dag, uint32_t number, uint32_t first, uint32_t last)
{
    if (first == 0)
        return;
    struct vertex *vertex = dag_vertex(dag, number);
    *(vertex->last != 0 ? &dag_strand(dag, vertex->last)->next : &vertex->first) = first;
    vertex->last = last;
}

static void note_end(struct build *build, uint32_t vertex, int64_t now_ns)
{
    if (build->dependences) {
        int64_t *end_ns = (int64_t *)build->dag->ends.items + vertex;
        *end_ns = MAX(*end_ns, now_ns);
    }
}

static void close_slice(struct build *build, struct thread_build *own, uint32_t index,
                        int64_t now_ns, bool suspended)
{
    struct task_slice *slice = &own->slices[index];
    if (slice->barrier != 0) {
        const uint32_t team = dag_vertex(build->dag, slice->vertex)->team;
        act_with(build, slice, now_ns, ACTION_SYNC_SCOPE, 0, (struct payload){0});
        act_with(build, slice, now_ns, ACTION_POST, team, (struct payload){0});
    } else if (slice->work_ns > 0) {
        act_with(build, slice, now_ns, ACTION_NONE, 0, (struct payload){0});
    }
    dag_vertex(build->dag, slice->vertex)->waiting_ns += slice->waiting_ns;
    note_end(build, slice->vertex, now_ns);
    if (build->dependences && !suspended)
        g_hash_table_remove(build->accesses, GUINT_TO_POINTER(slice->vertex));

    if (build->suspends && slice->first != 0) {
        const uint32_t number = store_add(&build->fragments, 1);
        ((struct fragment *)build->fragments.items)[number] = (struct fragment){
            slice->begin_ns, now_ns,      slice->vertex, (uint32_t)(own - build->threads),
            slice->first,    slice->last, suspended};
    } else {
        append_strands(build->dag, slice->vertex, slice->first, slice->last);
    }
    if (build->pruner != NULL)
        pruner_offer(build->pruner,
                     (struct program_part){slice->vertex, slice->unpruned.first, slice->last,
                                           slice->unpruned.first == slice->first},
                     now_ns);
    if (index < --own->depth)
        memmove(slice, slice + 1, (own->depth - index) * sizeof *slice);
}

static bool close_chunk(struct build *build, const struct thread_state *thread)
{
    struct thread_build *own = &build->threads[thread->index];
    if (!top_slice(build, thread)->chunk)
        return false;
    close_slice(build, own, own->depth - 1, thread->now_ns, false);
    return true;
}

static void open_chunk(struct build *build, const struct thread_state *thread,
                       uint64_t first_iteration)
{
    close_chunk(build, thread);
    const struct activity *loop = thread_innermost(thread, EMBER_STACK_REGION);
    const uint32_t number = add_vertex(build, VERTEX_CHUNK, first_iteration, thread->index);
    struct vertex *chunk = dag_vertex(build->dag, number);
    chunk->site = loop != NULL ? loop->site : 0;
    chunk->spawned = chunk->seen = true;
    build->dag->startable++;
    act(build, thread, ACTION_SPAWN, number);
    push_slice(&build->threads[thread->index], number, thread->now_ns)->chunk = true;
}

/* The parent of what is spawned here, as the program sees it. */
static void *parent_key(const struct build *build, const struct thread_state *thread)
{
    const struct task_slice *slice = top_slice(build, thread);
    return GUINT_TO_POINTER(slice->chunk ? slice[-1].vertex : slice->vertex);
}

static void spawn(struct build *build, const struct thread_state *thread,
                  const struct transition *spawn)
{
    const uint64_t region = spawn->region;
    const bool implicit = spawn->role == EMBER_ROLE_IMPLICIT;
    const uint32_t number = task_of(build, thread, spawn->id);
    struct vertex *task = dag_vertex(build->dag, number);
    if (task->spawned)
        return;
    task->spawned = true;
    task->implicit = implicit;
    task->counted = range_holds(&build->range, thread->now_ns);
    if (task->site == 0)
        task->site = spawn->site;
    *(implicit ? &build->graph->implicit_tasks : &build->graph->tasks) += task->counted;
    build->unspawned--;
    build->dag->startable++;

    if (implicit && region != 0) {
        build->threads[thread->index].implicit_id = task->id;
        build->threads[thread->index].implicit_region = region;
        act(build, thread, ACTION_AWAIT, sync_node_of(build, thread, SPACE_FORK, region));
    }
    act(build, thread, ACTION_SPAWN, number);
}

/* A worker's time before a task that was there to be taken is the cost of starting one. Where the
 * trace never shows idling, that time may as well have been spent with nothing to steal. */
static void time_start(struct build *build, const struct thread_state *thread,
                       const struct vertex *task)
{
    const int64_t overhead_ns = build->threads[thread->index].overhead_ns;
    if (task->implicit || !range_holds(&build->range, thread->now_ns))
        return;
    if (task->spawned && task->thread == thread->index)
        histogram_add(&build->local_starts, overhead_ns);
    else if (build->metadata->processes[thread->process].capabilities & CAN_IDLING)
        histogram_add(&build->stolen_starts, overhead_ns);
}

static void open_task(struct build *build, const struct thread_state *thread, uint32_t number)
{
    struct thread_build *own = &build->threads[thread->index];
    struct vertex *task = dag_vertex(build->dag, number);
    const uint64_t id = task->id;
    if (!task->seen)
        task->thread = thread->index;
    task->seen = true;
    if (build->pruner != NULL)
        pruner_note_run(build->pruner, number);
    struct task_slice *slice = push_slice(own, number, thread->now_ns);
    slice->task = true;
    slice->id = id;

    if (own->implicit_region != 0 && own->implicit_id == id) {
        slice->barrier = sync_node_of(build, thread, SPACE_TEAM, own->implicit_region);
        dag_vertex(build->dag, number)->team = slice->barrier;
        own->implicit_region = 0;
        act(build, thread, ACTION_SCOPE_BEGIN, 0);
    }
}

/* Where tasks suspend, a slice is closed before it is known to be the task's last. */
static void end_suspensions(struct build *build, const struct thread_state *thread, uint64_t id)
{
    const uint32_t task = idmap_find(&build->dag->tasks, thread->process, id);
    struct fragment *latest = (struct fragment *)build->fragments.items + build->fragments.last;
    if (latest->vertex == task && latest->thread == thread->index)
        latest->suspended = false;
    g_hash_table_remove(build->accesses, GUINT_TO_POINTER(task));
}

/* A spark that was claimed may be discarded after it has been pruned. */
static void discard(struct build *build, const struct thread_state *thread, uint64_t id)
{
    if (*idmap_slot(&build->dag->tasks, thread->process, id) == PRUNED)
        return;
    const uint32_t task = task_of(build, thread, id);
    note_end(build, task, thread->now_ns);
    dag_vertex(build->dag, task)->seen = true;
}

/* Dependences go at the head of a program, whenever they were declared. */
static void depend(struct build *build, const struct thread_state *thread, uint32_t before,
                   uint32_t after, uint64_t bytes)
{
    struct vertex *task = dag_vertex(build->dag, after);
    const uint32_t number = add_strand(build, (struct payload){.bytes = bytes});
    *dag_strand(build->dag, number) = (struct strand){.action = ACTION_DEPEND,
                                                      .has_payload = bytes != 0,
                                                      .time_ns = thread->now_ns,
                                                      .next = task->first,
                                                      .target = before};
    task->first = number;
    if (task->last == 0)
        task->last = task->first;
}

static void access_address(struct build *build, const struct thread_state *thread,
                           const struct change *change)
{
    GHashTable *table = g_hash_table_lookup(build->accesses, parent_key(build, thread));
    if (table == NULL) {
        table = access_table_create();
        g_hash_table_insert(build->accesses, parent_key(build, thread), table);
    }
    const uint32_t task = task_of(build, thread, change->access.task);
    const GArray *before = access_note(table, task, change->access.address, change->access.mode);
    for (uint32_t i = 0; i < before->len; i++) {
        const uint32_t other = g_array_index(before, uint32_t, i);
        const uint32_t head = dag_vertex(build->dag, task)->first;
        if (other != task && (head == 0 || dag_strand(build->dag, head)->target != other))
            depend(build, thread, other, task, 0);
    }
}

static void pass_barrier(struct build *build, const struct thread_state *thread)
{
    close_chunk(build, thread);
    struct task_slice *slice = top_slice(build, thread);
    if (slice->barrier == 0)
        return;
    uint32_t sync_node = dag_vertex(build->dag, slice->barrier)->last;
    if (sync_node == 0) {
        sync_node = add_vertex(build, VERTEX_SYNC, dag_vertex(build->dag, slice->barrier)->id,
                               thread->index);
        dag_vertex(build->dag, sync_node)->site = thread->last_wait.site;
        dag_vertex(build->dag, slice->barrier)->last = sync_node;
    }
    slice->barrier = sync_node;
    act(build, thread, ACTION_SYNC_SCOPE, 0);
    act(build, thread, ACTION_POST, sync_node);
    act(build, thread, ACTION_AWAIT, sync_node);
}

static void sync_with(struct build *build, const struct thread_state *thread, uint64_t with)
{
    if (with == EMBER_SYNC_TEAM)
        pass_barrier(build, thread);
    else
        act(build, thread, with == EMBER_SYNC_GROUP ? ACTION_SYNC_SCOPE : ACTION_SYNC_CHILDREN, 0);
    if (build->dependences && with != EMBER_SYNC_GROUP)
        g_hash_table_remove(build->accesses, parent_key(build, thread));
}

static void open_region(struct build *build, const struct thread_state *thread,
                        const struct activity *region)
{
    const uint32_t kind = region->variety;
    if (kind == EMBER_REGION_PARALLEL && region->id != 0) {
        const uint32_t fork = sync_node_of(build, thread, SPACE_FORK, region->id);
        const uint32_t team = sync_node_of(build, thread, SPACE_TEAM, region->id);
        dag_vertex(build->dag, fork)->site = dag_vertex(build->dag, team)->site = region->site;
        act(build, thread, ACTION_POST, fork);
    } else if (kind == EMBER_REGION_TASKGROUP) {
        act(build, thread, ACTION_SCOPE_BEGIN, 0);
    } else if (kind == EMBER_REGION_SINGLE) {
        act(build, thread, ACTION_NONE, 0);
        top_slice(build, thread)->singles++;
    }
}

static void close_region(struct build *build, const struct thread_state *thread,
                         const struct activity *region)
{
    const uint32_t kind = region->variety;
    if (kind == EMBER_REGION_PARALLEL && region->id != 0) {
        act(build, thread, ACTION_AWAIT, sync_node_of(build, thread, SPACE_TEAM, region->id));
    } else if (kind == EMBER_REGION_TASKGROUP) {
        act(build, thread, ACTION_SCOPE_END, 0);
    } else if (kind == EMBER_REGION_SINGLE && top_slice(build, thread)->singles > 0) {
        act(build, thread, ACTION_NONE, 0);
        top_slice(build, thread)->singles--;
    } else if ((kind == EMBER_REGION_LOOP || kind == EMBER_REGION_SECTIONS) &&
               close_chunk(build, thread)) {
        act(build, thread, ACTION_SYNC_CHILDREN, 0);
    }
}

static uint32_t message_node(struct build *build, const struct thread_state *thread,
                             const struct message *message)
{
    return sync_node_of(build, thread, message->scope == JOB_SCOPE ? 0 : SPACE_KEY, message->key);
}

static uint64_t bytes_in_range(const struct build *build, const struct thread_state *thread,
                               uint64_t bytes)
{
    return range_holds(&build->range, thread->now_ns) ? bytes : 0;
}

static void count_bare_join(struct build *build, struct thread_build *own)
{
    build->graph->bare_joins += own->owes_join;
    own->owes_join = false;
}

static void on_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct build *build = user;
    struct thread_build *own = &build->threads[thread->index];
    const struct transition *transition = &change->transition;
    if (change_is(change, WAIT_ENDING_CHANGES)) {
        own->joined_ns = thread->now_ns;
        own->owes_join = false;
    }
    switch (change->kind) {
    case CHANGE_WAIT_END:
        count_bare_join(build, own);
        /* OpenMP also waits so before a task that it runs at once, whose clauses are the edges. */
        own->owes_join = change->activity != NULL &&
                         change->activity->variety == EMBER_REASON_JOIN &&
                         own->joined_ns <= change->activity->begin_ns &&
                         !(build->metadata->processes[thread->process].capabilities & CAN_REGIONS);
        break;
    case CHANGE_SPAWN:
        count_bare_join(build, own);
        spawn(build, thread, transition);
        break;
    case CHANGE_RUN: {
        const struct task_slice *slice = top_slice(build, thread);
        if (slice->task && slice->id == transition->id)
            break;
        const uint32_t task = task_of(build, thread, transition->id);
        time_start(build, thread, dag_vertex(build->dag, task));
        own->overhead_ns = 0;
        open_task(build, thread, task);
        break;
    }
    case CHANGE_DONE:
        end_suspensions(build, thread, transition->id);
        break;
    case CHANGE_DISCARD:
        discard(build, thread, transition->id);
        break;
    case CHANGE_RENAME: {
        const uint32_t task = task_of(build, thread, transition->id);
        dag_vertex(build->dag, task)->site = transition->site;
        break;
    }
    case CHANGE_DEPEND: {
        const uint32_t before = task_of(build, thread, change->depend.before);
        depend(build, thread, before, task_of(build, thread, change->depend.after),
               bytes_in_range(build, thread, change->depend.bytes));
        break;
    }
    case CHANGE_JOIN:
        act_with(build, top_slice(build, thread), thread->now_ns, ACTION_JOIN,
                 task_of(build, thread, change->join.task),
                 (struct payload){bytes_in_range(build, thread, change->join.bytes), 0});
        break;
    case CHANGE_POST:
        act_with(build, top_slice(build, thread), thread->now_ns, ACTION_POST,
                 message_node(build, thread, &change->message),
                 (struct payload){bytes_in_range(build, thread, change->message.bytes),
                                  change->message.site});
        break;
    case CHANGE_AWAIT: {
        const uint32_t sync_node = message_node(build, thread, &change->message);
        if (dag_vertex(build->dag, sync_node)->awaiter == 0)
            dag_vertex(build->dag, sync_node)->site = thread->last_wait.site;
        act(build, thread, ACTION_AWAIT, sync_node);
        break;
    }
    case CHANGE_REGION_BEGIN:
        open_region(build, thread, change->activity);
        break;
    case CHANGE_LOOP_CHUNK:
        open_chunk(build, thread, change->first_iteration);
        break;
    case CHANGE_ACCESS:
        access_address(build, thread, change);
        break;
    default:
        sync_with(build, thread, change->sync_with);
    }
}

static void on_slice(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                     enum state state)
{
    struct build *build = user;
    struct thread_build *own = &build->threads[thread->index];
    struct task_slice *slice = top_slice(build, thread);
    own->overhead_ns = state == STATE_OVERHEAD ? own->overhead_ns + (to_ns - from_ns) : 0;
    if (state == STATE_RUNNING) {
        if (slice->work_ns == 0)
            slice->work_begin_ns = from_ns;
        slice->work_ns += to_ns - from_ns;
        build->graph->work_ns += to_ns - from_ns;
    } else if (state == STATE_WAITING) {
        const struct activity *top = thread_top(thread);
        if (top != NULL && top->kind == ACTIVITY_WAIT && top->variety == EMBER_REASON_JOIN)
            slice->waiting_ns += to_ns - from_ns;
    }
}

static void on_closed(void *user, const struct thread_state *thread, const struct activity *closed)
{
    struct build *build = user;
    struct thread_build *own = &build->threads[thread->index];
    if (closed->kind == ACTIVITY_REGION) {
        close_region(build, thread, closed);
    } else if (closed->kind == ACTIVITY_TASK) {
        uint32_t index = own->depth - 1;
        while (index > 0 && !(own->slices[index].task && own->slices[index].id == closed->id))
            index--;
        if (index == 0)
            return;
        if (index + 1 < own->depth && own->slices[index + 1].chunk)
            close_slice(build, own, index + 1, thread->now_ns, false);
        close_slice(build, own, index, thread->now_ns, build->suspends);
    }
}

static void on_resume(void *user, const struct thread_state *thread)
{
    struct build *build = user;
    const struct activity_stack *stack = &thread->stacks[EMBER_STACK_STATE];
    if (build->threads[thread->index].depth > 1)
        return;
    for (uint32_t i = 0; i < stack->count; i++) {
        if (stack->items[i].kind == ACTIVITY_TASK)
            open_task(build, thread, task_of(build, thread, stack->items[i].id));
    }
}

static void on_watermark(void *user, int64_t watermark_ns)
{
    pruner_advance(((struct build *)user)->pruner, watermark_ns);
}

static bool on_progress(void *user, const char *stage, double share)
{
    const struct build *build = user;
    return build->dag->pool.error == NULL && (build->pruner == NULL || !build->pruner->invalid) &&
           progress_report(build->progress, stage, share, NULL);
}

static int compare_fragments(const void *left, const void *right)
{
    const struct fragment *a = left, *b = right;
    if (a->begin_ns != b->begin_ns)
        return a->begin_ns < b->begin_ns ? -1 : 1;
    if (a->end_ns != b->end_ns)
        return a->end_ns < b->end_ns ? -1 : 1;
    return a->suspended != b->suspended ? b->suspended - a->suspended
                                        : (a->first > b->first) - (a->first < b->first);
}

/* Once every thread has been read: puts each task's slices in order, and finds the roots. */
static void finish_programs(struct build *build, uint32_t thread_count)
{
    struct dag *dag = build->dag;
    for (uint32_t thread = 0; thread < thread_count; thread++) {
        struct thread_build *own = &build->threads[thread];
        count_bare_join(build, own);
        while (own->depth > 0)
            close_slice(build, own, own->depth - 1, build->range.to_ns, false);
        const uint32_t root = thread + 1;
        g_array_append_val(dag->roots, root);
    }

    struct fragment *fragments = (struct fragment *)build->fragments.items + 1;
    qsort(fragments, build->fragments.last, sizeof *fragments, compare_fragments);
    for (uint32_t i = 0; i < build->fragments.last; i++)
        append_strands(dag, fragments[i].vertex, fragments[i].first, fragments[i].last);

    uint32_t scanned = 0;
    for (uint32_t number = 1; build->unspawned > 0 && number <= dag->vertices.last; number++) {
        dag_release_pages(dag, &scanned);
        const struct vertex *vertex = dag_vertex(dag, number);
        if (vertex->kind != VERTEX_TASK || vertex->spawned)
            continue;
        build->unspawned--;
        if (vertex->seen)
            g_array_append_val(dag->roots, number);
        for (uint32_t strand = vertex->first; !vertex->seen && strand;
             strand = dag_strand(dag, strand)->next)
            build->graph->unknown_edges++;
    }
    dag->startable += dag->roots->len;
}

static double mean_cost_ns(const struct trace_metadata *metadata, uint32_t cost)
{
    double sum_ns = 0, count = 0;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const double cost_ns = cost == EMBER_COST_SPAWN
                                   ? spawn_cost_ns(metadata, i)
                                   : (double)metadata->processes[i].cost_ps[cost] / 1000;
        sum_ns += cost_ns;
        count += cost_ns > 0;
    }
    return count > 0 ? sum_ns / count : 0;
}

static struct graph_costs costs_of(const struct build *build)
{
    const double local_ns = (double)histogram_percentile(&build->local_starts, 50);
    const double stolen_ns = (double)histogram_percentile(&build->stolen_starts, 50);
    const double steal_ns = mean_cost_ns(build->metadata, EMBER_COST_STEAL);
    return (struct graph_costs){
        .spawn_ns = mean_cost_ns(build->metadata, EMBER_COST_SPAWN),
        .start_ns = local_ns,
        .steal_ns = steal_ns > 0 ? steal_ns : MAX(stolen_ns - local_ns, 0),
        .join_ns = mean_cost_ns(build->metadata, EMBER_COST_JOIN),
    };
}

bool graph_build(struct graph *graph, const struct trace_metadata *metadata, struct range range,
                 const struct progress *progress, GError **error)
{
    const ember_trace_info *info = ember_trace_describe(metadata->trace);
    struct dag *dag = graph->dag;
    struct build build = {
        .graph = graph,
        .dag = dag,
        .pruner = dag->pruner,
        .metadata = metadata,
        .range = range,
        .progress = progress,
        .threads = g_new0(struct thread_build, info->thread_count),
        .accesses = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .suspends = metadata_holds(metadata, HOLDS_SUSPENSIONS),
        .dependences = metadata_holds(metadata, HOLDS_DEPENDENCES),
    };
    idmap_init(&build.sync_nodes, 2, &dag->pool);
    store_init(&build.fragments, sizeof(struct fragment), &dag->pool);
    for (uint32_t thread = 0; thread < info->thread_count; thread++) {
        const uint32_t id = ember_trace_thread(metadata->trace, thread)->id;
        const uint32_t vertex = add_vertex(&build, VERTEX_THREAD, id, thread);
        dag_vertex(dag, vertex)->seen = true;
        dag_vertex(dag, vertex)->site = metadata->threads[thread].site;
        push_slice(&build.threads[thread], vertex, 0);
    }

    const struct observer observer = {
        .user = &build,
        .wants = CHANGE_BIT(SPAWN) | CHANGE_BIT(RUN) | CHANGE_BIT(DISCARD) | CHANGE_BIT(RENAME) |
                 CHANGE_BIT(JOIN) | CHANGE_BIT(POST) | CHANGE_BIT(AWAIT) | CHANGE_BIT(SYNC) |
                 CHANGE_BIT(REGION_BEGIN) | CHANGE_BIT(LOOP_CHUNK) | CHANGE_BIT(WAIT_END) |
                 DEPENDENCE_CHANGES | (build.suspends ? CHANGE_BIT(DONE) : 0),
        .change = on_change,
        .slice = on_slice,
        .closed = on_closed,
        .resume = on_resume,
        .watermark = dag->pruner != NULL ? on_watermark : NULL,
    };
    const struct model_options options = {
        .range = range,
        .from_the_start = true,
        .without_tasks = true,
        .observers = &observer,
        .observer_count = 1,
        .progress = &(struct progress){on_progress, &build},
    };
    graph->model = model_create(metadata, &options, error);
    if (graph->model != NULL && dag->pool.error == NULL) {
        finish_programs(&build, info->thread_count);
        graph->costs = costs_of(&build);
    }

    for (uint32_t thread = 0; thread < info->thread_count; thread++)
        g_free(build.threads[thread].slices);
    g_free(build.threads);
    g_hash_table_unref(build.accesses);
    idmap_finish(&build.sync_nodes);
    store_finish(&build.fragments);
    histogram_finish(&build.local_starts);
    histogram_finish(&build.stolen_starts);
    return graph->model != NULL && dag->pool.error == NULL;
}
