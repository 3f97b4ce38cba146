/* Attributes the cores that one thread is charged for: to useful work, or to the loss that its
 * classification names. The calibrated costs of events and spawns are taken out of its work. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_CHARGES_H
#define ANALYZER_ANALYSIS_EXPLAIN_CHARGES_H

#include "analysis/explain/strands.h"

struct thread_charges {
    /* The owner sets these at the start. */
    struct division *division;
    struct attribution *table;
    uint32_t thread;
    bool knows_wakeups;
    int64_t caught_up_ns;

    /* The owner adds to these. */
    double event_due_ns, spawn_due_ns; /* costs that lie in the time to come */
    uint64_t cpus;                     /* as in struct loss */
    uint32_t holder_site;              /* of the lock that it waits for */
    uint64_t object;                   /* that lock */

    struct classification doing; /* what it is being charged for */
    int64_t since_ns;

    /* Private, but for dormant.c. */
    struct demand main, preempted, asleep;
    double tracing_ns, spawning_ns; /* the costs since since_ns */
    struct loss condition;          /* waits whose cause the thread's next step will tell */
    bool waited_for_job;            /* in those waits */
};

/* The lines for a thread's losses up to now. */
struct loss_sites {
    uint32_t main, preempted, spawn;
};

/* Brings the thread's costs, and its strand's times, up to now. Call it before any change. */
static inline void charges_catch_up(struct thread_charges *charges, struct strand *strand)
{
    const int64_t now_ns = charges->division->now.time_ns;
    if (now_ns == charges->caught_up_ns)
        return;
    const bool in_range = now_ns > charges->division->range.from_ns;
    const double passed_ns =
        (double)(now_ns - charges->caught_up_ns) * charges->main.weight * (1.0 / WHOLE_CORE);
    const double tracing_ns = MIN(charges->event_due_ns, passed_ns);
    charges->caught_up_ns = now_ns;
    charges->event_due_ns = 0;
    if (in_range)
        charges->tracing_ns += tracing_ns;
    if (charges->doing.demand == DEMAND_CONTENTION || charges->doing.demand == DEMAND_SPINNING)
        strand_add_lock_wait(strand, &charges->doing, passed_ns);
    if (charges->doing.demand != DEMAND_WORK)
        return;

    /* A spawn's cost is a mean, so what one short gap cannot hold is left for the next. */
    const double spawning_ns = MIN(charges->spawn_due_ns, passed_ns - tracing_ns);
    charges->spawn_due_ns -= spawning_ns;
    if (in_range)
        charges->spawning_ns += spawning_ns;
    strand->own_ns += passed_ns;
    strand->tracing_ns += tracing_ns;
    strand->spawning_ns += spawning_ns;
}

/* Attributes what the thread was charged since the last switch, and charges it for `next`. */
void charges_switch(struct thread_charges *charges, const struct classification *next,
                    const struct loss_sites *sites);

/* A wait on a condition is a dependency if another thread ended it, and a sleep if it timed out.
 * While this is true, pass each of the thread's steps to charges_resolve(). */
static inline bool charges_are_unresolved(const struct thread_charges *charges)
{
    return charges->condition.lost_ns > 0;
}

void charges_resolve(struct thread_charges *charges, const struct step *step);

#endif
