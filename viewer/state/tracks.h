/* The tracks that an index has to show, from the top down. */
#ifndef VIEWER_STATE_TRACKS_H
#define VIEWER_STATE_TRACKS_H

#include "state/labels.h"

/* What can be shown or hidden. */
enum layer {
    LAYER_ACTIVITY,
    LAYER_MARKS,
    LAYER_THREADS,
    LAYER_TASKS,
    LAYER_LABELS,
    LAYER_TICKS,
    LAYER_CPUS,
    LAYER_SPARKS,
    LAYER_HEAP,
    LAYER_COUNTERS,
    LAYER_HASKELL,
    LAYER_COUNT,
};

#define ALL_LAYERS ((UINT32_C(1) << LAYER_COUNT) - 1)

const char *layer_name(enum layer layer); /* as --tracks has it */
const char *layer_meaning(enum layer layer);

/* Reads "threads,sparks" into a bit for each. Fails with ERROR_USAGE. */
bool layers_parse(const char *text, uint32_t *layers, GError **error);

enum track_kind {
    TRACK_HEADING,
    TRACK_ACTIVITY,
    TRACK_MARKS,
    TRACK_ROW,
    TRACK_STRETCHES,
    TRACK_CREATION,
    TRACK_CONVERSION,
    TRACK_POOL,
    TRACK_HEAP,
    TRACK_COUNTER,
};

struct track {
    enum track_kind kind;
    enum layer layer;
    char *title;
    bool grouped; /* it folds away with the heading above it */
    bool folded;  /* at first */
    bool toggled; /* by a click: a heading's fold is reversed, and a row shows all its lanes */

    uint32_t members; /* the tracks under a heading */
    const struct index_row *row;
    uint32_t process;
    uint32_t thread; /* of stretches */
    bool has_ticks;

    /* Lanes of bars in each stack: all, and those that have a bar in a wide view. */
    uint8_t depth[BAR_STRETCHES + 1], far_depth[BAR_STRETCHES + 1];

    GArray *charts;   /* of uint32_t, which add up; for the heap, its size and its live part */
    uint32_t colours; /* a bit for each value of a spark graph that is ever counted */
};

struct tracks {
    GArray *all;      /* of track */
    uint32_t *row_of; /* by series: its track, or INDEX_NONE */
    uint32_t thread_rows;
    uint32_t layers;  /* a bit for each that has something */
    uint32_t colours; /* a bit for each channel and tick that occurs */
};

void tracks_init(struct tracks *tracks, const struct index *index,
                 const struct trace_metadata *metadata);
void tracks_finish(struct tracks *tracks);

static inline struct track *tracks_at(const struct tracks *tracks, guint number)
{
    return &g_array_index(tracks->all, struct track, number);
}

/* The values that a creation or conversion track stacks, from the bottom. */
enum { SPARK_PARTS = 3 };
const uint8_t *track_spark_values(const struct track *track);

/* Adds up a spark track's counts, or gives the level of a pool, heap or counter (see tally.h). */
void track_count(const struct track *track, const struct index *index, int64_t from_ns,
                 int64_t to_ns, double counts[POINT_VALUES]);
bool track_level(const struct track *track, const struct index *index, int64_t from_ns,
                 int64_t to_ns, int64_t level[3]);

/* How far apart the times are that a graph has merged; 0 if it has every point. */
int64_t track_grain_ns(const struct track *track, const struct index *index);

/* The live part of a heap track's heap. */
bool track_live(const struct track *track, const struct index *index, int64_t from_ns,
                int64_t to_ns, int64_t level[3]);

#endif
