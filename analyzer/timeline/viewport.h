/* Answers a view's questions at any zoom: from the index while that is fine enough, and from the
 * chunks when it is not. Only one thread may use a viewport. */
#ifndef ANALYZER_TIMELINE_VIEWPORT_H
#define ANALYZER_TIMELINE_VIEWPORT_H

#include "base/task_map.h"
#include "timeline/bars.h"
#include "timeline/detail.h"

struct viewport {
    const struct trace_metadata *metadata;
    ember_trace *trace;
    const struct index *index; /* not owned; its owner may put a later one in its place */
    struct details *details;
    struct task_map task_sites;
    uint32_t look_ups_left; /* in this redraw */
    bool waits;             /* it waits for chunks to be decoded, so every answer is final */
};

/* `arrived` and `user` are as for details_create(). */
void viewport_init(struct viewport *viewport, const struct trace_metadata *metadata,
                   const struct index *index, void (*arrived)(void *user), void *user);
void viewport_finish(struct viewport *viewport);

/* Starts a redraw. */
void viewport_begin_redraw(struct viewport *viewport);

/* Adds a row's states to columns that have just been reset. */
void viewport_row(struct viewport *viewport, const struct index_row *row, struct columns *columns);

/* How many threads are in each channel, on average, in each of `count` columns. The arguments are
 * as for columns_reset(), from the trace's start. Returns false if some of it is rough. */
bool viewport_activity(struct viewport *viewport, double offset_ns, double visible_ns,
                       uint32_t count, float (*threads)[CHANNEL_ABSENT]);

/* The same for some rows (struct index_row) alone. */
bool viewport_sum_rows(struct viewport *viewport, const GPtrArray *rows, double offset_ns,
                       double visible_ns, uint32_t count, float (*threads)[CHANNEL_ABSENT]);

/* Whether a view with columns of this width is close enough to decode the chunk. */
bool viewport_is_close(const struct viewport *viewport, uint32_t chunk, int64_t step_ns);

/* The bar of a lane at a time, with its true end as far as that is known. */
bool viewport_bar_at(struct viewport *viewport, uint32_t thread, uint32_t stack, uint32_t depth,
                     int64_t time_ns, int64_t step_ns, struct bar *bar);

/* A bar's site, for index_site(). A task's may take a later redraw to find, and is 0 until then. */
uint32_t viewport_bar_site(struct viewport *viewport, const struct bar *bar);

/* Sets bit `enum tick` in ticks[i] for each that a thread has in column i. */
void viewport_ticks(struct viewport *viewport, uint32_t thread, struct columns *columns,
                    uint8_t *ticks);

#endif
