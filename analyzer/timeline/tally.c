#include "timeline/tally.h"

#include "timeline/overview.h"

enum { ROOM_POINTS = 1 << 20, SMALL_CAPACITY = 256, EMPTY_BUCKET = -1 };

void tally_init(struct tally *tally, struct tally_room *room, bool is_level, uint32_t capacity)
{
    *tally = (struct tally){.room = room,
                            .points = g_array_new(FALSE, FALSE, sizeof(struct point)),
                            .capacity = capacity,
                            .is_level = is_level};
}

void tally_finish(struct tally *tally)
{
    g_array_unref(tally->points);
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

static void go_to_buckets(struct tally *tally)
{
    g_autoptr(GArray) kept = tally->points;

    tally->in_buckets = true;
    tally->shift = bucket_shift(tally->room->end_ns - tally->room->begin_ns, kept->len);
    tally->points = g_array_sized_new(FALSE, TRUE, sizeof(struct point), kept->len);
    g_array_set_size(tally->points, kept->len);
    for (guint i = 0; i < kept->len; i++)
        g_array_index(tally->points, struct point, i).time_ns = EMPTY_BUCKET;
    for (guint i = 0; i < kept->len; i++)
        tally_add(tally, &g_array_index(kept, struct point, i));
}

void tally_add(struct tally *tally, const struct point *point)
{
    if (tally->in_buckets) {
        merge(tally_bucket(tally, point->time_ns), point, tally->is_level);
        return;
    }
    g_array_append_vals(tally->points, point, 1);
    if (tally->points->len >=
        (++tally->room->points > ROOM_POINTS ? SMALL_CAPACITY : tally->capacity))
        go_to_buckets(tally);
}

void tally_level(struct tally *tally, int64_t time_ns, int64_t level)
{
    tally_add(tally, &(struct point){time_ns, {level, level, level}});
}

static int by_time(const void *a, const void *b)
{
    const struct point *left = a, *right = b;
    return (left->time_ns > right->time_ns) - (left->time_ns < right->time_ns);
}

int64_t tally_list(const struct tally *tally, GArray *points)
{
    struct point sum = {0};

    if (!tally->in_buckets)
        g_array_sort(tally->points, by_time); /* stable, so the last of a tie stays the last */
    for (guint i = 0; i < tally->points->len; i++) {
        const struct point *point = &g_array_index(tally->points, struct point, i);
        if (point->time_ns == EMPTY_BUCKET)
            continue;
        if (!tally->is_level)
            merge(&sum, point, false);
        g_array_append_vals(points, tally->is_level ? point : &sum, 1);
    }
    return (INT64_C(1) << tally->shift) - 1;
}

uint32_t plot_seek(const struct plot *plot, int64_t time_ns)
{
    uint32_t low = 0, high = plot->count;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (plot->points[middle].time_ns < time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void count_before(const struct plot *plot, int64_t time_ns, double counts[POINT_VALUES])
{
    static const struct point none = {.time_ns = -1};
    const uint32_t index = plot_seek(plot, time_ns);
    const struct point *before = index > 0 ? &plot->points[index - 1] : &none;
    const struct point *next = index < plot->count ? &plot->points[index] : before;
    const int64_t start_ns = MAX(before->time_ns, next->time_ns - plot->grain_ns);
    const double part = time_ns > start_ns && next->time_ns > start_ns
                            ? (double)(time_ns - start_ns) / (double)(next->time_ns - start_ns)
                            : 0;

    for (uint32_t i = 0; i < POINT_VALUES; i++)
        counts[i] =
            (double)before->value[i] + part * ((double)next->value[i] - (double)before->value[i]);
}

void plot_count(const struct plot *plot, int64_t from_ns, int64_t to_ns,
                double counts[POINT_VALUES])
{
    double before[POINT_VALUES], after[POINT_VALUES];

    count_before(plot, from_ns, before);
    count_before(plot, to_ns, after);
    for (uint32_t i = 0; i < POINT_VALUES; i++)
        counts[i] += after[i] - before[i];
}

bool plot_level(const struct plot *plot, int64_t from_ns, int64_t to_ns, int64_t level[3])
{
    struct point all = {.time_ns = EMPTY_BUCKET};
    uint32_t index = plot_seek(plot, from_ns);

    if (index > 0 && (index == plot->count || plot->points[index].time_ns > from_ns)) {
        const int64_t held = plot->points[index - 1].value[LEVEL_LAST];
        all = (struct point){0, {held, held, held}};
    }
    for (; index < plot->count && plot->points[index].time_ns < to_ns; index++)
        merge(&all, &plot->points[index], true);

    /* What the next point merged may have happened here. */
    if (index < plot->count && plot->points[index].time_ns - plot->grain_ns < to_ns)
        merge(&all, &plot->points[index], true);
    memcpy(level, all.value, 3 * sizeof *level);
    return all.time_ns != EMPTY_BUCKET;
}
