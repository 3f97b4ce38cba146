/* What the charts of sparks, the heap and counters hold in an interval. */
#include "state/tracks.h"

const uint8_t *track_spark_values(const struct track *track)
{
    static const uint8_t created[SPARK_PARTS] = {SPARKS_POOLED, FATE_DUD, FATE_OVERFLOWED};
    static const uint8_t left[SPARK_PARTS] = {FATE_CONVERTED, FATE_FIZZLED, FATE_GCD};
    return track->kind == TRACK_CREATION ? created : left;
}

static struct point_list points_of(const struct track *track, const struct index *index,
                                   guint which)
{
    return index_points(index, g_array_index(track->charts, uint32_t, which));
}

void track_count(const struct track *track, const struct index *index, int64_t from_ns,
                 int64_t to_ns, double counts[POINT_VALUES])
{
    memset(counts, 0, POINT_VALUES * sizeof *counts);
    for (guint i = 0; i < track->charts->len; i++) {
        const struct point_list points = points_of(track, index, i);
        points_count(&points, from_ns, to_ns, counts);
    }
}

bool track_level(const struct track *track, const struct index *index, int64_t from_ns,
                 int64_t to_ns, int64_t level[3])
{
    const guint count = track->kind == TRACK_POOL ? track->charts->len : 1;
    bool any = false;

    for (guint i = 0; i < count; i++) {
        const struct point_list points = points_of(track, index, i);
        int64_t one[3];
        if (!points_level(&points, from_ns, to_ns, one))
            continue;
        if (any) { /* two pools need not peak together, so peaks are not added */
            one[LEVEL_LAST] = (int64_t)((uint64_t)one[LEVEL_LAST] + (uint64_t)level[LEVEL_LAST]);
            one[LEVEL_MOST] = MAX(MAX(one[LEVEL_MOST], level[LEVEL_MOST]), one[LEVEL_LAST]);
            one[LEVEL_LEAST] = one[LEVEL_LAST];
        }
        memcpy(level, one, sizeof one);
        any = true;
    }
    return any;
}

int64_t track_grain_ns(const struct track *track, const struct index *index)
{
    int64_t grain_ns = 0;

    for (guint i = 0; i < track->charts->len; i++) {
        const struct point_list points = points_of(track, index, i);

        if (points.grain_ns < INT64_MAX) /* INT64_MAX: its points are not evenly spaced */
            grain_ns = MAX(grain_ns, points.grain_ns);
    }
    return grain_ns;
}

bool track_live(const struct track *track, const struct index *index, int64_t from_ns,
                int64_t to_ns, int64_t level[3])
{
    if (track->kind != TRACK_HEAP || track->charts->len < 2)
        return false;
    const struct point_list points = points_of(track, index, 1);
    return points_level(&points, from_ns, to_ns, level);
}
