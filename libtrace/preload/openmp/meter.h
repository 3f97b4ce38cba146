/* Times a sample of the runtime's work on tasks, for the `cost` event. To stamp both ends of all of
 * it would cost too much, so two parts show as running: a spawn, and the lull in a taskwait before
 * a child that was ready all along. Both are sampled at one rate, and added up for each spawn. */
#ifndef EMBER_PRELOAD_OPENMP_METER_H
#define EMBER_PRELOAD_OPENMP_METER_H

#include "preload/openmp/frame.h"

struct meter {
    int64_t since_ns; /* 0 unless it runs */
    uint32_t spawns_to_skip, lulls_to_skip;
    bool in_lull;
};

extern THREAD_LOCAL struct meter meter;

__attribute__((cold)) void meter_begin(bool lull);
__attribute__((cold)) void meter_resume(void);
__attribute__((cold)) void meter_pause(void);
__attribute__((cold)) void meter_end(void);

/* A task begins while the meter runs. That ends a lull, which counts if it was `hidden`, or pauses
 * a spawn. Returns whether it was a spawn. */
__attribute__((cold)) bool meter_interrupt(bool hidden);

static inline bool meter_runs(void)
{
    return UNLIKELY(meter.since_ns != 0);
}

/* Call these two around the runtime's part of every spawn. */
static inline void meter_enter_spawn(void)
{
    if (UNLIKELY(meter.spawns_to_skip-- == 0))
        meter_begin(false);
}

static inline void meter_leave_spawn(void)
{
    if (meter_runs())
        meter_end();
}

static inline void meter_enter_lull(void)
{
    if (UNLIKELY(meter.lulls_to_skip-- == 0))
        meter_begin(true);
}

/* `hidden` is false if the lull got an event of its own after all. */
static inline void meter_leave_lull(bool hidden)
{
    if (UNLIKELY(meter.in_lull))
        meter_interrupt(hidden);
}

#endif
