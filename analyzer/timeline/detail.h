/* A detail is one chunk as a close view needs it. Details are made on demand, and cached within a
 * budget of memory. Only one thread may call a cache, which has its own threads for decoding. */
#ifndef ANALYZER_TIMELINE_DETAIL_H
#define ANALYZER_TIMELINE_DETAIL_H

#include "timeline/index.h"

struct detail_tick {
    int64_t time_ns;
    enum tick tick;
};

/* Added to the channel of a slice over which the world stops have yet to be laid. */
enum { DETAIL_HAS_STOPS = 0x80 };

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

/* Starts a redraw. Details from earlier calls are no longer valid. A chunk that is still queued is
 * decoded only if this redraw asks for it again. */
void details_begin_redraw(struct details *details);

/* A chunk's detail. NULL until it is decoded, or if this redraw has used up the budget. */
const struct detail *details_get(struct details *details, uint32_t chunk);

/* Whether any chunk that was asked for has yet to be taken in. */
bool details_pending(const struct details *details);

#endif
