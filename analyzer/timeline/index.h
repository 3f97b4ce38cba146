/* The index holds what a timeline needs to draw a whole trace, in about one bit for each event.
 * For a close view, viewport.h reads the chunks themselves.
 *
 * An index never changes once made, so any thread may read it. It holds no pointer and none of the
 * reader's site numbers, so its parts go to a cache file as they are. Threads and processes are
 * indexes in the trace. */
#ifndef ANALYZER_TIMELINE_INDEX_H
#define ANALYZER_TIMELINE_INDEX_H

#include "model/model.h"
#include "timeline/pyramid.h"
#include "timeline/time_series.h"

#define INDEX_NONE UINT32_MAX

enum {
    /* A leaf lasts as long as this many events of its chunk do on average. So a chunk is decoded
     * only for a view that has fewer of its events to a pixel. */
    INDEX_LEAF_EVENTS = 64,
    INDEX_MAX_DEPTH = 32, /* deeper activities are not shown */
    INDEX_MAX_MARKS = 10000,
    INDEX_MAX_BARS = 2 << 20,
    INDEX_MAX_CHARTS = 4096,    /* of counters, the heap and threads' sparks */
    INDEX_MAX_TASKS = 200000,   /* that are threads of a runtime, and have a row */
    INDEX_MAX_SLICES = 4 << 20, /* changes on the rows of CPUs and tasks */
};

/* The index copies the sites that it names. Their numbers have this bit, and the reader's do not.
 */
#define INDEX_SITE UINT32_C(0x80000000)

struct index_site {
    uint32_t name, file; /* places in PART_TEXT */
    uint32_t line;
};

enum series_kind { SERIES_CPU, SERIES_THREAD, SERIES_TASK };

/* A series is the states over time of a thread, of a task that is a runtime's own thread, or of a
 * CPU. The threads' series come first, as the trace indexes them. */
struct series {
    struct pyramid pyramid;
    uint64_t id;      /* the T of the text form, the task's id or the CPU's number */
    int64_t busy_ns;  /* of a thread: in its own code, its runtime's or a collection that it runs */
    int64_t lock_ns;  /* of a thread: waiting for a lock, or spinning */
    uint32_t process; /* for a CPU, the first on its host */
    uint32_t site;    /* its name, or 0 */
    uint32_t ticks;   /* a chart, or INDEX_NONE */
    uint32_t density; /* the same */
    uint8_t kind;     /* enum series_kind */
    bool worker;
    uint8_t
        depth[EMBER_NESTING_COUNT + 1]; /* lanes of bars in each stack, BAR_STRETCHES included */
};

/* A row of the timeline shows one or more series that do not overlap, in the order of time. Rows
 * are sorted by kind, and then by process. */
struct index_row {
    uint32_t first, count; /* in PART_MEMBERS */
    uint32_t process;
    uint8_t kind;
    uint8_t depth[EMBER_NESTING_COUNT];
};

/* A process's stretches are bars of its first thread, in a stack of their own. */
enum { BAR_STRETCHES = EMBER_NESTING_COUNT };

/* An activity, as it is drawn. The index keeps only those that are long enough to be seen in a view
 * that is too wide to decode their chunk. */
struct bar {
    int64_t from_ns, to_ns;
    uint64_t id; /* of a task */
    uint32_t thread;
    uint32_t site; /* 0 if none, or if a task's has yet to be looked up */
    uint8_t stack, depth;
    uint8_t kind;    /* enum activity_kind */
    uint8_t variety; /* a wait's reason, a collection's generation, a region's or stretch's kind */
};

/* A chart is a quantity over time. */
enum chart_kind {
    CHART_SPARKS, /* counts by enum fate, with SPARKS_POOLED in place of FATE_REMAINING */
    CHART_POOL,
    CHART_HEAP_SIZE,
    CHART_HEAP_LIVE,
    CHART_COUNTER,
    CHART_TICKS,   /* counts by enum tick */
    CHART_DENSITY, /* counts by stack, at their ends, of the bars that the index does not keep */
};

_Static_assert((int)SPARK_COUNTERS == POINT_VALUES, "a point holds every count of sparks");

/* A tick is an instant that is marked on a thread's row. */
enum tick {
    TICK_MARK,
    TICK_SEQUENTIAL_GC,
    TICK_PARALLEL_GC,
    TICK_CREATION,
    TICK_WAKING,
    TICK_MIGRATION,
    TICK_COUNT,
};

struct index_chart {
    int64_t grain_ns;
    uint32_t first, count; /* in PART_POINTS */
    uint32_t owner;        /* a thread for ticks, density and sparks without ids, else a process or
                              INDEX_NONE */
    uint32_t site;         /* of a counter */
    uint8_t kind;          /* enum chart_kind */
};

struct index_mark {
    int64_t time_ns;
    uint32_t text; /* a place in PART_TEXT */
    uint32_t thread;
};

enum index_part {
    PART_TEXT,     /* char */
    PART_SITES,    /* index_site */
    PART_SERIES,   /* series; the tasks are by process and id */
    PART_ROWS,     /* index_row */
    PART_MEMBERS,  /* uint32_t: series */
    PART_BARS,     /* bar, by thread, stack, depth and time */
    PART_CHARTS,   /* index_chart */
    PART_POINTS,   /* point */
    PART_MARKS,    /* index_mark, by time; without messages */
    PART_OVERVIEW, /* overview_totals */
    PART_COUNT,
};

/* The limits above that a trace went past. */
enum {
    INDEX_CUT_MARKS = 1,
    INDEX_CUT_BARS = 2,
    INDEX_CUT_CHARTS = 4,
    INDEX_CUT_SLICES = 8,
    INDEX_CUT_TASKS = 16
};

struct index_facts {
    uint64_t lost_events;
    uint32_t cores;
    uint32_t overview_shift;
    uint32_t cut;
    uint32_t first_task, task_count; /* in PART_SERIES */
    uint32_t whole;                  /* 0 in a preview */
};

struct index {
    struct index_facts facts;
    GArray *part[PART_COUNT];
    struct nodes nodes;
};

/* Takes an index of what has been read so far, on the thread that reads. */
typedef void index_previewer(void *user, struct index *preview);

/* Reads the whole trace. `preview`, which may be NULL, is called a few times a second. */
struct index *index_build(const struct trace_metadata *metadata, index_previewer *preview,
                          void *user, const struct progress *progress, GError **error);

struct index *index_create_empty(void);
void index_destroy(struct index *index);

#define index_at(index, which, type, at) (&g_array_index((index)->part[which], type, at))

static inline const struct series *index_series(const struct index *index, uint32_t series)
{
    return index_at(index, PART_SERIES, struct series, series);
}

static inline const char *index_text(const struct index *index, uint32_t place)
{
    return index_at(index, PART_TEXT, char, place);
}

/* Looks up a site, whether it is the index's own or the reader's. */
ember_site_info index_site(const struct index *index, ember_trace *trace, uint32_t site);

struct point_list index_points(const struct index *index, uint32_t chart);

/* The members of a row from the first that ends after a time, and how many they are. */
const uint32_t *index_members(const struct index *index, const struct index_row *row,
                              int64_t time_ns, uint32_t *count);

/* The series of a task, or INDEX_NONE. */
uint32_t index_find_task(const struct index *index, uint32_t process, uint64_t id);

/* How long a leaf that starts in a chunk may last. */
int64_t index_leaf_ns(const ember_trace *trace, uint32_t chunk);

/* When the thread's next chunk starts, or INT64_MAX. */
int64_t index_chunk_until(const ember_trace *trace, uint32_t chunk);

/* The tick that a change is drawn as, or TICK_COUNT. Only those of TICK_CHANGES have one. */
enum tick tick_of(const struct change *change);
#define TICK_CHANGES                                                                               \
    (CHANGE_BIT(MARK) | CHANGE_BIT(GC_REQUEST) | CHANGE_BIT(SPAWN) | CHANGE_BIT(WAKE) |            \
     CHANGE_BIT(MOVE))

#endif
