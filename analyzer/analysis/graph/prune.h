/* Takes out of a graph, as it is built, the tasks that cannot lie on its critical path, and reuses
 * their room. Their bytes and their rows of the table of depths are counted as they go.
 *
 * A task is closed if it has ended and waited only for closed children of its own. Its length is
 * then known, whenever it starts. Between two actions that tie a program to anything else, its
 * closed children can so be compared with each other, and the shorter chains dropped.
 *
 * That assumes that no more is heard of a task that its parent has waited for. If more is heard,
 * the pruner is `invalid`, and the graph must be built again without one. */
#ifndef ANALYZER_ANALYSIS_GRAPH_PRUNE_H
#define ANALYZER_ANALYSIS_GRAPH_PRUNE_H

#include "analysis/graph/dag.h"
#include "base/heap.h"

/* In dag.tasks, in place of a vertex that is gone. */
#define PRUNED UINT32_MAX

/* Whether a task is closed, in the sense above. While it is pending, it may yet become so. */
enum closure { CLOSURE_PENDING, CLOSURE_CLOSED, CLOSURE_OPEN };

/* What the pruner knows of a vertex. */
struct prune_mark {
    int64_t length_ns; /* of a closed one */
    uint32_t spawner;
    uint32_t rows;  /* the depth row of its pruned children, or 0 */
    uint32_t place; /* in pruner.children, if it is there */
    uint8_t closure;
    bool ran, joined;
    bool settled; /* it was kept on the assumption that only its parent waits for it */
};

struct pruner {
    struct graph *graph;
    const ember_trace *trace;
    bool joins; /* the trace has joins by id, so a child that no one has waited for is kept */
    bool invalid;
    struct store marks; /* by vertex */
    struct store rows;
    struct heap deferred; /* parts whose children may be in chunks that are yet to be read */
    EMBER_ARRAY(struct child) children;   /* of the part in hand */
    EMBER_ARRAY(struct removal) removals; /* vertices that are still to be freed */
};

/* Consecutive strands of a vertex's program. The first and the last keep their numbers. */
struct program_part {
    uint32_t vertex, first, last;
    bool whole; /* the vertex has ended, and has no others */
};

/* A long program is offered in parts. Children that will be joined by id are kept if a part ends
 * before their joins, so it may then grow longer. */
enum { PART_STRANDS = 1 << 12, PART_STRANDS_WITH_CHILDREN = 1 << 16 };

/* The strands at the end of a program that have not been offered. All zero is none. */
struct unpruned {
    uint32_t first, count;
    uint32_t unjoined; /* children, roughly */
};

/* NULL if the trace's tasks may be changed or waited for long after they end. */
struct pruner *pruner_create(struct graph *graph, const ember_trace *trace);
void pruner_destroy(struct pruner *pruner);

static inline struct prune_mark *pruner_mark(const struct pruner *pruner, uint32_t vertex)
{
    return (struct prune_mark *)pruner->marks.items + vertex;
}

static inline void pruner_note_run(struct pruner *pruner, uint32_t task)
{
    struct prune_mark *mark = pruner_mark(pruner, task);
    pruner->invalid |= mark->settled;
    if (mark->ran)
        mark->closure = CLOSURE_OPEN;
    mark->ran = true;
}

/* Prunes the children that a part spawns, now or once they have been read. Each strand is offered
 * once at most. */
void pruner_offer(struct pruner *pruner, struct program_part part, int64_t now_ns);

/* Notes a strand that was added to a vertex's program, and offers the latest once they are many. */
static inline void pruner_extend(struct pruner *pruner, struct unpruned *unpruned, uint32_t vertex,
                                 uint32_t strand, enum action action, uint32_t target,
                                 int64_t now_ns)
{
    struct prune_mark *mark = pruner_mark(pruner, target);
    if (action == ACTION_SPAWN) {
        mark->spawner = vertex;
        unpruned->unjoined += pruner->joins;
    } else if (action == ACTION_JOIN) {
        pruner->invalid |= mark->settled;
        if (mark->joined || mark->spawner != vertex)
            mark->closure = CLOSURE_OPEN;
        mark->joined = true;
        unpruned->unjoined -= unpruned->unjoined > 0;
    }
    if (unpruned->count++ == 0)
        unpruned->first = strand;
    if (unpruned->count >= (unpruned->unjoined > 0 ? PART_STRANDS_WITH_CHILDREN : PART_STRANDS)) {
        pruner_offer(pruner, (struct program_part){vertex, unpruned->first, strand, false}, now_ns);
        unpruned->first = unpruned->count = 0;
    }
}

/* Tries the deferred parts again, now that every event before the watermark has been read. */
void pruner_advance(struct pruner *pruner, int64_t watermark_ns);

/* Adds a vertex's pruned descendants to the table of depths. Its children are at `depth`. */
void pruner_count_depths(const struct pruner *pruner, uint32_t vertex, uint32_t depth);

#endif
