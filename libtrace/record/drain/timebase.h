/* Turns a process's ticks into CLOCK_MONOTONIC nanoseconds. The mapping is made of straight lines,
 * never runs backwards, and is the same for all threads: what has been handed out never changes. */
#ifndef EMBER_RECORD_TIMEBASE_H
#define EMBER_RECORD_TIMEBASE_H

#include "record/common/clock.h"

enum { EMBER_TIMEBASE_KNOTS = 1024 };

struct ember_timebase {
    enum ember_clock_kind clock;
    struct ember_clock_pair first, measured; /* the first and the latest true readings */
    uint64_t latest_ticks;                   /* the mapping is settled up to here */
    double ns_per_tick;                      /* after the last knot */
    uint64_t knot_count;                     /* ever made; the latest are kept */
    struct ember_clock_pair knots[EMBER_TIMEBASE_KNOTS];
};

/* Holds for ticks from `from.ticks`, for `tick_count` of them. */
struct ember_time_line {
    struct ember_clock_pair from;
    uint64_t tick_count;
    double ns_per_tick;
};

void ember_timebase_init(struct ember_timebase *timebase, enum ember_clock_kind clock,
                         struct ember_clock_pair first);

/* Settles the mapping up to a reading just taken, and returns its time. */
int64_t ember_timebase_advance(struct ember_timebase *timebase, struct ember_clock_pair now);

/* These need only the low 52 bits of the ticks, which tell them apart for days either way. */
struct ember_time_line ember_timebase_line(const struct ember_timebase *timebase, uint64_t ticks);
int64_t ember_timebase_ns(const struct ember_timebase *timebase, uint64_t ticks);

static inline uint64_t ember_line_offset(const struct ember_time_line *line, uint64_t ticks)
{
    return (ticks - line->from.ticks) << EMBER_HEAD_BITS_ >> EMBER_HEAD_BITS_;
}

static inline int64_t ember_line_ns(const struct ember_time_line *line, uint64_t offset)
{
    return line->from.ns + (int64_t)((double)(int64_t)offset * line->ns_per_tick);
}

/* ember_timebase_ns(), for ticks that are likely to be in the same line as those before. */
static inline int64_t ember_timebase_follow(const struct ember_timebase *timebase,
                                            struct ember_time_line *line, uint64_t ticks)
{
    if (ember_line_offset(line, ticks) >= line->tick_count)
        *line = ember_timebase_line(timebase, ticks);
    return ember_line_ns(line, ember_line_offset(line, ticks));
}

#endif
