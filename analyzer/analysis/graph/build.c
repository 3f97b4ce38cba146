/* Follows the model, and writes what each thread does into the programs of the vertices. */
#include "analysis/graph/access.h"
#include "analysis/graph/prune.h"
#include "analysis/graph/spawn_cost.h"

/* One unbroken stay of a vertex on a thread. */
struct stay {
    uint32_t vertex;
    uint32_t first, last; /* its nodes so far */
    uint32_t barrier;     /* in an implicit task: the gate that it passed last; else 0 */
    uint32_t singles;     /* how many `single` regions it is in */
    struct unpruned unpruned;
    bool chunk, task;
    uint64_t id;
    int64_t begin_ns;
    int64_t work_ns, work_begin_ns; /* since its last node */
    int64_t waiting_ns;
};

/* A finished stay of a task that may have others, on threads that have not been read as far. */
struct fragment {
    int64_t begin_ns, end_ns;
    uint32_t vertex, thread, first, last;
    bool suspended;
};

struct track {
    struct stay *stays; /* the thread's own, and then outermost first */
    uint32_t depth, capacity;
    uint32_t wait_site;  /* of the wait that has just ended */
    int64_t overhead_ns; /* since it last did anything else */
    uint64_t implicit_id, implicit_region;
    int64_t joined_ns; /* when it last took an edge that waits */
    bool owes_join;    /* it has waited to join, and taken no such edge since that began */
};

/* The spaces of ids that a process has among the gates. Space 0 is the job's keys. */
enum { SPACE_KEY = 1, SPACE_FORK, SPACE_TEAM, SPACES = SPACE_TEAM };

struct build {
    struct graph *graph;
    struct dag *dag;
    struct pruner *pruner; /* or NULL */
    const struct trace_metadata *metadata;
    struct range range;
    const struct progress *progress;

    struct track *tracks;
    struct idmap gates;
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
        build->pruner->spoiled = true;
    if (*slot == 0 || *slot == PRUNED) {
        *slot = add_vertex(build, VERTEX_TASK, id, thread->index);
        build->unspawned++;
    }
    return *slot;
}

static uint32_t gate_of(struct build *build, const struct thread_state *thread, uint32_t space,
                        uint64_t id)
{
    uint32_t *slot =
        idmap_slot(&build->gates, space == 0 ? 0 : thread->process * SPACES + space, id);
    if (*slot == 0)
        *slot = add_vertex(build, VERTEX_GATE, id, thread->index);
    return *slot;
}

static struct stay *top_stay(const struct build *build, const struct thread_state *thread)
{
    const struct track *track = &build->tracks[thread->index];
    return &track->stays[track->depth - 1];
}

static struct stay *push_stay(struct track *track, uint32_t vertex, int64_t now_ns)
{
    if (track->depth == track->capacity) {
        track->capacity = track->capacity * 2 + 1;
        track->stays = g_renew(struct stay, track->stays, track->capacity);
    }
    track->stays[track->depth] = (struct stay){.vertex = vertex, .begin_ns = now_ns};
    return &track->stays[track->depth++];
}

/* Returns a node to fill in, of which `loaded` must say whether there are bytes. */
static inline uint32_t add_node(struct build *build, struct cargo cargo)
{
    if (cargo.bytes == 0)
        return store_take(&build->dag->nodes, 1);
    const uint32_t number = store_take(&build->dag->nodes, 2);
    memcpy(dag_node(build->dag, number + 1), &cargo, sizeof cargo);
    return number;
}

/* Ends the stay's current work with an action. */
G_ALWAYS_INLINE static inline void act_with(struct build *build, struct stay *stay, int64_t now_ns,
                                            enum action action, uint32_t target, struct cargo cargo)
{
    const bool divisible = stay->barrier != 0 && stay->singles == 0;
    const uint32_t number = add_node(build, cargo);
    *dag_node(build->dag, number) = (struct node){
        .work_ns = (uint64_t)MIN(stay->work_ns, NODE_MAX_WORK_NS) & NODE_MAX_WORK_NS,
        .action = action & 15,
        .loaded = cargo.bytes != 0,
        .divisible = divisible,
        .time_ns = stay->work_ns > 0 ? stay->work_begin_ns : now_ns,
        .target = target,
    };
    if (divisible)
        build->graph->unshown_loop_ns += stay->work_ns;
    *(stay->last != 0 ? &dag_node(build->dag, stay->last)->next : &stay->first) = number;
    stay->last = number;
    stay->work_ns = 0;

    if (action == ACTION_POST)
        dag_vertex(build->dag, target)->posts++;
    else if (action == ACTION_AWAIT && dag_vertex(build->dag, target)->awaiter == 0)
        dag_vertex(build->dag, target)->awaiter = stay->vertex;
    if (build->pruner != NULL)
        pruner_extend(build->pruner, &stay->unpruned, stay->vertex, number, action, target, now_ns);
}

static void act(struct build *build, const struct thread_state *thread, enum action action,
                uint32_t target)
{
    act_with(build, top_stay(build, thread), thread->now_ns, action, target, (struct cargo){0});
}

static void append_nodes(struct dag *dag, uint32_t number, uint32_t first, uint32_t last)
{
    if (first == 0)
        return;
    struct vertex *vertex = dag_vertex(dag, number);
    *(vertex->last != 0 ? &dag_node(dag, vertex->last)->next : &vertex->first) = first;
    vertex->last = last;
}

static void note_end(struct build *build, uint32_t vertex, int64_t now_ns)
{
    if (build->dependences) {
        int64_t *end_ns = (int64_t *)build->dag->ends.items + vertex;
        *end_ns = MAX(*end_ns, now_ns);
    }
}

static void close_stay(struct build *build, struct track *track, uint32_t index, int64_t now_ns,
                       bool suspended)
{
    struct stay *stay = &track->stays[index];
    if (stay->barrier != 0) {
        const uint32_t team = dag_vertex(build->dag, stay->vertex)->team;
        act_with(build, stay, now_ns, ACTION_SYNC_SCOPE, 0, (struct cargo){0});
        act_with(build, stay, now_ns, ACTION_POST, team, (struct cargo){0});
    } else if (stay->work_ns > 0) {
        act_with(build, stay, now_ns, ACTION_NONE, 0, (struct cargo){0});
    }
    dag_vertex(build->dag, stay->vertex)->waiting_ns += stay->waiting_ns;
    note_end(build, stay->vertex, now_ns);
    if (build->dependences && !suspended)
        g_hash_table_remove(build->accesses, GUINT_TO_POINTER(stay->vertex));

    if (build->suspends && stay->first != 0) {
        const uint32_t number = store_add(&build->fragments, 1);
        ((struct fragment *)build->fragments.items)[number] = (struct fragment){
            stay->begin_ns, now_ns,     stay->vertex, (uint32_t)(track - build->tracks),
            stay->first,    stay->last, suspended};
    } else {
        append_nodes(build->dag, stay->vertex, stay->first, stay->last);
    }
    if (build->pruner != NULL)
        pruner_offer(build->pruner,
                     (struct program_part){stay->vertex, stay->unpruned.first, stay->last,
                                           stay->unpruned.first == stay->first},
                     now_ns);
    if (index < --track->depth)
        memmove(stay, stay + 1, (track->depth - index) * sizeof *stay);
}

static bool close_chunk(struct build *build, const struct thread_state *thread)
{
    struct track *track = &build->tracks[thread->index];
    if (!top_stay(build, thread)->chunk)
        return false;
    close_stay(build, track, track->depth - 1, thread->now_ns, false);
    return true;
}

static void open_chunk(struct build *build, const struct thread_state *thread,
                       uint64_t first_iteration)
{
    close_chunk(build, thread);
    const struct frame_stack *regions = &thread->stacks[EMBER_STACK_REGION];
    const uint32_t number = add_vertex(build, VERTEX_CHUNK, first_iteration, thread->index);
    struct vertex *chunk = dag_vertex(build->dag, number);
    if (regions->depth > 0)
        chunk->site =
            (uint32_t)regions->frames[regions->depth - 1].field[EMBER_F_REGION_BEGIN_SITE].u;
    chunk->spawned = chunk->seen = true;
    build->dag->startable++;
    act(build, thread, ACTION_SPAWN, number);
    push_stay(&build->tracks[thread->index], number, thread->now_ns)->chunk = true;
}

/* The parent of what is spawned here, as the program sees it. */
static void *parent_key(const struct build *build, const struct thread_state *thread)
{
    const struct stay *stay = top_stay(build, thread);
    return GUINT_TO_POINTER(stay->chunk ? stay[-1].vertex : stay->vertex);
}

static void spawn(struct build *build, const struct thread_state *thread, const ember_value *field)
{
    const uint64_t region = field[EMBER_F_TASK_SPAWN_REGION].u;
    const bool implicit = field[EMBER_F_TASK_SPAWN_ROLE].u == EMBER_ROLE_IMPLICIT;
    const uint32_t number = task_of(build, thread, field[EMBER_F_TASK_SPAWN_TASK].u);
    struct vertex *task = dag_vertex(build->dag, number);
    if (task->spawned)
        return;
    task->spawned = true;
    task->implicit = implicit;
    task->counted = range_holds(&build->range, thread->now_ns);
    if (task->site == 0)
        task->site = (uint32_t)field[EMBER_F_TASK_SPAWN_SITE].u;
    *(implicit ? &build->graph->implicit_tasks : &build->graph->tasks) += task->counted;
    build->unspawned--;
    build->dag->startable++;

    if (implicit && region != 0) {
        build->tracks[thread->index].implicit_id = task->id;
        build->tracks[thread->index].implicit_region = region;
        act(build, thread, ACTION_AWAIT, gate_of(build, thread, SPACE_FORK, region));
    }
    act(build, thread, ACTION_SPAWN, number);
}

/* A worker's time before a task that was there to be taken is the cost of starting one. Where the
 * trace never shows idling, that time may as well have been spent with nothing to steal. */
static void time_start(struct build *build, const struct thread_state *thread,
                       const struct vertex *task)
{
    const int64_t overhead_ns = build->tracks[thread->index].overhead_ns;
    if (task->implicit || !range_holds(&build->range, thread->now_ns))
        return;
    if (task->spawned && task->thread == thread->index)
        histogram_add(&build->local_starts, overhead_ns);
    else if (build->metadata->processes[thread->process].info->types & EMBER_BIT(IDLE_BEGIN))
        histogram_add(&build->stolen_starts, overhead_ns);
}

static void open_task(struct build *build, const struct thread_state *thread, uint32_t number)
{
    struct track *track = &build->tracks[thread->index];
    struct vertex *task = dag_vertex(build->dag, number);
    const uint64_t id = task->id;
    if (!task->seen)
        task->thread = thread->index;
    task->seen = true;
    if (build->pruner != NULL)
        pruner_note_run(build->pruner, number);
    struct stay *stay = push_stay(track, number, thread->now_ns);
    stay->task = true;
    stay->id = id;

    if (track->implicit_region != 0 && track->implicit_id == id) {
        stay->barrier = gate_of(build, thread, SPACE_TEAM, track->implicit_region);
        dag_vertex(build->dag, number)->team = stay->barrier;
        track->implicit_region = 0;
        act(build, thread, ACTION_SCOPE_BEGIN, 0);
    }
}

/* Where tasks suspend, a stay is closed before it is known to be the task's last. */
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
    const uint32_t number = add_node(build, (struct cargo){.bytes = bytes});
    *dag_node(build->dag, number) = (struct node){.action = ACTION_DEPEND,
                                                  .loaded = bytes != 0,
                                                  .time_ns = thread->now_ns,
                                                  .next = task->first,
                                                  .target = before};
    task->first = number;
    if (task->last == 0)
        task->last = task->first;
}

static void access_address(struct build *build, const struct thread_state *thread,
                           const ember_value *field)
{
    GHashTable *table = g_hash_table_lookup(build->accesses, parent_key(build, thread));
    if (table == NULL) {
        table = access_table_create();
        g_hash_table_insert(build->accesses, parent_key(build, thread), table);
    }
    const uint32_t task = task_of(build, thread, field[EMBER_F_TASK_ACCESS_TASK].u);
    const GArray *before = access_note(table, task, field[EMBER_F_TASK_ACCESS_ADDRESS].u,
                                       field[EMBER_F_TASK_ACCESS_MODE].u);
    for (uint32_t i = 0; i < before->len; i++) {
        const uint32_t other = g_array_index(before, uint32_t, i);
        const uint32_t head = dag_vertex(build->dag, task)->first;
        if (other != task && (head == 0 || dag_node(build->dag, head)->target != other))
            depend(build, thread, other, task, 0);
    }
}

static void pass_barrier(struct build *build, const struct thread_state *thread)
{
    close_chunk(build, thread);
    struct stay *stay = top_stay(build, thread);
    if (stay->barrier == 0)
        return;
    uint32_t gate = dag_vertex(build->dag, stay->barrier)->last;
    if (gate == 0) {
        gate = add_vertex(build, VERTEX_GATE, dag_vertex(build->dag, stay->barrier)->id,
                          thread->index);
        dag_vertex(build->dag, gate)->site = build->tracks[thread->index].wait_site;
        dag_vertex(build->dag, stay->barrier)->last = gate;
    }
    stay->barrier = gate;
    act(build, thread, ACTION_SYNC_SCOPE, 0);
    act(build, thread, ACTION_POST, gate);
    act(build, thread, ACTION_AWAIT, gate);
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
                        const ember_value *field)
{
    const uint64_t kind = field[EMBER_F_REGION_BEGIN_KIND].u;
    const uint64_t region = field[EMBER_F_REGION_BEGIN_REGION].u;
    if (kind == EMBER_REGION_PARALLEL && region != 0) {
        const uint32_t fork = gate_of(build, thread, SPACE_FORK, region);
        const uint32_t team = gate_of(build, thread, SPACE_TEAM, region);
        dag_vertex(build->dag, fork)->site = dag_vertex(build->dag, team)->site =
            (uint32_t)field[EMBER_F_REGION_BEGIN_SITE].u;
        act(build, thread, ACTION_POST, fork);
    } else if (kind == EMBER_REGION_TASKGROUP) {
        act(build, thread, ACTION_SCOPE_BEGIN, 0);
    } else if (kind == EMBER_REGION_SINGLE) {
        act(build, thread, ACTION_NONE, 0);
        top_stay(build, thread)->singles++;
    }
}

static void close_region(struct build *build, const struct thread_state *thread,
                         const ember_value *field)
{
    const uint64_t kind = field[EMBER_F_REGION_BEGIN_KIND].u;
    const uint64_t region = field[EMBER_F_REGION_BEGIN_REGION].u;
    if (kind == EMBER_REGION_PARALLEL && region != 0) {
        act(build, thread, ACTION_AWAIT, gate_of(build, thread, SPACE_TEAM, region));
    } else if (kind == EMBER_REGION_TASKGROUP) {
        act(build, thread, ACTION_SCOPE_END, 0);
    } else if (kind == EMBER_REGION_SINGLE && top_stay(build, thread)->singles > 0) {
        act(build, thread, ACTION_NONE, 0);
        top_stay(build, thread)->singles--;
    } else if ((kind == EMBER_REGION_LOOP || kind == EMBER_REGION_SECTIONS) &&
               close_chunk(build, thread)) {
        act(build, thread, ACTION_SYNC_CHILDREN, 0);
    }
}

static uint32_t key_gate(struct build *build, const struct thread_state *thread, uint64_t key,
                         uint64_t reach)
{
    return gate_of(build, thread, reach == EMBER_REACH_JOB ? 0 : SPACE_KEY, key);
}

static uint64_t bytes_in_range(const struct build *build, const struct thread_state *thread,
                               uint64_t bytes)
{
    return range_holds(&build->range, thread->now_ns) ? bytes : 0;
}

static void count_bare_join(struct build *build, struct track *track)
{
    build->graph->bare_joins += track->owes_join;
    track->owes_join = false;
}

static void on_event(void *user, const struct thread_state *thread, const ember_event *event)
{
    struct build *build = user;
    struct track *track = &build->tracks[thread->index];
    const ember_value *field = event->field;
    if (EMBER_TYPE_BIT(event->type) &
        (EMBER_BIT(TASK_JOIN) | EMBER_BIT(AWAIT) | EMBER_BIT(TASK_SYNC))) {
        track->joined_ns = thread->now_ns;
        track->owes_join = false;
    }
    switch (event->type) {
    case EMBER_EV_WAIT_END:
        count_bare_join(build, track);
        /* OpenMP also waits so before a task that it runs at once, whose clauses are the edges. */
        track->owes_join =
            thread->closed != NULL &&
            thread->closed->field[EMBER_F_WAIT_BEGIN_REASON].u == EMBER_REASON_JOIN &&
            track->joined_ns <= thread->closed->time_ns &&
            !(build->metadata->processes[thread->process].info->types & EMBER_BIT(REGION_BEGIN));
        break;
    case EMBER_EV_TASK_SPAWN:
        count_bare_join(build, track);
        spawn(build, thread, field);
        break;
    case EMBER_EV_TASK_RUN:
    case EMBER_EV_TASK_CLAIM: {
        const struct ember_frame *frame = thread_top(thread);
        const struct stay *stay = top_stay(build, thread);
        if (frame == NULL || !ember_frame_is_task(frame) || frame->field[0].u != field[0].u ||
            (stay->task && stay->id == field[0].u))
            break;
        const uint32_t task = task_of(build, thread, field[0].u);
        time_start(build, thread, dag_vertex(build->dag, task));
        track->overhead_ns = 0;
        open_task(build, thread, task);
        break;
    }
    case EMBER_EV_TASK_DONE:
        end_suspensions(build, thread, field[EMBER_F_TASK_DONE_TASK].u);
        break;
    case EMBER_EV_TASK_DISCARD:
        discard(build, thread, field[EMBER_F_TASK_DISCARD_TASK].u);
        break;
    case EMBER_EV_TASK_NAME: {
        const uint32_t task = task_of(build, thread, field[EMBER_F_TASK_NAME_TASK].u);
        dag_vertex(build->dag, task)->site = (uint32_t)field[EMBER_F_TASK_NAME_SITE].u;
        break;
    }
    case EMBER_EV_TASK_DEPEND: {
        const uint32_t before = task_of(build, thread, field[EMBER_F_TASK_DEPEND_BEFORE].u);
        depend(build, thread, before, task_of(build, thread, field[EMBER_F_TASK_DEPEND_AFTER].u),
               bytes_in_range(build, thread, field[EMBER_F_TASK_DEPEND_BYTES].u));
        break;
    }
    case EMBER_EV_TASK_JOIN:
        act_with(
            build, top_stay(build, thread), thread->now_ns, ACTION_JOIN,
            task_of(build, thread, field[EMBER_F_TASK_JOIN_TASK].u),
            (struct cargo){bytes_in_range(build, thread, field[EMBER_F_TASK_JOIN_BYTES].u), 0});
        break;
    case EMBER_EV_POST:
        act_with(build, top_stay(build, thread), thread->now_ns, ACTION_POST,
                 key_gate(build, thread, field[EMBER_F_POST_KEY].u, field[EMBER_F_POST_REACH].u),
                 (struct cargo){bytes_in_range(build, thread, field[EMBER_F_POST_BYTES].u),
                                (uint32_t)field[EMBER_F_POST_SITE].u});
        break;
    case EMBER_EV_AWAIT: {
        const uint32_t gate =
            key_gate(build, thread, field[EMBER_F_AWAIT_KEY].u, field[EMBER_F_AWAIT_REACH].u);
        if (dag_vertex(build->dag, gate)->awaiter == 0)
            dag_vertex(build->dag, gate)->site = track->wait_site;
        act(build, thread, ACTION_AWAIT, gate);
        break;
    }
    case EMBER_EV_REGION_BEGIN:
        open_region(build, thread, field);
        break;
    case EMBER_EV_LOOP_CHUNK:
        open_chunk(build, thread, field[EMBER_F_LOOP_CHUNK_FIRST].u);
        break;
    case EMBER_EV_TASK_ACCESS:
        access_address(build, thread, field);
        break;
    default:
        sync_with(build, thread, field[EMBER_F_TASK_SYNC_WITH].u);
    }
}

static void on_slice(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                     enum state state)
{
    struct build *build = user;
    struct track *track = &build->tracks[thread->index];
    struct stay *stay = top_stay(build, thread);
    track->overhead_ns = state == STATE_OVERHEAD ? track->overhead_ns + (to_ns - from_ns) : 0;
    if (state == STATE_RUNNING) {
        if (stay->work_ns == 0)
            stay->work_begin_ns = from_ns;
        stay->work_ns += to_ns - from_ns;
        build->graph->work_ns += to_ns - from_ns;
    } else if (state == STATE_WAITING) {
        const struct ember_frame *frame = thread_top(thread);
        if (frame != NULL && frame->type == EMBER_EV_WAIT_BEGIN &&
            frame->field[EMBER_F_WAIT_BEGIN_REASON].u == EMBER_REASON_JOIN)
            stay->waiting_ns += to_ns - from_ns;
    }
}

static void on_frame(void *user, const struct thread_state *thread, const struct ember_frame *frame,
                     uint32_t depth)
{
    (void)depth;
    struct build *build = user;
    struct track *track = &build->tracks[thread->index];
    if (frame->type == EMBER_EV_WAIT_BEGIN) {
        track->wait_site = (uint32_t)frame->field[EMBER_F_WAIT_BEGIN_SITE].u;
    } else if (frame->type == EMBER_EV_REGION_BEGIN) {
        close_region(build, thread, frame->field);
    } else if (ember_frame_is_task(frame)) {
        uint32_t index = track->depth - 1;
        while (index > 0 &&
               !(track->stays[index].task && track->stays[index].id == frame->field[0].u))
            index--;
        if (index == 0)
            return;
        if (index + 1 < track->depth && track->stays[index + 1].chunk)
            close_stay(build, track, index + 1, thread->now_ns, false);
        close_stay(build, track, index, thread->now_ns, build->suspends);
    }
}

static void on_resume(void *user, const struct thread_state *thread)
{
    struct build *build = user;
    const struct frame_stack *stack = &thread->stacks[EMBER_STACK_STATE];
    if (build->tracks[thread->index].depth > 1)
        return;
    for (uint32_t i = 0; i < stack->depth; i++) {
        if (ember_frame_is_task(&stack->frames[i]))
            open_task(build, thread, task_of(build, thread, stack->frames[i].field[0].u));
    }
}

static void on_watermark(void *user, int64_t watermark_ns)
{
    pruner_advance(((struct build *)user)->pruner, watermark_ns);
}

static bool on_progress(void *user, const char *stage, double share)
{
    const struct build *build = user;
    return build->dag->pool.error == NULL && (build->pruner == NULL || !build->pruner->spoiled) &&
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

/* Once every thread has been read: puts each task's stays in order, and finds the roots. */
static void finish_programs(struct build *build, uint32_t thread_count)
{
    struct dag *dag = build->dag;
    for (uint32_t thread = 0; thread < thread_count; thread++) {
        struct track *track = &build->tracks[thread];
        count_bare_join(build, track);
        while (track->depth > 0)
            close_stay(build, track, track->depth - 1, build->range.to_ns, false);
        const uint32_t root = thread + 1;
        g_array_append_val(dag->roots, root);
    }

    struct fragment *fragments = (struct fragment *)build->fragments.items + 1;
    qsort(fragments, build->fragments.last, sizeof *fragments, compare_fragments);
    for (uint32_t i = 0; i < build->fragments.last; i++)
        append_nodes(dag, fragments[i].vertex, fragments[i].first, fragments[i].last);

    uint32_t trodden = 0;
    for (uint32_t number = 1; build->unspawned > 0 && number <= dag->vertices.last; number++) {
        dag_tread(dag, &trodden);
        const struct vertex *vertex = dag_vertex(dag, number);
        if (vertex->kind != VERTEX_TASK || vertex->spawned)
            continue;
        build->unspawned--;
        if (vertex->seen)
            g_array_append_val(dag->roots, number);
        for (uint32_t node = vertex->first; !vertex->seen && node; node = dag_node(dag, node)->next)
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
        .tracks = g_new0(struct track, info->thread_count),
        .accesses = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref),
        .suspends = info->types & EMBER_BIT(TASK_SUSPEND),
        .dependences = info->types & GRAPH_DEPENDENCE_TYPES,
    };
    idmap_init(&build.gates, 2, &dag->pool);
    store_init(&build.fragments, sizeof(struct fragment), &dag->pool);
    for (uint32_t thread = 0; thread < info->thread_count; thread++) {
        const uint32_t id = ember_trace_thread(metadata->trace, thread)->id;
        const uint32_t vertex = add_vertex(&build, VERTEX_THREAD, id, thread);
        dag_vertex(dag, vertex)->seen = true;
        dag_vertex(dag, vertex)->site = metadata->threads[thread].site;
        push_stay(&build.tracks[thread], vertex, 0);
    }

    const struct observer observer = {
        .user = &build,
        .types = EMBER_BIT(TASK_SPAWN) | EMBER_BIT(TASK_RUN) | EMBER_BIT(TASK_CLAIM) |
                 EMBER_BIT(TASK_DISCARD) | EMBER_BIT(TASK_NAME) | EMBER_BIT(TASK_JOIN) |
                 EMBER_BIT(POST) | EMBER_BIT(AWAIT) | EMBER_BIT(REGION_BEGIN) |
                 EMBER_BIT(LOOP_CHUNK) | EMBER_BIT(TASK_SYNC) | EMBER_BIT(WAIT_END) |
                 GRAPH_DEPENDENCE_TYPES | (build.suspends ? EMBER_BIT(TASK_DONE) : 0),
        .event = on_event,
        .slice = on_slice,
        .frame = on_frame,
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
        g_free(build.tracks[thread].stays);
    g_free(build.tracks);
    g_hash_table_unref(build.accesses);
    idmap_finish(&build.gates);
    store_finish(&build.fragments);
    histogram_finish(&build.local_starts);
    histogram_finish(&build.stolen_starts);
    return graph->model != NULL && dag->pool.error == NULL;
}
