/* Follows the model, and writes what each thread does into the programs of the vertices. */
#include "analysis/graph/build.h"

#include "analysis/explain/samples.h"
#include "model/spawn_cost.h"

/* A finished slice of a task that may have others, on threads that have not been read as far. */
struct fragment {
    int64_t begin_ns, end_ns;
    uint32_t vertex, thread, first, last;
    bool suspended;
};

inline uint32_t build_vertex(struct build *build, enum vertex_kind kind, uint64_t id,
                             uint32_t thread)
{
    const uint32_t number = store_take(&build->dag->vertices, 1);
    *dag_vertex(build->dag, number) = (struct vertex){.id = id, .thread = thread, .kind = kind & 3};
    struct store *beside = build->dependences      ? &build->dag->ends
                           : build->pruner != NULL ? &build->pruner->marks
                                                   : NULL;
    return beside != NULL && number > beside->last ? store_add(beside, 1) : number;
}

/* Finds a task's vertex, or adds one. */
uint32_t build_task(struct build *build, const struct thread_state *thread, uint64_t id)
{
    uint32_t *slot = idmap_slot(&build->dag->tasks, thread->process, id);
    if (*slot == PRUNED)
        build->pruner->invalid = true;
    if (*slot == 0 || *slot == PRUNED) {
        *slot = build_vertex(build, VERTEX_TASK, id, thread->index);
        build->unspawned++;
    }
    return *slot;
}

/* Gives an id that has been used before to a new task. Only the order of time says which of the
 * two an event is about, so a build in another order must start again. */
G_GNUC_NO_INLINE static uint32_t reuse_id(struct build *build, const struct thread_state *thread,
                                          uint64_t id)
{
    build->dag->ids_recur = true;
    if (build->pruner != NULL)
        build->pruner->invalid = true;
    *idmap_slot(&build->dag->tasks, thread->process, id) = 0;
    return build_task(build, thread, id);
}

static inline uint32_t find_sync_node(struct build *build, uint32_t thread, uint32_t space,
                                      uint64_t id)
{
    uint32_t *slot = idmap_slot(&build->sync_nodes, space, id);
    if (*slot == 0)
        *slot = build_vertex(build, VERTEX_SYNC, id, thread);
    return *slot;
}

uint32_t build_sync_node(struct build *build, const struct thread_state *thread, enum space space,
                         uint64_t id)
{
    return find_sync_node(build, thread->index,
                          space == SPACE_JOB_KEY ? 0 : thread->process * SPACE_COUNT + space, id);
}

uint32_t build_link_node(struct build *build, uint32_t thread, uint64_t id)
{
    return find_sync_node(build, thread, SPACE_LINK, id);
}

inline struct task_slice *build_open_slice(struct build *build, uint32_t thread, uint32_t vertex,
                                           int64_t now_ns)
{
    struct task_slice *slice = array_push(&build->threads[thread].slices);
    struct vertex *opened = dag_vertex(build->dag, vertex);
    *slice = (struct task_slice){
        .vertex = vertex, .kind = opened->kind, .id = opened->id, .begin_ns = now_ns};
    opened->running = true;
    return slice;
}

/* Returns a strand for the caller to fill in. */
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
        dag_vertex(build->dag, target)->sync.posts++;
    else if (action == ACTION_AWAIT && dag_vertex(build->dag, target)->sync.awaiter == 0)
        dag_vertex(build->dag, target)->sync.awaiter = slice->vertex;
    if (build->pruner != NULL)
        pruner_extend(build->pruner, &slice->unpruned, slice->vertex, number, action, target,
                      now_ns);
}

void build_act(struct build *build, const struct thread_state *thread, enum action action,
               uint32_t target)
{
    act_with(build, top_slice(build, thread), thread->now_ns, action, target, (struct payload){0});
}

void build_act_at(struct build *build, uint32_t thread, int64_t time_ns, enum action action,
                  uint32_t target)
{
    const struct thread_build *own = &build->threads[thread];
    act_with(build, &own->slices.items[own->slices.count - 1], time_ns, action, target,
             (struct payload){0});
}

void build_append_strands(struct dag *dag, uint32_t vertex, uint32_t first, uint32_t last)
{
    if (first == 0)
        return;
    struct vertex *owner = dag_vertex(dag, vertex);
    *(owner->built.last != 0 ? &dag_strand(dag, owner->built.last)->next : &owner->program.first) =
        first;
    owner->built.last = last;
}

static void note_end(struct build *build, uint32_t vertex, int64_t now_ns)
{
    if (build->dependences) {
        int64_t *end_ns = (int64_t *)build->dag->ends.items + vertex;
        *end_ns = MAX(*end_ns, now_ns);
    }
}

void build_close_slice(struct build *build, uint32_t thread, size_t index, int64_t now_ns,
                       bool suspended)
{
    struct thread_build *own = &build->threads[thread];
    struct task_slice *slice = &own->slices.items[index];
    struct vertex *vertex = dag_vertex(build->dag, slice->vertex);
    if (slice->barrier != 0) {
        act_with(build, slice, now_ns, ACTION_SYNC_SCOPE, 0, (struct payload){0});
        act_with(build, slice, now_ns, ACTION_POST, vertex->program.joiner, (struct payload){0});
    } else if (slice->work_ns > 0) {
        act_with(build, slice, now_ns, ACTION_NONE, 0, (struct payload){0});
    }
    vertex->built.waiting_ns += slice->waiting_ns;
    vertex->running = false;
    note_end(build, slice->vertex, now_ns);
    if (build->dependences && !suspended)
        g_hash_table_remove(build->accesses, GUINT_TO_POINTER(slice->vertex));

    if (build->suspends && slice->first != 0) {
        const uint32_t number = store_add(&build->fragments, 1);
        ((struct fragment *)build->fragments.items)[number] = (struct fragment){
            slice->begin_ns, now_ns, slice->vertex, thread, slice->first, slice->last, suspended};
    } else {
        build_append_strands(build->dag, slice->vertex, slice->first, slice->last);
    }
    if (build->pruner != NULL)
        pruner_offer(build->pruner,
                     (struct program_part){slice->vertex, slice->unpruned.first, slice->last,
                                           slice->unpruned.first == slice->first},
                     now_ns);
    if (index < --own->slices.count)
        memmove(slice, slice + 1, (own->slices.count - index) * sizeof *slice);
}

/* Dependences go at the head of a program, whenever they were declared. */
void build_depend(struct build *build, int64_t now_ns, uint32_t before, uint32_t after,
                  uint64_t bytes)
{
    struct vertex *task = dag_vertex(build->dag, after);
    const uint32_t number = add_strand(build, (struct payload){.bytes = bytes});
    *dag_strand(build->dag, number) = (struct strand){.action = ACTION_DEPEND,
                                                      .has_payload = bytes != 0,
                                                      .time_ns = now_ns,
                                                      .next = task->program.first,
                                                      .target = before};
    task->program.first = number;
    if (task->built.last == 0)
        task->built.last = number;
}

static void count_bare_join(struct build *build, struct thread_build *own)
{
    build->graph->bare_joins += own->owes_join;
    own->owes_join = false;
}

static void on_spawn(struct build *build, const struct thread_state *thread,
                     const struct transition *spawn)
{
    struct thread_build *own = &build->threads[thread->index];
    const bool implicit = spawn->role == EMBER_ROLE_IMPLICIT;
    uint32_t number = build_task(build, thread, spawn->id);
    count_bare_join(build, own);
    if (G_UNLIKELY(dag_vertex(build->dag, number)->spawned)) {
        if (dag_vertex(build->dag, number)->running) /* as in the model, it is then no new task */
            return;
        number = reuse_id(build, thread, spawn->id);
    }
    struct vertex *task = dag_vertex(build->dag, number);
    own->spawn_due_ns += spawn->spark && !implicit ? own->spawn_ns : 0;
    task->spawned = true;
    task->implicit = implicit;
    task->counted = range_holds(&build->range, thread->now_ns);
    if (task->site == 0)
        task->site = spawn->site;
    *(implicit ? &build->graph->implicit_tasks : &build->graph->tasks) += task->counted;
    build->unspawned--;
    build->dag->startable++;

    if (implicit && spawn->region != 0) {
        own->implicit_id = spawn->id;
        own->implicit_region = spawn->region;
        build_act(build, thread, ACTION_AWAIT,
                  build_sync_node(build, thread, SPACE_FORK, spawn->region));
    }
    act_with(build, top_slice(build, thread), thread->now_ns, ACTION_SPAWN, number,
             (struct payload){0});
}

static void open_task(struct build *build, const struct thread_state *thread, uint32_t number)
{
    struct thread_build *own = &build->threads[thread->index];
    struct vertex *task = dag_vertex(build->dag, number);
    if (!task->seen)
        task->thread = thread->index;
    task->seen = true;
    if (build->pruner != NULL)
        pruner_note_run(build->pruner, number);
    struct task_slice *slice = build_open_slice(build, thread->index, number, thread->now_ns);

    if (own->implicit_region != 0 && own->implicit_id == slice->id) {
        slice->barrier = build_sync_node(build, thread, SPACE_TEAM, own->implicit_region);
        dag_vertex(build->dag, number)->program.joiner = slice->barrier;
        own->implicit_region = 0;
        build_act(build, thread, ACTION_SCOPE_BEGIN, 0);
    }
}

static void on_run(struct build *build, const struct thread_state *thread, uint64_t id)
{
    struct thread_build *own = &build->threads[thread->index];
    if (top_slice(build, thread)->kind == VERTEX_TASK && top_slice(build, thread)->id == id)
        return;
    uint32_t number = build_task(build, thread, id);
    /* At one instant, the run of a task with a reused id may be read before its spawn. */
    if (G_UNLIKELY(dag_vertex(build->dag, number)->done) && build->dag->ids_recur)
        number = reuse_id(build, thread, id);

    /* A worker's time before a task that was there to be taken is the cost of starting one. Where
     * idling is not recorded, that time may as well have been spent with nothing to steal. */
    const struct vertex *task = dag_vertex(build->dag, number);
    if (!task->implicit && range_holds(&build->range, thread->now_ns)) {
        if (task->spawned && task->thread == thread->index)
            histogram_add(&build->local_starts, own->overhead_ns);
        else if (build->metadata->processes[thread->process].capabilities & CAN_IDLING)
            histogram_add(&build->stolen_starts, own->overhead_ns);
    }
    own->overhead_ns = 0;
    open_task(build, thread, number);
}

/* Where tasks suspend, a slice is closed before it is known to be the task's last. */
static void on_done(struct build *build, const struct thread_state *thread, uint64_t id)
{
    const uint32_t task = idmap_find(&build->dag->tasks, thread->process, id);
    struct fragment *latest = (struct fragment *)build->fragments.items + build->fragments.last;
    if (latest->vertex == task && latest->thread == thread->index)
        latest->suspended = false;
    dag_vertex(build->dag, task)->done = dag_vertex(build->dag, task)->spawned;
    g_hash_table_remove(build->accesses, GUINT_TO_POINTER(task));
}

/* A spark that was claimed may be discarded after it has been pruned. */
static void on_discard(struct build *build, const struct thread_state *thread, uint64_t id)
{
    if (*idmap_slot(&build->dag->tasks, thread->process, id) == PRUNED)
        return;
    const uint32_t task = build_task(build, thread, id);
    note_end(build, task, thread->now_ns);
    dag_vertex(build->dag, task)->seen = true;
}

static uint64_t bytes_in_range(const struct build *build, const struct thread_state *thread,
                               uint64_t bytes)
{
    return bytes != 0 && range_holds(&build->range, thread->now_ns) ? bytes : 0;
}

static void on_message(struct build *build, const struct thread_state *thread,
                       const struct message *message, enum action action)
{
    const uint32_t number = build_sync_node(
        build, thread, message->scope == JOB_SCOPE ? SPACE_JOB_KEY : SPACE_KEY, message->key);
    if (action == ACTION_AWAIT && dag_vertex(build->dag, number)->sync.awaiter == 0)
        dag_vertex(build->dag, number)->site = thread->last_wait.site;
    act_with(build, top_slice(build, thread), thread->now_ns, action, number,
             (struct payload){bytes_in_range(build, thread, message->bytes), message->site});
}

static void on_change(void *user, const struct thread_state *thread, const struct change *change)
{
    struct build *build = user;
    struct thread_build *own = &build->threads[thread->index];
    switch (change->kind) {
    case CHANGE_SPAWN:
        on_spawn(build, thread, &change->transition);
        return;
    case CHANGE_RUN:
        on_run(build, thread, change->transition.id);
        return;
    case CHANGE_DONE:
        on_done(build, thread, change->transition.id);
        return;
    case CHANGE_DISCARD:
        on_discard(build, thread, change->transition.id);
        return;
    case CHANGE_RENAME: {
        const uint32_t task = build_task(build, thread, change->transition.id);
        dag_vertex(build->dag, task)->site = change->transition.site;
        return;
    }
    case CHANGE_WAIT_END:
        count_bare_join(build, own);
        /* OpenMP also waits so before a task that it runs at once, whose clauses are the edges. */
        own->owes_join = change->activity != NULL && !own->has_children &&
                         change->activity->variety == EMBER_REASON_JOIN &&
                         own->joined_ns <= change->activity->begin_ns &&
                         !(build->metadata->processes[thread->process].capabilities & CAN_REGIONS);
        return;
    case CHANGE_DEPEND: {
        const uint32_t before = build_task(build, thread, change->depend.before);
        build_depend(build, thread->now_ns, before, build_task(build, thread, change->depend.after),
                     bytes_in_range(build, thread, change->depend.bytes));
        return;
    }
    case CHANGE_JOIN:
        act_with(build, top_slice(build, thread), thread->now_ns, ACTION_JOIN,
                 build_task(build, thread, change->join.task),
                 (struct payload){bytes_in_range(build, thread, change->join.bytes), 0});
        break;
    case CHANGE_POST:
    case CHANGE_AWAIT:
        on_message(build, thread, &change->message,
                   change->kind == CHANGE_POST ? ACTION_POST : ACTION_AWAIT);
        break;
    default:
        build_region_change(build, thread, change);
    }
    if (change_is(change, WAIT_ENDING_CHANGES)) {
        own->joined_ns = thread->now_ns;
        own->owes_join = false;
    }
}

/* As in explain, the cost of spawning is no work, nor is time that samples show to be wasted. */
static int64_t not_work_ns(struct build *build, uint32_t thread, struct interval running)
{
    struct thread_build *own = &build->threads[thread];
    const int64_t wasted_ns = build->samples->running_count > 0
                                  ? samples_not_work_ns(&build->samples->threads[thread], running)
                                  : 0;
    const int64_t spawning_ns = (int64_t)MIN(
        own->spawn_due_ns, MIN((double)(running.to_ns - running.from_ns - wasted_ns), 0x1p52));
    own->spawn_due_ns -= (double)spawning_ns;
    return wasted_ns + spawning_ns;
}

static void on_slice(void *user, const struct thread_state *thread, int64_t from_ns, int64_t to_ns,
                     enum state state)
{
    struct build *build = user;
    struct thread_build *own = &build->threads[thread->index];
    struct task_slice *slice = top_slice(build, thread);
    own->overhead_ns = state == STATE_OVERHEAD ? own->overhead_ns + (to_ns - from_ns) : 0;
    if (state == STATE_RUNNING)
        from_ns += not_work_ns(build, thread->index, (struct interval){from_ns, to_ns});
    if (G_UNLIKELY(own->link_count > 0))
        build_make_links(build, thread->index, (struct interval){from_ns, to_ns},
                         state == STATE_RUNNING);
    else if (state == STATE_RUNNING)
        build_add_work(build, thread->index, (struct interval){from_ns, to_ns});
    if (state == STATE_WAITING) {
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
        build_region_end(build, thread, closed);
    } else if (closed->kind == ACTIVITY_TASK) {
        const struct task_slice *slices = own->slices.items;
        size_t index = own->slices.count - 1;
        while (index > 0 && !(slices[index].kind == VERTEX_TASK && slices[index].id == closed->id))
            index--;
        if (index == 0)
            return;
        if (index + 1 < own->slices.count && slices[index + 1].kind == VERTEX_CHUNK)
            build_close_slice(build, thread->index, index + 1, thread->now_ns, false);
        build_close_slice(build, thread->index, index, thread->now_ns, build->suspends);
    }
}

static void on_resume(void *user, const struct thread_state *thread)
{
    struct build *build = user;
    const struct activity_stack *stack = &thread->stacks[EMBER_NESTING_STATE];
    if (build->threads[thread->index].slices.count > 1)
        return;
    for (uint32_t i = 0; i < stack->count; i++) {
        if (stack->items[i].kind == ACTIVITY_TASK)
            open_task(build, thread, build_task(build, thread, stack->items[i].id));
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

/* By time. Of two slices at one instant, the one in which the task ends is the later. */
static int compare_fragments(const void *left, const void *right)
{
    const struct fragment *a = left, *b = right;
    int order = EMBER_ORDER(a->begin_ns, b->begin_ns);
    order = order != 0 ? order : EMBER_ORDER(a->end_ns, b->end_ns);
    order = order != 0 ? order : b->suspended - a->suspended;
    return order != 0 ? order : EMBER_ORDER(a->first, b->first);
}

/* Once every thread has been read: puts each task's slices in order, and finds the roots. */
static void finish_programs(struct build *build, uint32_t thread_count)
{
    struct dag *dag = build->dag;
    for (uint32_t thread = 0; thread < thread_count; thread++) {
        struct thread_build *own = &build->threads[thread];
        count_bare_join(build, own);
        while (own->slices.count > 1)
            build_close_slice(build, thread, own->slices.count - 1, build->range.to_ns, false);
        build_make_links(build, thread, (struct interval){build->range.to_ns, INT64_MAX}, false);
        build_close_slice(build, thread, 0, build->range.to_ns, false);
        const uint32_t root = thread + 1;
        g_array_append_val(dag->roots, root);
    }

    struct fragment *fragments = (struct fragment *)build->fragments.items + 1;
    qsort(fragments, build->fragments.last, sizeof *fragments, compare_fragments);
    for (uint32_t i = 0; i < build->fragments.last; i++)
        build_append_strands(dag, fragments[i].vertex, fragments[i].first, fragments[i].last);
    if (build->dependences)
        build_finish_dependences(build);

    uint32_t scanned = 0;
    for (uint32_t number = 1; build->unspawned > 0 && number <= dag->vertices.last; number++) {
        dag_release_pages(dag, &scanned);
        const struct vertex *vertex = dag_vertex(dag, number);
        if (vertex->kind != VERTEX_TASK || vertex->spawned)
            continue;
        build->unspawned--;
        if (vertex->seen)
            g_array_append_val(dag->roots, number);
        for (uint32_t strand = vertex->program.first; !vertex->seen && strand;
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
    struct samples *samples = samples_create(metadata, NULL, NULL, progress, error);
    if (samples == NULL)
        return false;
    struct build build = {
        .samples = samples,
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
        const uint32_t vertex = build_vertex(&build, VERTEX_THREAD, id, thread);
        dag_vertex(dag, vertex)->seen = true;
        dag_vertex(dag, vertex)->site = metadata->threads[thread].site;
        build_open_slice(&build, thread, vertex, 0);
    }
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const ember_process_info *process = metadata->processes[i].info;
        const double spawn_ns = spawn_cost_ns(metadata, i);
        for (uint32_t k = 0; k < process->thread_count; k++)
            build.threads[process->first_thread + k].spawn_ns = spawn_ns;
    }
    build_plan_links(&build);

    const struct observer observer = {
        .user = &build,
        .wants = CHANGE_BIT(SPAWN) | CHANGE_BIT(RUN) | CHANGE_BIT(DISCARD) | CHANGE_BIT(RENAME) |
                 CHANGE_BIT(JOIN) | CHANGE_BIT(POST) | CHANGE_BIT(AWAIT) | CHANGE_BIT(SYNC) |
                 CHANGE_BIT(REGION_BEGIN) | CHANGE_BIT(LOOP_CHUNK) | CHANGE_BIT(WAIT_END) |
                 DEPENDENCE_CHANGES | (build.suspends || dag->ids_recur ? CHANGE_BIT(DONE) : 0),
        .change = on_change,
        .slice = on_slice,
        .sums_slices = true,
        .closed = on_closed,
        .resume = on_resume,
        .watermark = dag->pruner != NULL ? on_watermark : NULL,
    };
    const struct model_options options = {
        .range = range,
        .order = dag->ids_recur ? WALK_BY_TIME : WALK_BY_CHUNK,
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
        free(build.threads[thread].slices.items);
    g_free(build.threads);
    samples_destroy(samples);
    free(build.links.items);
    free(build.last_posts.items);
    g_hash_table_unref(build.accesses);
    idmap_finish(&build.sync_nodes);
    store_finish(&build.fragments);
    histogram_finish(&build.local_starts);
    histogram_finish(&build.stolen_starts);
    return graph->model != NULL && dag->pool.error == NULL;
}
