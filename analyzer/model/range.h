/* A part of a trace's time, to which an analysis is limited. */
#ifndef ANALYZER_MODEL_RANGE_H
#define ANALYZER_MODEL_RANGE_H

#include <emberline/reader.h>

/* In the times of the trace's events. Adjacent ranges share no event, and miss none: one at to_ns
 * belongs to the next range, unless the trace ends there. */
struct range {
    int64_t from_ns, to_ns;
    int64_t last_ns; /* the latest time of an event that counts */
};

/* Clips from_ns and to_ns to the trace. */
static inline struct range range_of(const ember_trace *trace, int64_t from_ns, int64_t to_ns)
{
    const ember_trace_info *info = ember_trace_describe(trace);
    const int64_t to = to_ns > info->end_ns     ? info->end_ns
                       : to_ns < info->begin_ns ? info->begin_ns
                                                : to_ns;
    const int64_t from = from_ns < info->begin_ns ? info->begin_ns : from_ns > to ? to : from_ns;
    return (struct range){from, to, to == info->end_ns ? to : to - 1};
}

static inline struct range range_whole(const ember_trace *trace)
{
    return range_of(trace, 0, INT64_MAX);
}

static inline bool range_is_whole(const struct range *range, const ember_trace *trace)
{
    const ember_trace_info *info = ember_trace_describe(trace);
    return range->from_ns == info->begin_ns && range->last_ns == info->end_ns;
}

static inline bool range_holds(const struct range *range, int64_t time_ns)
{
    return time_ns >= range->from_ns && time_ns <= range->last_ns;
}

/* A trace may hold any number, so a sum stops at the largest figure. */
static inline int64_t add_capped(int64_t total, uint64_t more)
{
    return more > (uint64_t)(INT64_MAX - total) ? INT64_MAX : total + (int64_t)more;
}

/* How much of an interval lies in the range. */
static inline int64_t range_overlap_ns(const struct range *range, int64_t from_ns, int64_t to_ns)
{
    const int64_t from = from_ns > range->from_ns ? from_ns : range->from_ns;
    const int64_t to = to_ns < range->to_ns ? to_ns : range->to_ns;
    return to > from ? to - from : 0;
}

#endif
