/* What all the parts of one process's drain share. Private to the drain. */
#ifndef EMBER_RECORD_DRAIN_CONTEXT_H
#define EMBER_RECORD_DRAIN_CONTEXT_H

#include "record/common/cpu_set.h"
#include "record/drain/drain.h"
#include "record/drain/output.h"
#include "record/drain/timebase.h"

/* See `probation_end_ns`. Another thread may change it from RUNNING to WITHDRAWN. */
enum ember_probation { EMBER_PROBATION_NONE, EMBER_PROBATION_RUNNING, EMBER_PROBATION_WITHDRAWN };

struct ember_drain_context {
    struct ember_drain_options options;
    struct ember_area *area;

    /* Copies, which the process cannot change. */
    struct ember_settings settings;
    struct ember_process_facts facts;

    struct ember_cpu_set allowed_cpus; /* see allowed_cpus.h */
    bool has_gained_cpus;

    uint32_t pid;               /* for /proc, or 0 if its threads cannot be looked at */
    _Atomic uint32_t probation; /* enum ember_probation */

    struct ember_timebase timebase;
    struct ember_output output;

    int64_t wake_ns;        /* when the next step is due */
    _Atomic int64_t cpu_ns; /* see ember_drain_cpu_ns() */
};

/* Reads the clock, and settles the timebase up to it. */
static inline int64_t ember_drain_now_ns(struct ember_drain_context *context)
{
    return ember_timebase_advance(&context->timebase, ember_clock_pair(context->timebase.clock));
}

/* When the process announced its exit. Its area must be in the state EMBER_AREA_EXITING. */
static inline int64_t ember_drain_exit_ns(const struct ember_drain_context *context)
{
    return ember_timebase_ns(&context->timebase, context->area->exit_ticks);
}

static inline void ember_drain_wake_by(struct ember_drain_context *context, int64_t time_ns)
{
    context->wake_ns = ember_min(context->wake_ns, time_ns);
}

/* Keeps the first error, after which nothing is written. */
static inline void ember_drain_note_error(struct ember_drain_context *context, int error)
{
    if (context->output.error == 0)
        context->output.error = error;
}

#endif
