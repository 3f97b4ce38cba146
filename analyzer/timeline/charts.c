/* Gathers the charts of an index: sparks, the heap, counters, ticks and the density of bars. */
#include "base/task_map.h"
#include "timeline/parts.h"

/* How many points a chart keeps. Ticks have fewer, as a close view takes them from the chunks. */
enum {
    SPARK_POINTS = 1 << 16,
    CHART_POINTS = 1 << 15,
    TICK_POINTS = 1 << 13,
    DENSITY_POINTS = 1 << 12
};

struct chart {

    struct index_chart listed;
    struct time_series values;
    struct point totals; /* a thread's last spark_totals */
};

struct charts {
    struct time_series steps; /* of all threads' sparks without ids, once there is one */
    bool has_steps;
    const ember_trace *trace;
    struct point_budget budget;
    GPtrArray *all;
    struct task_map by_key; /* of struct chart, by owner, then by site and kind */
    struct chart *sparks;   /* those with ids */
    struct chart **stepped; /* by thread: those without, so that a step needs no look-up */
    uint64_t step_types;
    uint32_t limited_count;
    bool cut;
};

struct charts *charts_create(const ember_trace *trace)
{
    const ember_trace_info *info = ember_trace_describe(trace);
    struct charts *charts = g_new0(struct charts, 1);

    charts->trace = trace;
    charts->step_types = change_event_types(SPARK_STEP_CHANGES);
    charts->budget = (struct point_budget){info->begin_ns, info->end_ns, 0};
    charts->stepped = g_new0(struct chart *, info->thread_count);
    charts->all = g_ptr_array_new();
    task_map_init(&charts->by_key, sizeof(struct chart));
    return charts;
}

void charts_destroy(struct charts *charts)
{
    TASK_MAP_FOR_EACH (struct chart, chart, &charts->by_key)
        time_series_finish(&chart->values);
    if (charts->has_steps)
        time_series_finish(&charts->steps);
    task_map_finish(&charts->by_key);
    g_ptr_array_unref(charts->all);
    g_free(charts->stepped);
    g_free(charts);
}

/* Finds or makes a chart. NULL past the limit. */
static struct chart *chart_for(struct charts *charts, enum chart_kind kind, uint32_t owner,
                               uint32_t site)
{
    const uint64_t key = (uint64_t)site << 8 | kind;
    struct chart *chart = task_map_find(&charts->by_key, owner, key);
    if (chart != NULL)
        return chart;

    if (kind != CHART_TICKS && kind != CHART_DENSITY && owner != INDEX_NONE) {
        charts->cut |= charts->limited_count == INDEX_MAX_CHARTS;
        if (charts->cut)
            return NULL;
        charts->limited_count++;
    }
    chart = task_map_get(&charts->by_key, owner, key);
    chart->listed = (struct index_chart){.kind = (uint8_t)kind, .owner = owner, .site = site};
    time_series_init(&chart->values, &charts->budget, kind != CHART_SPARKS && kind < CHART_TICKS,
                     kind == CHART_DENSITY ? DENSITY_POINTS
                     : kind == CHART_TICKS ? TICK_POINTS
                     : owner == INDEX_NONE ? SPARK_POINTS
                                           : CHART_POINTS);
    g_ptr_array_add(charts->all, chart);

    return chart;
}

struct time_series *charts_density(struct charts *charts, uint32_t thread)
{
    return &chart_for(charts, CHART_DENSITY, thread, 0)->values;
}

static void add_level(struct charts *charts, enum chart_kind kind, uint32_t owner, uint32_t site,
                      int64_t time_ns, int64_t level)
{
    struct chart *chart = chart_for(charts, kind, owner, site);
    if (chart != NULL)
        time_series_level(&chart->values, time_ns, level);
}

static void add_spark_totals(struct charts *charts, const struct thread_state *thread)
{
    const struct spark_totals *totals = &thread->totals.sparks;
    add_level(charts, CHART_POOL, thread->index, 0, thread->now_ns, (int64_t)totals->pool_size);
    if ((ember_trace_process(charts->trace, thread->process)->types & charts->step_types) != 0)
        return; /* the steps give the same counts, with exact times */

    struct chart *chart = chart_for(charts, CHART_SPARKS, thread->index, 0);
    if (chart == NULL)
        return;
    struct point gain = {.time_ns = thread->now_ns};
    for (uint32_t i = 0; i < POINT_VALUES; i++) {
        const int64_t total = MAX((int64_t)totals->count[i], chart->totals.value[i]);
        gain.value[i] = total - chart->totals.value[i];
        chart->totals.value[i] = total;
    }
    chart->listed.grain_ns = INT64_MAX; /* at any time since the totals before */
    time_series_add(&chart->values, &gain);
}

void charts_steps(struct charts *charts, const struct thread_state *thread,
                  const ember_event *first, const ember_event *end)
{
    struct chart **chart = &charts->stepped[thread->index];

    if (*chart == NULL)
        *chart = chart_for(charts, CHART_SPARKS, thread->index, 0);
    if (*chart == NULL)
        return;
    struct time_series *values = &(*chart)->values;
    if (!charts->has_steps)
        time_series_init(&charts->steps, &charts->budget, false, SPARK_POINTS);
    charts->has_steps = true;
    for (const ember_event *event = first; event < end; event++) {
        const uint32_t counter = spark_step_counter(event);
        if (counter < SPARK_COUNTERS) {
            time_series_count(values, event->time_ns, counter);
            time_series_count(&charts->steps, event->time_ns, counter);
        }
    }
}

void charts_change(struct charts *charts, struct names *names, const struct thread_state *thread,
                   const struct change *change)
{
    switch (change->kind) {
    case CHANGE_COUNTER:
    case CHANGE_HEAP_SIZE:
    case CHANGE_HEAP_LIVE:
        add_level(charts,
                  change->kind == CHANGE_COUNTER     ? CHART_COUNTER
                  : change->kind == CHANGE_HEAP_SIZE ? CHART_HEAP_SIZE
                                                     : CHART_HEAP_LIVE,
                  thread->process, names_site(names, change->level.site), thread->now_ns,
                  change->level.value);
        break;
    case CHANGE_SPARK_TOTALS:
        add_spark_totals(charts, thread);
        break;
    case CHANGE_SPARK_START:
    case CHANGE_SPARK_STEP: {
        ember_event step = *change->event;
        step.time_ns = thread->now_ns;
        charts_steps(charts, thread, &step, &step + 1);
        break;
    }
    default:
        if (tick_of(change) != TICK_COUNT)
            time_series_count(&chart_for(charts, CHART_TICKS, thread->index, 0)->values,
                              thread->now_ns, tick_of(change));
    }
}

void charts_task(struct charts *charts, const struct task *task)
{
    if (!task->spark || !task->spawned)
        return;
    if (charts->sparks == NULL)
        charts->sparks = chart_for(charts, CHART_SPARKS, INDEX_NONE, 0);

    struct time_series *values = &charts->sparks->values;
    if (task->fate != FATE_DUD && task->fate != FATE_OVERFLOWED)
        time_series_count(values, task->spawn_ns, SPARKS_POOLED);
    if (task->fate != FATE_REMAINING)
        time_series_count(values, MAX(task->fate_ns, task->spawn_ns), task->fate);
}

/* The pool is what went in, less what came out. A trace that was cut may lack the former. */
static void list_pool(struct index *index, const GArray *counts, const struct index_chart *sparks)
{
    GArray *points = index->part[PART_POINTS];
    struct index_chart pool = {.grain_ns = sparks->grain_ns,
                               .first = points->len,
                               .owner = INDEX_NONE,
                               .kind = CHART_POOL};

    for (uint32_t i = 0; i < sparks->count; i++) {
        const struct point *sum = &g_array_index(counts, struct point, sparks->first + i);
        if (i + 1 < sparks->count && sum[1].time_ns == sum->time_ns)
            continue;
        const int64_t level = MAX(sum->value[SPARKS_POOLED] - sum->value[FATE_CONVERTED] -
                                      sum->value[FATE_FIZZLED] - sum->value[FATE_GCD],
                                  0);
        const struct point point = {sum->time_ns, {level, level, level}};
        g_array_append_val(points, point);
    }
    pool.count = points->len - pool.first;
    g_array_append_val(index->part[PART_CHARTS], pool);
}

/* A thread's totals give its pool only at collections. Steps give the sum of all pools at any time,
 * but not each one, as a spark that fizzles is not said to be whose. */
static void list_pool_of_steps(const struct charts *charts, struct index *index)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(struct point));
    struct index_chart steps = {.grain_ns = time_series_list(&charts->steps, counts)};
    steps.count = counts->len;
    list_pool(index, counts, &steps);
}

void charts_list(const struct charts *charts, struct index *index)
{
    GArray *points = index->part[PART_POINTS];

    index->facts.cut |= charts->cut ? INDEX_CUT_CHARTS : 0;
    for (guint i = 0; i < charts->all->len; i++) {
        const struct chart *chart = charts->all->pdata[i];
        struct index_chart listed = chart->listed;

        listed.first = points->len;
        const int64_t grain_ns = time_series_list(&chart->values, points);
        listed.grain_ns = MAX(listed.grain_ns, grain_ns);
        listed.count = points->len - listed.first;
        if (listed.kind == CHART_TICKS)
            index_at(index, PART_SERIES, struct series, listed.owner)->ticks =
                index->part[PART_CHARTS]->len;
        if (listed.kind == CHART_DENSITY)
            index_at(index, PART_SERIES, struct series, listed.owner)->density =
                index->part[PART_CHARTS]->len;
        g_array_append_val(index->part[PART_CHARTS], listed);
        if (chart == charts->sparks)
            list_pool(index, points, &listed);
    }
    if (charts->has_steps)
        list_pool_of_steps(charts, index);
}
