/* What crosses the edges of a range: the events from outside it that a cut must repeat, and the
 * events inside it that would make no sense in the cut. */
#ifndef ANALYZER_EXPORT_EMBER_CROSSING_H
#define ANALYZER_EXPORT_EMBER_CROSSING_H

#include "export/export.h"
#include "export/idset.h"
#include "model/model.h"

/* An event from outside the range, with its own time. */
struct carried {

    int64_t time_ns;
    uint64_t order; /* among those of one time */
    uint32_t thread, process;
    uint32_t type;  /* 0 if a later event has cancelled it */
    bool of_thread; /* it means nothing once its thread has ended */
    ember_value field[];
};

/* A task that was spawned before the range, and bears on it. */
struct carried_task {

    ember_value spawn[EMBER_FIELDS_TASK_SPAWN];
    bool started;    /* before the range, so that it is a spark no longer */
    bool introduced; /* for the cut to set, once it has written the spawn */
};

struct crossing {
    GPtrArray *before, *after;   /* of struct carried, in the order in which to write them */
    struct task_map tasks;       /* of struct carried_task */
    struct task_map known_tasks; /* an idset of those, and of the ones spawned in the range */
    struct task_map posted_keys; /* an idset of those posted in the range, by their scope */

    /* An idset, by thread: which of its events at the range's first instant end something from
     * before. */
    struct task_map stale_ends;

    /* A cut's running totals count from each thread's `totals_before`. The sparks that were left
     * in all the pools are given to one thread, the heir. */
    struct model *model;
    uint64_t inherited_sparks;
    uint32_t heir;

    /* Private. */
    const struct export_job *job;
    struct task_map slots; /* of struct carried *: the latest event of each condition */
    GStringChunk *texts;
    struct crossing_thread *threads;
    uint64_t next_order, sought_types;
    struct interval sought;
};

/* Reads the trace to find all that crosses. Call crossing_finish() even after a failure. */
bool crossing_init(struct crossing *crossing, const struct export_job *job, GError **error);
void crossing_finish(struct crossing *crossing);

#endif
