/* A range of a trace as named slices, instants and counter values: what the exports for timeline
 * viewers and for tables have in common. Memory follows the threads and what is open on them. */
#ifndef ANALYZER_EXPORT_TIMELINE_TIMELINE_H
#define ANALYZER_EXPORT_TIMELINE_TIMELINE_H

#include "export/export.h"
#include "model/model.h"

enum item_kind {
    ITEM_STATE,
    ITEM_RUN,
    ITEM_WAIT,
    ITEM_IDLE,
    ITEM_GC,
    ITEM_SPAN,
    ITEM_REGION,
    ITEM_STRETCH, /* the last kind of slice */
    ITEM_SPAWN,
    ITEM_DISCARD,
    ITEM_SPARK_STEP,
    ITEM_MARK,
    ITEM_COUNTER,
    ITEM_KIND_COUNT,
};

/* A thread's rows. Spans and regions need not nest with tasks or with each other, so each stack of
 * the model has its own. Stretches and counters belong to the process, and are on none. */
enum track {
    TRACK_MAIN = EMBER_NESTING_STATE,
    TRACK_SPANS = EMBER_NESTING_SPAN,
    TRACK_REGIONS = EMBER_NESTING_REGION,
    TRACK_STATES,
    TRACK_COUNT,
};

/* Texts may hold any bytes, and are valid during the call. */
struct item {
    enum item_kind kind;
    enum track track;
    uint32_t thread, process; /* indexes */
    int64_t from_ns, to_ns;   /* clipped to the range; equal for an instant */
    uint32_t depth;
    /* Items with one label have the same kind, site, name and detail, so a sink can prepare their
     * text once. Only a mark's name is its own. Labels are numbered from 0, with few gaps. */
    uint32_t label;
    uint32_t site;      /* or 0 */
    const char *name;   /* to label it with */
    const char *detail; /* a wait's reason, a collection's scope, a region's kind; else NULL */
    ember_value value;  /* a task's id, a wait's object, a generation, or a counter's value */
    bool continued;     /* a later piece of a slice that had to be split */
    bool first_run;     /* of a task that was spawned in the range */
};

/* Every callback but `item` may be NULL. */
struct timeline_sink {
    void *user;

    /* Where a slice ends before others that began inside it, split those, so that all nest. */
    bool nested;

    /* Comes first, with the totals of the range. The model lasts until timeline_run() returns. */
    void (*begin)(void *user, const struct model *model);

    /* Each slice is opened, when its to_ns is not yet known, and is an item once it has ended. On
     * one track, these calls come in the order of their times. */
    void (*open)(void *user, const struct item *item);
    void (*item)(void *user, const struct item *item);

    /* A task that was spawned, met its fate or ran in the range; after all of its items. */
    void (*task)(void *user, const struct task *task);

    /* A sample that was taken in the range, at thread->now_ns. A sleep is clipped to the range. */
    void (*sample)(void *user, const struct thread_state *thread, const struct sample *sample);
};

bool timeline_run(const struct export_job *job, const struct timeline_sink *sink, GError **error);

/* Whether a task was spawned and first run in the range, so that an arrow can join the two. */
bool timeline_has_flow(const struct range *range, const struct task *task);

#endif
