/* What crosses the edges of a range: the events from outside it that a cut must repeat, and the
 * events inside it that would make no sense in the cut. */
#ifndef ANALYZER_EXPORT_EMBER_CROSSING_H
#define ANALYZER_EXPORT_EMBER_CROSSING_H

#include "export/export.h"
#include "export/idset.h"

/* An event from outside the range, with its own time. */
struct carried {
    struct scoped_id slot; /* of an event that a later one replaces */
    int64_t time_ns;
    uint64_t order; /* among those of one time */
    uint32_t thread, process;
    uint32_t type;  /* 0 if it holds no longer */
    bool of_thread; /* it means nothing once its thread has ended */
    ember_value field[];
};

/* A task that was spawned before the range, and bears on it. */
struct carried_task {
    struct scoped_id task;
    ember_value spawn[EMBER_FIELDS_TASK_SPAWN];
    bool started;    /* before the range, so that it is a spark no longer */
    bool introduced; /* for the cut to set, once it has written the spawn */
};

/* A thread's last running totals before the range, from which those in a cut count. */
struct crossing_totals {
    uint64_t sparks[EMBER_FIELDS_SPARK_TOTALS];
    uint64_t inherited_sparks; /* to count as pooled here: one thread has those of all the pools */
    uint64_t allocated_bytes;
};

struct crossing {
    GPtrArray *before, *after; /* of struct carried, in the order in which to write them */
    GHashTable *tasks;         /* of struct carried_task */
    struct idset *known_tasks; /* those, and the ones that are spawned in the range */
    struct idset *posted_keys; /* in the range, by crossing_key_scope() */

    struct crossing_totals *totals; /* by thread */

    /* By thread, which of its events at the range's first instant end something from before. */
    struct idset *stale_ends;

    /* Private. */
    const struct export_job *job;
    GHashTable *slots, *suspensions; /* of struct carried */
    GStringChunk *texts;
    struct crossing_thread *threads;
    uint64_t next_order;
};

/* Finish it even after a failure. */
bool crossing_init(struct crossing *crossing, const struct export_job *job, GError **error);
void crossing_finish(struct crossing *crossing);

static inline uint32_t crossing_key_scope(uint32_t process, ember_value reach)
{
    return reach.u == EMBER_REACH_JOB ? UINT32_MAX : process;
}

#endif
