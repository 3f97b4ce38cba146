/* The list of a trace's tracks, from the top down. A track is one horizontal strip of the timeline:
 * a heading, a row of states with its bars, or a chart. */
#ifndef VIEWER_STATE_TRACKS_H
#define VIEWER_STATE_TRACKS_H

#include "state/labels.h"

/* A layer is a group of tracks or details that the user can show or hide. */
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
    LAYER_OWN_THREADS,
    LAYER_COUNT,
};

#define ALL_LAYERS ((UINT32_C(1) << LAYER_COUNT) - 1)

const char *layer_name(enum layer layer); /* its name in --tracks */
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
    bool folded;  /* a heading whose group starts folded */
    bool toggled; /* clicked: a heading reverses `folded`, and a row shows all its lanes */

    uint32_t members; /* the tracks under a heading */
    const struct index_row *row;
    uint32_t process;
    uint32_t thread; /* for TRACK_STRETCHES, the thread that the index keeps them under */
    bool has_ticks;

    /* How many lanes each stack of bars needs: zoomed in, and zoomed out so far that only long bars
     * are drawn. */
    uint8_t depth[BAR_STRETCHES + 1], far_depth[BAR_STRETCHES + 1];

    GArray *charts;   /* of uint32_t: the index's charts to add up; for the heap, size and live */
    uint32_t colours; /* for sparks, a bit for each fate that occurs */
};

struct tracks {
    GArray *all;      /* of track */
    uint32_t *row_of; /* by series: its track, or INDEX_NONE */
    uint32_t thread_rows;
    uint32_t layers;  /* a bit for each layer that has something to show */
    uint32_t colours; /* a bit for each channel and tick that occurs */
};

void tracks_init(struct tracks *tracks, const struct index *index,
                 const struct trace_metadata *metadata);
void tracks_finish(struct tracks *tracks);

static inline struct track *tracks_at(const struct tracks *tracks, guint number)
{
    return &g_array_index(tracks->all, struct track, number);
}

/* The three spark counts that a TRACK_CREATION or TRACK_CONVERSION stacks, from the bottom. */
enum { SPARK_PARTS = 3 };
const uint8_t *track_spark_values(const struct track *track);

/* For an interval, track_count() gives a spark track's counts. track_level() gives the least,
 * greatest and last level of a pool, heap or counter, or returns false if it has none yet. */
void track_count(const struct track *track, const struct index *index, int64_t from_ns,
                 int64_t to_ns, double counts[POINT_VALUES]);
bool track_level(const struct track *track, const struct index *index, int64_t from_ns,
                 int64_t to_ns, int64_t level[3]);

/* A chart with very many points merges them. Returns the time that a merged point covers, or 0 if
 * none were merged. */
int64_t track_grain_ns(const struct track *track, const struct index *index);

/* Like track_level(), for the bytes of a heap track's heap that are live. */
bool track_live(const struct track *track, const struct index *index, int64_t from_ns,
                int64_t to_ns, int64_t level[3]);

#endif
