/* Chunks as a close view needs them, replayed on demand and kept within a budget. One thread uses a
 * cache, and others do its decoding. */
#ifndef ANALYZER_TIMELINE_DETAIL_H
#define ANALYZER_TIMELINE_DETAIL_H

#include "timeline/index.h"

struct detail_tick {
    int64_t time_ns;
    enum tick tick;
};

struct detail {
    int64_t from_ns; /* where the first slice starts; each of the others follows the one before */
    GArray *ends;    /* int64_t: of the slices */
    GByteArray *channels;
    GArray *bars;   /* sorted; one that is open at the chunk's end is cut there */
    GArray *ticks;  /* detail_tick */
    GArray *spawns; /* for detail_spawn_site() */
};

/* False if the task is not spawned in the chunk. */
bool detail_spawn_site(const struct detail *detail, uint64_t task, uint32_t *site);

struct details;

/* `arrived` is called, on any thread, when there is more for details_begin_redraw() to take in.
 * Without it, details_get() decodes on the spot. */
struct details *details_create(const struct trace_metadata *metadata, void (*arrived)(void *user),
                               void *user);
void details_destroy(struct details *details);

/* Starts a frame: what was got before is no longer valid, and what was asked for and is not asked
 * for again will not be decoded. */
void details_begin_redraw(struct details *details);

/* NULL if it has yet to arrive, or if this frame has asked for more than the budget holds. */
const struct detail *details_get(struct details *details, uint32_t chunk);

/* Whether any chunk that was asked for has yet to be taken in. */
bool details_pending(const struct details *details);

#endif
