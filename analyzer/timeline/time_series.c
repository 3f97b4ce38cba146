#include "timeline/time_series.h"

#include "base/array.h"
#include "timeline/overview.h"

enum { BUDGET_POINTS = 1 << 20, SMALL_CAPACITY = 256, EMPTY_BUCKET = -1 };

void time_series_init(struct time_series *values, struct point_budget *budget, bool is_level,
                      uint32_t capacity)
{
    *values = (struct time_series){.budget = budget,
                                   .points = g_array_new(FALSE, FALSE, sizeof(struct point)),
                                   .capacity = capacity,
                                   .is_level = is_level};
}

void time_series_finish(struct time_series *values)
{
    g_array_unref(values->points);
}

static void merge(struct point *into, const struct point *point, bool is_level)
{
    if (into->time_ns == EMPTY_BUCKET) {
        *into = *point;
    } else if (is_level) {
        into->value[LEVEL_LEAST] = MIN(into->value[LEVEL_LEAST], point->value[LEVEL_LEAST]);
        into->value[LEVEL_MOST] = MAX(into->value[LEVEL_MOST], point->value[LEVEL_MOST]);
        if (point->time_ns >= into->time_ns)
            into->value[LEVEL_LAST] = point->value[LEVEL_LAST];
    } else {
        for (uint32_t i = 0; i < POINT_VALUES; i++)
            into->value[i] = (int64_t)((uint64_t)into->value[i] + (uint64_t)point->value[i]);
    }
    into->time_ns = MAX(into->time_ns, point->time_ns);
}

static void go_to_buckets(struct time_series *values)
{
    g_autoptr(GArray) kept = values->points;

    values->in_buckets = true;
    values->shift = bucket_shift(values->budget->end_ns - values->budget->begin_ns, kept->len);
    values->points = g_array_sized_new(FALSE, TRUE, sizeof(struct point), kept->len);
    g_array_set_size(values->points, kept->len);
    for (guint i = 0; i < kept->len; i++)
        g_array_index(values->points, struct point, i).time_ns = EMPTY_BUCKET;
    for (guint i = 0; i < kept->len; i++)
        time_series_add(values, &g_array_index(kept, struct point, i));
}

void time_series_add(struct time_series *values, const struct point *point)
{
    if (values->in_buckets) {
        merge(time_series_bucket(values, point->time_ns), point, values->is_level);
        return;
    }
    g_array_append_vals(values->points, point, 1);
    if (values->points->len >=
        (++values->budget->points > BUDGET_POINTS ? SMALL_CAPACITY : values->capacity))
        go_to_buckets(values);
}

void time_series_level(struct time_series *values, int64_t time_ns, int64_t level)
{
    time_series_add(values, &(struct point){time_ns, {level, level, level}});
}

int64_t time_series_list(const struct time_series *values, GArray *points)
{
    struct point sum = {0};

    if (!values->in_buckets)
        g_array_sort(values->points,
                     by_leading_int64); /* stable, so the last of a tie stays the last */
    for (guint i = 0; i < values->points->len; i++) {
        const struct point *point = &g_array_index(values->points, struct point, i);
        if (point->time_ns == EMPTY_BUCKET)
            continue;
        if (!values->is_level)
            merge(&sum, point, false);
        g_array_append_vals(points, values->is_level ? point : &sum, 1);
    }
    return (INT64_C(1) << values->shift) - 1;
}

uint32_t points_seek(const struct point_list *list, int64_t time_ns)
{
    uint32_t low = 0;
    BINARY_SEARCH(low, list->count, list->points[low].time_ns < time_ns);
    return low;
}

static void count_before(const struct point_list *list, int64_t time_ns,
                         double counts[POINT_VALUES])
{
    static const struct point none = {.time_ns = -1};
    const uint32_t index = points_seek(list, time_ns);
    const struct point *before = index > 0 ? &list->points[index - 1] : &none;
    const struct point *next = index < list->count ? &list->points[index] : before;
    const int64_t start_ns = MAX(before->time_ns, next->time_ns - list->grain_ns);
    const double part = time_ns > start_ns && next->time_ns > start_ns
                            ? (double)(time_ns - start_ns) / (double)(next->time_ns - start_ns)
                            : 0;

    for (uint32_t i = 0; i < POINT_VALUES; i++)
        counts[i] =
            (double)before->value[i] + part * ((double)next->value[i] - (double)before->value[i]);
}

void points_count(const struct point_list *list, int64_t from_ns, int64_t to_ns,
                  double counts[POINT_VALUES])
{
    double before[POINT_VALUES], after[POINT_VALUES];

    count_before(list, from_ns, before);
    count_before(list, to_ns, after);
    for (uint32_t i = 0; i < POINT_VALUES; i++)
        counts[i] += after[i] - before[i];
}

bool points_level(const struct point_list *list, int64_t from_ns, int64_t to_ns, int64_t level[3])
{
    struct point all = {.time_ns = EMPTY_BUCKET};
    uint32_t index = points_seek(list, from_ns);

    if (index > 0 && (index == list->count || list->points[index].time_ns > from_ns)) {
        const int64_t held = list->points[index - 1].value[LEVEL_LAST];
        all = (struct point){0, {held, held, held}};
    }
    for (; index < list->count && list->points[index].time_ns < to_ns; index++)
        merge(&all, &list->points[index], true);

    /* The next point may hold levels from within its grain, which reaches back into this interval.
     */
    if (index < list->count && list->points[index].time_ns - list->grain_ns < to_ns)
        merge(&all, &list->points[index], true);
    memcpy(level, all.value, 3 * sizeof *level);
    return all.time_ns != EMPTY_BUCKET;
}
