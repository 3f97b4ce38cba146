/* Runs the programs of a graph's vertices, as a runtime would, with memory for the live ones only.
 * This is what the actions mean. A driver chooses what runs next, and accounts for the work:
 *
 *   do
 *       while ((run = replay_take(&replay)) != NULL)
 *           while (replay_act(&replay, run))
 *               ;
 *   while (replay_unblock(&replay));
 */
#ifndef ANALYZER_ANALYSIS_GRAPH_REPLAY_H
#define ANALYZER_ANALYSIS_GRAPH_REPLAY_H

#include "analysis/graph/dag.h"
#include "base/heap.h"

/* Vertices that are waited for together: the children of one, or all that a scope holds. */
struct countdown {
    uint32_t pending;
    uint32_t latest; /* of those that are done, the vertex with the longest span */
    int64_t span_ns;
};

/* A vertex that has started. Strand 0 is past the end of its program. */
struct vertex_run {
    uint32_t vertex, strand;
    uint32_t entry; /* its last strand with a critical predecessor, or 0 */
    uint32_t depth; /* among tasks that are not implicit */
    int64_t span_ns, work_ns;
    struct vertex_run *parent; /* or NULL */

    /* For the driver. A child starts with its parent's core, and the others are 0. */
    uint32_t core, parts;
    int64_t chunks_end_ns;

    /* For replay.c alone. */
    struct vertex_run *next, *previous;
    struct scope *scope;
    struct countdown children;
    const struct countdown *awaited;
    bool over;
};

struct replay {
    struct dag *dag;
    struct vertex_run *runnable; /* the latest first */

    /* The first replay of a graph measures it: it sets the spans and the critical predecessors, and
     * cuts the cycles. Later ones write nothing. */
    bool measuring;
    uint64_t cycles;

    /* For replay.c alone. */
    uint8_t *states;
    GHashTable *wait_lists;
    GPtrArray *blocks;
    struct vertex_run *spare;
    struct vertex_run
        blank; /* all zero: copying it is faster than the `rep stos` that clears one */
    struct heap suspects;
    uint32_t started, unstarted_from;
    bool stuck;
};

void replay_init(struct replay *replay, struct dag *dag, bool measuring);
void replay_finish(struct replay *replay);

static inline struct vertex_run *replay_take(struct replay *replay)
{
    struct vertex_run *run = replay->runnable;
    if (run != NULL)
        replay->runnable = run->next;
    return run;
}

static inline void replay_put(struct replay *replay, struct vertex_run *run)
{
    run->next = replay->runnable;
    replay->runnable = run;
}

/* Does the action of the run's strand, whose work is done. Returns true if the run is at its next
 * strand. Otherwise it is no longer the driver's: it waits, or it was at strand 0 and has ended. */
bool replay_act(struct replay *replay, struct vertex_run *run);

/* When nothing is runnable and the driver holds nothing: breaks a cycle, or returns false. */
bool replay_unblock(struct replay *replay);

#endif
