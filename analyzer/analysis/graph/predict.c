#include "analysis/graph/predict.h"

#include <math.h>

#include "analysis/graph/replay.h"

enum {
    /* Once this many runs are ready, one that spawns gives way to them, as in a real runtime. */
    READY_LIMIT = 1 << 16,
    /* With this many ready, go_on() takes short cuts. They can change the order of steps at one
     * instant, so they are kept for graphs with too many strands for one such step to show. */
    CROWD = 4,
    LEAST_CROWDED_STRANDS = 4096,
    /* A loop is not cut finer than this, so that many short loops on many cores replay quickly. */
    LEAST_PART_NS = 1000,
    MOST_PARTS = 1024,
    /* Each step of a search is a replay, which a larger graph takes seconds for. */
    FINELY_SEARCHED_STRANDS = 1 << 20,
};

/* A smaller difference between two orders is within a prediction's own error. */
#define LEAST_ORDER_SHARE 0.05

enum task_order { ORDER_RECORDED, ORDER_LONGEST_FIRST, ORDER_SHORTEST_FIRST };

struct schedule {
    enum task_order order;
    int64_t brief_ns; /* in any order, a shorter strand goes first, as it may release longer ones */
    struct replay replay;
    const struct graph_costs *costs;
    uint32_t cores;
    bool is_unlimited; /* the cores stand for as many as could be used */
    int64_t now_ns;
    struct heap ready; /* of runs, in that order: one entry for each part of a strand */
    struct heap busy;  /* of cores, by when their work ends */
    struct vertex_run **on_core;
    uint32_t *idle, idle_count;
};

/* Into how many parts to cut a strand. A share of a loop whose chunks were not recorded is spread
 * over the cores, unless they are as many as the recorded team. */
static inline uint32_t parts_of(const struct schedule *schedule, const struct vertex_run *run)
{
    const struct dag *dag = schedule->replay.dag;
    const struct strand *strand = dag_strand(dag, run->strand);
    if (!strand->divisible ||
        dag_vertex(dag, dag_vertex(dag, run->vertex)->program.joiner)->sync.posts ==
            schedule->cores)
        return 1;
    const uint64_t most = MIN(schedule->cores, (uint32_t)MOST_PARTS);
    return (uint32_t)CLAMP((uint64_t)strand->work_ns / LEAST_PART_NS, 1, most);
}

static bool is_brief(const struct schedule *schedule, const struct vertex_run *run)
{
    return (int64_t)dag_strand(schedule->replay.dag, run->strand)->work_ns < schedule->brief_ns;
}

/* On unlimited cores a loop ends with its longest chunk. So a chunk that is only work, and will end
 * before one that has already started, can end at once. That keeps millions out of the heaps. */
static bool skip_chunk(struct schedule *schedule, struct vertex_run *run)
{
    const struct dag *dag = schedule->replay.dag;
    const struct strand *strand = dag_strand(dag, run->strand);
    if (dag_vertex(dag, run->vertex)->kind != VERTEX_CHUNK || run->parent == NULL ||
        strand->action != ACTION_NONE || strand->next != 0)
        return false;
    const int64_t end_ns = schedule->now_ns + (int64_t)strand->work_ns;
    if (end_ns > run->parent->chunks_end_ns) {
        run->parent->chunks_end_ns = end_ns;
        return false;
    }
    while (replay_act(&schedule->replay, run))
        ;
    return true;
}

static void make_ready(struct schedule *schedule, struct vertex_run *run)
{
    run->parts = parts_of(schedule, run);
    const int64_t work_ns = (int64_t)dag_strand(schedule->replay.dag, run->strand)->work_ns;
    int64_t key = dag_strand(schedule->replay.dag, run->strand)->time_ns;
    if (schedule->order != ORDER_RECORDED)
        key = is_brief(schedule, run)                  ? INT64_MIN + MAX(key, 0)
              : schedule->order == ORDER_LONGEST_FIRST ? -work_ns
                                                       : work_ns;
    for (uint32_t i = 0; i < run->parts; i++)
        heap_push(&schedule->ready, key, run);
}

static void occupy(struct schedule *schedule, uint32_t core, struct vertex_run *run, double cost_ns)
{
    const struct strand *strand = dag_strand(schedule->replay.dag, run->strand);
    const int64_t parts = strand->divisible ? parts_of(schedule, run) : 1;
    const int64_t work_ns =
        parts > 1 ? ((int64_t)strand->work_ns + parts - 1) / parts : (int64_t)strand->work_ns;
    if (strand->action == ACTION_SPAWN &&
        vertex_is_explicit_task(dag_vertex(schedule->replay.dag, strand->target)))
        cost_ns += schedule->costs->spawn_ns;
    schedule->on_core[core] = run;
    run->core = core;
    heap_push(&schedule->busy, schedule->now_ns + work_ns + (int64_t)(cost_ns + 0.5),
              &schedule->on_core[core]);
}

static void take_released(struct schedule *schedule)
{
    for (struct vertex_run *run; (run = replay_take(&schedule->replay)) != NULL;)
        if (!schedule->is_unlimited || !skip_chunk(schedule, run))
            make_ready(schedule, run);
}

static void dispatch(struct schedule *schedule)
{
    const struct dag *dag = schedule->replay.dag;
    take_released(schedule);
    while (schedule->idle_count > 0 && schedule->ready.count > 0) {
        /* What ends at this very instant may yet release a better choice. */
        if (schedule->order != ORDER_RECORDED && schedule->busy.count > 0 &&
            schedule->busy.items[0].key == schedule->now_ns)
            return;
        struct vertex_run *run = heap_pop(&schedule->ready).item;
        const uint32_t core = schedule->idle[--schedule->idle_count];
        const struct vertex *vertex = dag_vertex(dag, run->vertex);
        double cost_ns = 0;
        if (vertex_is_explicit_task(vertex) && vertex->seen)
            cost_ns = (run->strand == vertex->program.first ? schedule->costs->start_ns
                                                            : schedule->costs->join_ns) +
                      (run->core != core ? schedule->costs->steal_ns : 0);
        occupy(schedule, core, run, cost_ns);
    }
}

/* A run keeps its core from strand to strand until it waits or ends. In another order than the
 * recorded one, a brief strand does not reserve the core for a long one. */
static bool keeps_core(const struct schedule *schedule, const struct vertex_run *run,
                       bool was_brief)
{
    return schedule->ready.count < READY_LIMIT && parts_of(schedule, run) == 1 &&
           (schedule->order == ORDER_RECORDED || !was_brief || is_brief(schedule, run));
}

static bool opens_chunk(const struct dag *dag, const struct vertex_run *run)
{
    const struct strand *strand = dag_strand(dag, run->strand);
    return strand->work_ns == 0 && strand->action == ACTION_SPAWN &&
           dag_vertex(dag, strand->target)->kind == VERTEX_CHUNK;
}

/* Does the action of a run whose work is done. Returns true if the run stays on its core.
 *
 * While a crowd of runs is ready, two steps that take no time are done at once: a run's end, and
 * the opening of a loop's chunks. Only a few chunks are opened, and the loop then queues behind
 * them. Each is still taken when it would be if all were ready, and the heap stays small. */
static bool go_on(struct schedule *schedule, struct vertex_run *run)
{
    const struct dag *dag = schedule->replay.dag;
    const bool was_brief = is_brief(schedule, run);
    bool gives_way = false;
    while (!gives_way) {
        if (!replay_act(&schedule->replay, run))
            return false;
        if (schedule->ready.count < CROWD || dag->strands.last < LEAST_CROWDED_STRANDS ||
            (run->strand != 0 && !opens_chunk(dag, run)))
            break;
        take_released(schedule);
        gives_way = run->strand != 0 && schedule->ready.count >= (size_t)3 * CROWD;
    }
    if (!gives_way && keeps_core(schedule, run, was_brief))
        return true;
    make_ready(schedule, run);
    return false;
}

static void complete_next(struct schedule *schedule)
{
    const struct heap_entry entry = heap_pop(&schedule->busy);
    struct vertex_run **place = entry.item, *run = *place;
    const uint32_t core = (uint32_t)(place - schedule->on_core);
    schedule->now_ns = entry.key;
    if (--run->parts == 0 && go_on(schedule, run)) {
        run->parts = 1;
        occupy(schedule, core, run, 0);
    } else {
        schedule->idle[schedule->idle_count++] = core;
    }
}

int64_t predict_stopped_ns(const struct graph *graph)
{
    const struct trace_metadata *metadata = graph->model->metadata;
    int64_t longest_ns = 0;
    for (uint32_t p = 0; p < metadata->process_count; p++) {
        const GArray *stops = metadata->processes[p].world_stops;
        int64_t stopped_ns = 0;
        for (uint32_t i = 0; i < stops->len; i++) {
            const struct interval stop = g_array_index(stops, struct interval, i);
            stopped_ns += range_overlap_ns(&graph->model->range, stop.from_ns, stop.to_ns);
        }
        longest_ns = MAX(longest_ns, stopped_ns);
    }
    return longest_ns;
}

static int64_t replay_in_order(const struct graph *graph, uint32_t cores, enum task_order order,
                               const struct progress *progress, GError **error)
{
    g_assert(graph->exists && graph->dag->pruner == NULL && cores > 0);
    struct schedule schedule = {
        .order = order,
        .brief_ns = graph->span_ns / 100,
        .costs = &graph->costs,
        .cores = cores,
        .is_unlimited = cores == PREDICT_MAX_CORES,
        .on_core = g_new(struct vertex_run *, cores),
        .idle = g_new(uint32_t, cores),
    };
    while (schedule.idle_count < cores) {
        schedule.idle[schedule.idle_count] = cores - 1 - schedule.idle_count;
        schedule.idle_count++;
    }
    replay_init(&schedule.replay, graph->dag, false);

    const double total = (double)graph->dag->strands.last + graph->dag->vertices.last;
    uint32_t scanned = 0;
    bool going = true;
    while (going) {
        dispatch(&schedule);
        if (schedule.busy.count > 0)
            complete_next(&schedule);
        else if (!replay_unblock(&schedule.replay))
            break;
        if (dag_release_pages(graph->dag, &scanned))
            going = progress_report(progress, "Replaying", MIN(scanned / total, 0.99), error);
    }
    replay_finish(&schedule.replay);
    free(schedule.ready.items);
    free(schedule.busy.items);
    g_free(schedule.on_core);
    g_free(schedule.idle);
    return going && progress_report(progress, "Replaying", 1, error)
               ? schedule.now_ns + predict_stopped_ns(graph)
               : -1;
}

int64_t predict_elapsed_ns(const struct graph *graph, uint32_t cores,
                           const struct progress *progress, GError **error)
{
    return replay_in_order(graph, cores, ORDER_RECORDED, progress, error);
}

bool predict_order_range(const struct graph *graph, uint32_t cores, int64_t recorded_ns,
                         struct interval *range, const struct progress *progress, GError **error)
{
    *range = (struct interval){recorded_ns, recorded_ns};
    /* By Graham's bound, no two greedy schedules differ by more than the lesser of these. */
    const double least_ns = LEAST_ORDER_SHARE * (double)recorded_ns;
    if (cores == 1 || (double)MIN(graph->span_ns, graph->work_ns / cores) < least_ns)
        return true;
    struct interval found = *range;
    for (enum task_order order = ORDER_LONGEST_FIRST; order <= ORDER_SHORTEST_FIRST; order++) {
        const int64_t elapsed_ns = replay_in_order(graph, cores, order, progress, error);
        if (elapsed_ns < 0)
            return false;
        found = (struct interval){MIN(found.from_ns, elapsed_ns), MAX(found.to_ns, elapsed_ns)};
    }
    if ((double)(found.to_ns - found.from_ns) >= least_ns)
        *range = found;
    return true;
}

/* On so many cores a greedy schedule is within 0.5% of its best, by Graham's bound. The span of a
 * loop that was not shown shrinks with the cores, so that has no such bound. */
static uint32_t plenty_of_cores(const struct graph *graph)
{
    if (graph->unshown_loop_ns > graph->span_ns / 200 || graph->span_ns == 0)
        return PREDICT_MAX_CORES;
    const double cost_ns = graph->costs.start_ns + graph->costs.steal_ns + graph->costs.join_ns;
    const double work_ns = (double)graph->work_ns + cost_ns * (double)graph->tasks;
    return (uint32_t)MIN(200 * work_ns / (double)graph->span_ns, PREDICT_MAX_CORES);
}

uint32_t predict_enough_cores(const struct graph *graph, const struct progress *progress,
                              GError **error)
{
    uint32_t enough = plenty_of_cores(graph);
    const struct graph_costs *costs = &graph->costs;
    const bool free = costs->start_ns + costs->steal_ns + costs->join_ns == 0;
    const int64_t best_ns = free && enough < PREDICT_MAX_CORES
                                ? graph->span_ns + predict_stopped_ns(graph)
                                : predict_elapsed_ns(graph, enough, progress, error);
    if (best_ns < 0 || graph->work_ns == 0)
        return best_ns >= 0;
    const double goal_ns = (double)best_ns * 1.02;

    /* Fewer cores than this cannot do the work in time. */
    const double least = (double)graph->work_ns / (goal_ns - (double)predict_stopped_ns(graph));
    uint32_t too_few = (uint32_t)CLAMP(ceil(least), 1, enough) - 1;
    const uint32_t fineness = graph->dag->strands.last < FINELY_SEARCHED_STRANDS ? 32 : 1;
    while (enough - too_few > 1 + too_few / fineness) {
        const uint32_t cores = MIN(too_few * 2 + 1, too_few + (enough - too_few) / 2);
        const int64_t elapsed_ns = predict_elapsed_ns(graph, cores, progress, error);
        if (elapsed_ns < 0)
            return 0;
        *((double)elapsed_ns <= goal_ns ? &enough : &too_few) = cores;
    }
    return enough;
}

double predict_amdahl_ns(const struct graph *graph, uint32_t cores)
{
    const int64_t serial_ns = graph->span_ns - graph->unshown_span_ns;
    return (double)serial_ns + (double)(graph->work_ns - serial_ns) / cores;
}

double predict_task_cost_ns(const struct graph *graph)
{
    return graph->costs.spawn_ns + graph->costs.start_ns + graph->costs.join_ns;
}

int32_t predict_cutoff_depth(const struct graph *graph)
{
    const double cost_ns = predict_task_cost_ns(graph);
    double own_ns = 0;
    int32_t cutoff = -1;
    for (uint32_t i = graph->depths->len; i-- > 1;) {
        const struct graph_depth *depth = &g_array_index(graph->depths, struct graph_depth, i);
        own_ns += (double)depth->work_ns;
        if (own_ns < cost_ns * (double)depth->tasks)
            cutoff = (int32_t)i;
    }
    return cutoff;
}
