/* Hands out a trace's events in runs, while other threads decode the chunks ahead. */
#ifndef ANALYZER_MODEL_WALK_H
#define ANALYZER_MODEL_WALK_H

#include <emberline/reader.h>

#include "base/progress.h"
#include "base/workers.h"

/* Either way, each thread's events keep their recorded order. */
enum walk_order {
    WALK_BY_CHUNK, /* whole chunks, by their start: the faster */
    WALK_BY_TIME,  /* merged, with ties going to the earlier thread; holds a chunk for each */
};

/* Events of one thread, valid until the next step. */
struct walk_run {
    const ember_batch *batch;
    uint32_t thread;      /* an index */
    uint32_t first, end;  /* in batch->events; a chunk's first run has first == 0 */
    int64_t watermark_ns; /* no event still to come is before this */
};

/* Returns false, with `error` set, to end the walk. */
typedef bool walk_visitor(void *user, const struct walk_run *run, GError **error);

/* Visits, on the calling thread, the chunks whose indexes (uint32_t) are in `chunks`. `workers`
 * decode them. If it is NULL, the walk starts workers of its own. */
bool walk_with(struct workers *workers, ember_trace *trace, const GArray *chunks,
               enum walk_order order, walk_visitor *visit, void *user,
               const struct progress *progress, GError **error);

static inline bool walk(ember_trace *trace, const GArray *chunks, enum walk_order order,
                        walk_visitor *visit, void *user, const struct progress *progress,
                        GError **error)
{
    return walk_with(NULL, trace, chunks, order, visit, user, progress, error);
}

/* The chunks that may have an event of one of `types` between two times, ends included. */
GArray *walk_select(const ember_trace *trace, uint64_t types, int64_t from_ns, int64_t to_ns);

/* The last chunk of a thread that starts at or before a time, or else its first. */
uint32_t chunk_at(const ember_trace *trace, uint32_t thread, int64_t time_ns);

/* Whether a chunk may hold the spawn of a task with this id. */
static inline bool chunk_may_spawn(const ember_chunk_info *chunk, uint64_t id)
{
    return (chunk->types & EMBER_BIT(TASK_SPAWN)) != 0 && id >= chunk->min_spawned &&
           id <= chunk->max_spawned;
}

#endif
