/* Frames as bars, in arrays that are sorted by thread, stack, depth and time. */
#ifndef ANALYZER_TIMELINE_BARS_H
#define ANALYZER_TIMELINE_BARS_H

#include "timeline/index.h"

/* Those of one thread, stack and depth, which follow one another. */
struct bar_lane {
    const struct bar *at;
    uint32_t count;
};

/* Idling shows as a state alone. */
static inline bool bar_is_shown(const struct ember_frame *frame, uint32_t depth)
{
    return frame->type != EMBER_EV_IDLE_BEGIN && depth < INDEX_MAX_DEPTH;
}

static inline uint8_t bar_stack(const struct ember_frame *frame)
{
    return frame->type == EMBER_EV_SPAN_BEGIN     ? EMBER_STACK_SPAN
           : frame->type == EMBER_EV_REGION_BEGIN ? EMBER_STACK_REGION
                                                  : EMBER_STACK_STATE;
}

static inline bool bar_is_task(const struct bar *bar)
{
    return bar->type == EMBER_EV_TASK_RUN || bar->type == EMBER_EV_TASK_CLAIM;
}

/* A frame that has just closed, with the reader's site. A task's is 0 unless the model knows it. */
struct bar bar_of(const struct thread_state *thread, const struct ember_frame *frame,
                  uint32_t depth);

void bars_sort(GArray *bars);

/* The lane's bars from the first that ends after a time. */
struct bar_lane bars_find(const GArray *bars, uint32_t thread, uint32_t stack, uint32_t depth,
                          int64_t time_ns);
struct bar_lane bars_skip(struct bar_lane lane, int64_t time_ns);

#endif
