/* The list of a trace's tracks, from the top down. A track is one horizontal strip of the timeline:
 * a heading, a row of states with its bars, or a chart. */
#ifndef VIEWER_STATE_TRACKS_H
#define VIEWER_STATE_TRACKS_H

#include "state/labels.h"
#include "state/loaded_trace.h"

/* A layer is a group of tracks or details that the user can show or hide. */
enum layer {
    LAYER_ACTIVITY,
    LAYER_LOST,
    LAYER_MARKS,
    LAYER_COMMANDS,
    LAYER_THREADS,
    LAYER_STACKS,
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

/* To add a kind, add it to the list in tracks.c, and give it a row in layout.c for its height and
 * one in draw/tracks.c for its drawing. */
enum track_kind {
    TRACK_HEADING,
    TRACK_ACTIVITY,
    TRACK_LOST,
    TRACK_MARKS,
    TRACK_COMMANDS, /* one lane of them */
    TRACK_ROW,
    TRACK_SLEEPERS, /* stands for the rows that are folded under it */
    TRACK_STRETCHES,
    TRACK_CREATION,
    TRACK_CONVERSION,
    TRACK_POOL,
    TRACK_HEAP,
    TRACK_COUNTER,
    TRACK_KIND_COUNT,
};

/* What the user has done to a track. */
struct track_choices {
    bool toggled; /* a track with members reverses `folded`, and a row shows all its lanes */
    bool pinned, hidden;
};

struct track {
    enum track_kind kind;
    enum layer layer;
    char *title;
    struct track_choices user;

    uint32_t parent;  /* the earlier track that it folds away under, or INDEX_NONE */
    uint32_t members; /* how many tracks have it as their parent */
    bool folded;      /* its members start folded */
    bool is_packed;   /* the heading of a process that a command's bar stands for */
    int64_t busy_ns;  /* of a thread's row or a process's heading, to sort by; else -1 */

    uint32_t lane; /* of commands */
    const struct index_row *row;
    uint32_t process;
    uint32_t thread; /* for TRACK_STRETCHES, the thread that the index keeps them under */
    bool has_ticks;

    /* How many lanes each stack of bars needs: zoomed in, and zoomed out so far that only long bars
     * are drawn. */
    uint8_t depth[BAR_STRETCHES + 1], far_depth[BAR_STRETCHES + 1];

    /* How many lanes its sampled stacks need: to reach the user's innermost code, and in all. */
    uint8_t own_call_depth, call_depth;

    GArray *charts;   /* of uint32_t: the index's charts to add up; for the heap, size and live */
    uint32_t colours; /* for sparks, a bit for each fate that occurs */
};

struct tracks {
    GArray *all;          /* of track */
    GArray *order;        /* of uint32_t: their places from the top, each before its members */
    uint8_t *cpu_colour;  /* by thread: its colour on the rows of CPUs, below SITE_COLOURS */
    uint32_t *row_of;     /* by series: its track, or INDEX_NONE */
    uint32_t thread_rows; /* folded ones too */
    uint32_t layers;      /* a bit for each layer that has something to show */
    uint32_t colours;     /* a bit for each channel and tick that occurs */
};

/* `index` is the trace's, or a preview of that. */
void tracks_init(struct tracks *tracks, const struct index *index,
                 const struct loaded_trace *loaded);
void tracks_finish(struct tracks *tracks);

/* Makes room for the sampled stacks, once the trace has them. */
void tracks_add_samples(struct tracks *tracks, const struct loaded_trace *loaded);

/* Sets the order: as they were listed, or with the busiest processes and threads first. */
void tracks_sort(struct tracks *tracks, bool by_busy_time);

static inline bool track_is_folded(const struct track *track)
{
    return track->members > 0 && track->folded != track->user.toggled;
}

static inline bool track_is_of_threads(const struct track *track)
{
    return track->kind == TRACK_ROW && track->row->kind == SERIES_THREAD;
}

/* Whether a thread's row is folded under a command's bar. */
bool tracks_packs(const struct tracks *tracks, uint32_t thread);

static inline const uint32_t *track_series(const struct track *track, const struct index *index)
{
    return index_at(index, PART_MEMBERS, uint32_t, track->row->first);
}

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
