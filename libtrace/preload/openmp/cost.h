/* Measures what the runtime's handling of a task costs, for the `cost` event.
 *
 * Two parts of that handling are too short to get events of their own, and so look like the
 * program's work. One is the spawn. The other is the gap in a taskwait, from its start or from the
 * end of one child to the start of the next child that is ready. One in 251 of each is timed, and
 * their sum is reported as the mean cost of a spawn. */
#ifndef EMBER_PRELOAD_OPENMP_COST_H
#define EMBER_PRELOAD_OPENMP_COST_H

#include "preload/openmp/construct.h"

struct cost_timer {
    int64_t since_ns; /* 0 while the timer is stopped */
    uint16_t spawns_to_skip, gaps_to_skip;
    bool in_gap;
};

extern THREAD_LOCAL struct cost_timer cost_timer;

__attribute__((cold)) void cost_timer_begin(bool gap);
__attribute__((cold)) void cost_timer_resume(void);
__attribute__((cold)) void cost_timer_pause(void);
__attribute__((cold)) void cost_timer_end(void);

/* Call when a task begins while the timer runs. That pauses the timing of a spawn, or ends that of
 * a gap. The gap counts only if it was `hidden`, which means that no event shows it as a wait.
 * Returns whether a spawn was being timed. */
__attribute__((cold)) bool cost_timer_interrupt(bool hidden);

static inline bool cost_timer_runs(void)
{
    return UNLIKELY(cost_timer.since_ns != 0);
}

/* Call these two around the runtime's part of every spawn. */
static inline void cost_timer_enter_spawn(void)
{
    if (UNLIKELY(cost_timer.spawns_to_skip-- == 0))
        cost_timer_begin(false);
}

static inline void cost_timer_leave_spawn(void)
{
    if (cost_timer_runs())
        cost_timer_end();
}

static inline void cost_timer_enter_gap(void)
{
    if (UNLIKELY(cost_timer.gaps_to_skip-- == 0))
        cost_timer_begin(true);
}

/* `hidden` is false if the gap got an event of its own after all. */
static inline void cost_timer_leave_gap(bool hidden)
{
    if (UNLIKELY(cost_timer.in_gap))
        cost_timer_interrupt(hidden);
}

#endif
