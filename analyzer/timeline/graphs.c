#include "base/task_map.h"
#include "timeline/parts.h"

/* How many points a graph keeps. Ticks have fewer, as a close view takes them from the chunks. */
enum { SPARK_POINTS = 1 << 16, GRAPH_POINTS = 1 << 15, TICK_POINTS = 1 << 13 };

struct graph {

    struct index_graph listed;
    struct tally tally;
    struct point totals; /* a thread's last spark_totals */
};

struct graphs {
    const ember_trace *trace;
    struct tally_room room;
    GPtrArray *all;
    struct task_map by_key; /* of struct graph, by owner, then by site and kind */
    struct graph *sparks;   /* those with ids */
    struct graph **stepped; /* by thread: those without, so that a step needs no look-up */
    uint64_t step_types;
    uint32_t limited_count;
    bool cut;
};

struct graphs *graphs_create(const ember_trace *trace)
{
    const ember_trace_info *info = ember_trace_describe(trace);
    struct graphs *graphs = g_new0(struct graphs, 1);

    graphs->trace = trace;
    graphs->step_types = change_event_types(SPARK_STEP_CHANGES);
    graphs->room = (struct tally_room){info->begin_ns, info->end_ns, 0};
    graphs->stepped = g_new0(struct graph *, info->thread_count);
    graphs->all = g_ptr_array_new();
    task_map_init(&graphs->by_key, sizeof(struct graph));
    return graphs;
}

void graphs_destroy(struct graphs *graphs)
{
    TASK_MAP_FOR_EACH (struct graph, graph, &graphs->by_key)
        tally_finish(&graph->tally);
    task_map_finish(&graphs->by_key);
    g_ptr_array_unref(graphs->all);
    g_free(graphs->stepped);
    g_free(graphs);
}

/* Finds or makes a graph. NULL past the limit. */
static struct graph *graph_for(struct graphs *graphs, enum graph_kind kind, uint32_t owner,
                               uint32_t site)
{
    const uint64_t key = (uint64_t)site << 8 | kind;
    struct graph *graph = task_map_find(&graphs->by_key, owner, key);
    if (graph != NULL)
        return graph;

    if (kind != GRAPH_TICKS && owner != INDEX_NONE) {
        graphs->cut |= graphs->limited_count == INDEX_MAX_GRAPHS;
        if (graphs->cut)
            return NULL;
        graphs->limited_count++;
    }
    graph = task_map_get(&graphs->by_key, owner, key);
    graph->listed = (struct index_graph){.kind = (uint8_t)kind, .owner = owner, .site = site};
    tally_init(&graph->tally, &graphs->room, kind != GRAPH_SPARKS && kind != GRAPH_TICKS,
               kind == GRAPH_TICKS   ? TICK_POINTS
               : owner == INDEX_NONE ? SPARK_POINTS
                                     : GRAPH_POINTS);
    g_ptr_array_add(graphs->all, graph);

    return graph;
}

static void add_level(struct graphs *graphs, enum graph_kind kind, uint32_t owner, uint32_t site,
                      int64_t time_ns, int64_t level)
{
    struct graph *graph = graph_for(graphs, kind, owner, site);
    if (graph != NULL)
        tally_level(&graph->tally, time_ns, level);
}

static void add_spark_totals(struct graphs *graphs, const struct thread_state *thread)
{
    const struct spark_totals *totals = &thread->totals.sparks;
    add_level(graphs, GRAPH_POOL, thread->index, 0, thread->now_ns, (int64_t)totals->pool_size);
    if ((ember_trace_process(graphs->trace, thread->process)->types & graphs->step_types) != 0)
        return; /* the steps say the same, and say when */

    struct graph *graph = graph_for(graphs, GRAPH_SPARKS, thread->index, 0);
    if (graph == NULL)
        return;
    struct point gain = {.time_ns = thread->now_ns};
    for (uint32_t i = 0; i < POINT_VALUES; i++) {
        const int64_t total = MAX((int64_t)totals->count[i], graph->totals.value[i]);
        gain.value[i] = total - graph->totals.value[i];
        graph->totals.value[i] = total;
    }
    graph->listed.grain_ns = INT64_MAX; /* at any time since the totals before */
    tally_add(&graph->tally, &gain);
}

void graphs_steps(struct graphs *graphs, const struct thread_state *thread,
                  const ember_event *first, const ember_event *end)
{
    struct graph **graph = &graphs->stepped[thread->index];

    if (*graph == NULL)
        *graph = graph_for(graphs, GRAPH_SPARKS, thread->index, 0);
    if (*graph == NULL)
        return;
    struct tally *tally = &(*graph)->tally;
    for (const ember_event *event = first; event < end; event++)
        if (spark_step_counter(event) < SPARK_COUNTERS)
            tally_count(tally, event->time_ns, spark_step_counter(event));
}

void graphs_event(struct graphs *graphs, struct names *names, const struct thread_state *thread,
                  const struct change *change)
{
    switch (change->kind) {
    case CHANGE_COUNTER:
    case CHANGE_HEAP_SIZE:
    case CHANGE_HEAP_LIVE:
        add_level(graphs,
                  change->kind == CHANGE_COUNTER     ? GRAPH_COUNTER
                  : change->kind == CHANGE_HEAP_SIZE ? GRAPH_HEAP_SIZE
                                                     : GRAPH_HEAP_LIVE,
                  thread->process, names_site(names, change->level.site), thread->now_ns,
                  change->level.value);
        break;
    case CHANGE_SPARK_TOTALS:
        add_spark_totals(graphs, thread);
        break;
    case CHANGE_SPARK_START:
    case CHANGE_SPARK_STEP: {
        ember_event step = *change->event;
        step.time_ns = thread->now_ns;
        graphs_steps(graphs, thread, &step, &step + 1);
        break;
    }
    default:
        if (tick_of(change) != TICK_COUNT)
            tally_count(&graph_for(graphs, GRAPH_TICKS, thread->index, 0)->tally, thread->now_ns,
                        tick_of(change));
    }
}

void graphs_task(struct graphs *graphs, const struct task *task)
{
    if (!task->spark || !task->spawned)
        return;
    if (graphs->sparks == NULL)
        graphs->sparks = graph_for(graphs, GRAPH_SPARKS, INDEX_NONE, 0);

    struct tally *tally = &graphs->sparks->tally;
    if (task->fate != FATE_DUD && task->fate != FATE_OVERFLOWED)
        tally_count(tally, task->spawn_ns, SPARKS_POOLED);
    if (task->fate != FATE_REMAINING)
        tally_count(tally, MAX(task->fate_ns, task->spawn_ns), task->fate);
}

/* The pool of sparks with ids is what went in, less what came out. */
static void list_pool(struct index *index, const struct index_graph *sparks)
{
    GArray *points = index->part[PART_POINTS];
    struct index_graph pool = {.grain_ns = sparks->grain_ns,
                               .first = points->len,
                               .owner = INDEX_NONE,
                               .kind = GRAPH_POOL};

    for (uint32_t i = 0; i < sparks->count; i++) {
        const struct point *sum = &g_array_index(points, struct point, sparks->first + i);
        if (i + 1 < sparks->count && sum[1].time_ns == sum->time_ns)
            continue;
        const int64_t level = sum->value[SPARKS_POOLED] - sum->value[FATE_CONVERTED] -
                              sum->value[FATE_FIZZLED] - sum->value[FATE_GCD];
        const struct point point = {sum->time_ns, {level, level, level}};
        g_array_append_val(points, point);
    }
    pool.count = points->len - pool.first;
    g_array_append_val(index->part[PART_GRAPHS], pool);
}

void graphs_list(const struct graphs *graphs, struct index *index)
{
    GArray *points = index->part[PART_POINTS];

    index->facts.cut |= graphs->cut ? INDEX_CUT_GRAPHS : 0;
    for (guint i = 0; i < graphs->all->len; i++) {
        const struct graph *graph = graphs->all->pdata[i];
        struct index_graph listed = graph->listed;

        listed.first = points->len;
        const int64_t grain_ns = tally_list(&graph->tally, points);
        listed.grain_ns = MAX(listed.grain_ns, grain_ns);
        listed.count = points->len - listed.first;
        if (listed.kind == GRAPH_TICKS)
            index_at(index, PART_SERIES, struct series, listed.owner)->ticks =
                index->part[PART_GRAPHS]->len;
        g_array_append_val(index->part[PART_GRAPHS], listed);
        if (graph == graphs->sparks)
            list_pool(index, &listed);
    }
}
