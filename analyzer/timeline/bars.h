/* Activities as bars, in arrays that are sorted by thread, stack, depth and time. */
#ifndef ANALYZER_TIMELINE_BARS_H
#define ANALYZER_TIMELINE_BARS_H

#include "timeline/index.h"

/* A lane is the bars of one thread, stack and depth. They follow one another. */
struct bar_lane {
    const struct bar *at;
    uint32_t count;
};

/* Idling has no bar: it shows only as a state. */
static inline bool bar_is_shown(const struct activity *activity)
{
    return activity->kind != ACTIVITY_IDLE && activity->depth < INDEX_MAX_DEPTH;
}

/* The changes that open an activity that is shown. */
#define BAR_CHANGES                                                                                \
    (CHANGE_BIT(RUN) | CHANGE_BIT(WAIT_BEGIN) | CHANGE_BIT(GC_BEGIN) | CHANGE_BIT(SPAN_BEGIN) |    \
     CHANGE_BIT(REGION_BEGIN))

static inline bool bar_is_task(const struct bar *bar)
{
    return bar->kind == ACTIVITY_TASK;
}

/* The bar of an activity that has ended, with the reader's site. A task's is 0 if tasks are not
 * matched. */
struct bar bar_of(uint32_t thread, const struct activity *activity);

void bars_sort(GArray *bars);

/* The lane's bars from the first that ends after a time. */
struct bar_lane bars_find(const GArray *bars, uint32_t thread, uint32_t stack, uint32_t depth,
                          int64_t time_ns);
struct bar_lane bars_skip(struct bar_lane lane, int64_t time_ns);

#endif
