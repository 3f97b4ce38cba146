/* Counts or levels over time, from points that come in any order, in bounded memory. Each point is
 * kept until there are `capacity` of them. From then on they are merged into that many buckets. */
#ifndef ANALYZER_TIMELINE_TALLY_H
#define ANALYZER_TIMELINE_TALLY_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { POINT_VALUES = 6 };
enum { LEVEL_LEAST, LEVEL_MOST, LEVEL_LAST }; /* a level's values */

struct point {
    int64_t time_ns; /* of the latest that was merged into it */
    int64_t value[POINT_VALUES];
};

/* What the tallies of one trace share. */
struct tally_room {
    int64_t begin_ns, end_ns;
    uint64_t points; /* past a limit, tallies that are still small stay small */
};

struct tally {
    struct tally_room *room;
    GArray *points;
    uint32_t capacity, shift;
    bool is_level, in_buckets;
};

void tally_init(struct tally *tally, struct tally_room *room, bool is_level, uint32_t capacity);
void tally_finish(struct tally *tally);

void tally_add(struct tally *tally, const struct point *point);
void tally_level(struct tally *tally, int64_t time_ns, int64_t level);

static inline struct point *tally_bucket(const struct tally *tally, int64_t time_ns)
{
    return &g_array_index(tally->points, struct point,
                          (time_ns - tally->room->begin_ns) >> tally->shift);
}

static inline void tally_count(struct tally *tally, int64_t time_ns, uint32_t which)
{
    if (G_LIKELY(tally->in_buckets)) {
        struct point *bucket = tally_bucket(tally, time_ns);

        bucket->value[which]++;
        bucket->time_ns = MAX(bucket->time_ns, time_ns);
    } else {
        struct point point = {.time_ns = time_ns};

        point.value[which] = 1;
        tally_add(tally, &point);
    }
}

/* Appends the points in the order of time, with counts as running totals. Returns how long before
 * its time what a point holds may have happened. */
int64_t tally_list(const struct tally *tally, GArray *points);

/* Points as tally_list() gives them. */
struct plot {
    const struct point *points;
    uint32_t count;
    int64_t grain_ns;
};

/* The first point at or after a time, or `count`. */
uint32_t plot_seek(const struct plot *plot, int64_t time_ns);

/* Adds to `counts` those from one time up to another. A point's are spread over its grain. */
void plot_count(const struct plot *plot, int64_t from_ns, int64_t to_ns,
                double counts[POINT_VALUES]);

/* The level from one time up to another, by LEVEL_LEAST and the rest. False before the first. */
bool plot_level(const struct plot *plot, int64_t from_ns, int64_t to_ns, int64_t level[3]);

#endif
