/* Counts or levels over time, from points that come in any order, in bounded memory. Each point is
 * kept until there are `capacity` of them. From then on they are merged into that many buckets. */
#ifndef ANALYZER_TIMELINE_TIME_SERIES_H
#define ANALYZER_TIMELINE_TIME_SERIES_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { POINT_VALUES = 6 };
enum { LEVEL_LEAST, LEVEL_MOST, LEVEL_LAST }; /* indexes in the point of a level */

struct point {
    int64_t time_ns; /* of the latest that was merged into it */
    int64_t value[POINT_VALUES];
};

/* What the time series of one trace share. */
struct point_budget {
    int64_t begin_ns, end_ns;
    uint64_t points; /* kept so far; past a limit, each series is merged into few buckets */
};

struct time_series {
    struct point_budget *budget;
    GArray *points;
    uint32_t capacity, shift;
    bool is_level, in_buckets;
};

void time_series_init(struct time_series *values, struct point_budget *budget, bool is_level,
                      uint32_t capacity);
void time_series_finish(struct time_series *values);

void time_series_add(struct time_series *values, const struct point *point);
void time_series_level(struct time_series *values, int64_t time_ns, int64_t level);

static inline struct point *time_series_bucket(const struct time_series *values, int64_t time_ns)
{
    return &g_array_index(values->points, struct point,
                          (time_ns - values->budget->begin_ns) >> values->shift);
}

static inline void time_series_count(struct time_series *values, int64_t time_ns, uint32_t which)
{
    if (G_LIKELY(values->in_buckets)) {
        struct point *bucket = time_series_bucket(values, time_ns);

        bucket->value[which]++;
        bucket->time_ns = MAX(bucket->time_ns, time_ns);
    } else {
        struct point point = {.time_ns = time_ns};

        point.value[which] = 1;
        time_series_add(values, &point);
    }
}

/* Appends the points in the order of time, with counts as running totals. Returns their grain: how
 * long before a point's time the things that it holds may have happened. */
int64_t time_series_list(const struct time_series *values, GArray *points);

/* Points as time_series_list() gives them. */
struct point_list {
    const struct point *points;
    uint32_t count;
    int64_t grain_ns;
};

/* The first point at or after a time, or `count`. */
uint32_t points_seek(const struct point_list *list, int64_t time_ns);

/* Adds to `counts` those from one time up to another. A point's are spread over its grain. */
void points_count(const struct point_list *list, int64_t from_ns, int64_t to_ns,
                  double counts[POINT_VALUES]);

/* The level from one time up to another, by LEVEL_LEAST and the rest. False before the first. */
bool points_level(const struct point_list *list, int64_t from_ns, int64_t to_ns, int64_t level[3]);

#endif
