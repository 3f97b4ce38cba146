#include "record/drain/timebase.h"

/* A rate is trusted for a quarter of the process's age, and at most for this long. */
#define LONGEST_GUESS_NS (50 * EMBER_MS)

static struct ember_clock_pair knot(const struct ember_timebase *timebase, uint64_t index)
{
    return timebase->knots[index % EMBER_TIMEBASE_KNOTS];
}

static void add_knot(struct ember_timebase *timebase, struct ember_clock_pair pair)
{
    timebase->knots[timebase->knot_count++ % EMBER_TIMEBASE_KNOTS] = pair;
}

static double rate(struct ember_clock_pair from, struct ember_clock_pair to)
{
    return (double)(to.ns - from.ns) / (double)(to.ticks - from.ticks);
}

void ember_timebase_init(struct ember_timebase *timebase, enum ember_clock_kind clock,
                         struct ember_clock_pair first)
{
    timebase->clock = clock;
    timebase->first = timebase->measured = first;
    timebase->latest_ticks = first.ticks;
    timebase->ns_per_tick = 0;
    timebase->knot_count = 0;
    add_knot(timebase, first);
}

int64_t ember_timebase_advance(struct ember_timebase *timebase, struct ember_clock_pair now)
{
    const int64_t elapsed_ns = now.ns - timebase->measured.ns;
    const bool is_due = elapsed_ns > LONGEST_GUESS_NS ||
                        elapsed_ns > (timebase->measured.ns - timebase->first.ns) / 4;
    const struct ember_clock_pair settled = {timebase->latest_ticks,
                                             ember_timebase_ns(timebase, timebase->latest_ticks)};
    if (now.ticks <= settled.ticks) {
        /* A counter starts again when the machine wakes from sleep. */
        if (is_due && now.ticks < timebase->measured.ticks) {
            const double ns_per_tick = timebase->ns_per_tick;
            ember_timebase_init(timebase, timebase->clock, now);
            timebase->ns_per_tick = ns_per_tick;
            return now.ns;
        }
        return settled.ns;
    }
    timebase->latest_ticks = now.ticks;
    if (!is_due)
        return ember_timebase_ns(timebase, now.ticks);

    if (settled.ticks > knot(timebase, timebase->knot_count - 1).ticks)
        add_knot(timebase, settled);
    timebase->ns_per_tick = rate(timebase->measured, now);
    timebase->measured = now;
    now.ns = now.ns > settled.ns ? now.ns : settled.ns;
    add_knot(timebase, now);
    return now.ns;
}

static struct ember_time_line between(struct ember_clock_pair from, struct ember_clock_pair to)
{
    return (struct ember_time_line){from, to.ticks - from.ticks, rate(from, to)};
}

struct ember_time_line ember_timebase_line(const struct ember_timebase *timebase, uint64_t ticks)
{
    const int64_t ahead =
        (int64_t)((ticks - timebase->latest_ticks) << EMBER_HEAD_BITS_) >> EMBER_HEAD_BITS_;
    ticks = timebase->latest_ticks + (uint64_t)ahead;
    if ((int64_t)(ticks - timebase->first.ticks) < 0)
        return (struct ember_time_line){{ticks, timebase->first.ns}, 1, 0};

    uint64_t index = timebase->knot_count - 1;
    if (ticks >= knot(timebase, index).ticks)
        return (struct ember_time_line){knot(timebase, index), UINT64_C(1) << 50,
                                        timebase->ns_per_tick};
    for (; index > 0 && timebase->knot_count - index < EMBER_TIMEBASE_KNOTS; index--)
        if (ticks >= knot(timebase, index - 1).ticks)
            return between(knot(timebase, index - 1), knot(timebase, index));
    return between(timebase->first, knot(timebase, index));
}

int64_t ember_timebase_ns(const struct ember_timebase *timebase, uint64_t ticks)
{
    const struct ember_time_line line = ember_timebase_line(timebase, ticks);
    return ember_line_ns(&line, ember_line_offset(&line, ticks));
}
