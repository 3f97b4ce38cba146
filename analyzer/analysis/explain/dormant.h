/* The threads of a process that sit through world stops without a step. Each stop changes what
 * every thread demands, which would cost threads x stops. So the demands of these threads are set
 * aside and brought back as one, and each thread catches up when it next has a step.
 *
 * Their totals come out the same. But a wait of theirs stays one interval, stops and all, where the
 * wait of any other thread is cut at each stop. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_DORMANT_H
#define ANALYZER_ANALYSIS_EXPLAIN_DORMANT_H

#include "analysis/explain/charges.h"

/* All zero is none, with the world going. */
struct dormant_threads {
    /* Private. */
    uint32_t count;
    int64_t weights[DEMAND_KIND_COUNT];
    int64_t waiters[AWAITING_KIND_COUNT];

    /* What the division's totals and its clock gained during stops. While the world is stopped,
     * these hold that less the present totals and time. */
    struct charge missed[DEMAND_KIND_COUNT];
    int64_t missed_ns;

    struct charge gc_at_stop; /* the division's total */
    int64_t stopped_at_ns;
};

/* Each of these needs the world to be going. Add a thread just after its charges have switched. */
void dormant_add(struct dormant_threads *dormant, struct thread_charges *charges);
void dormant_remove(struct dormant_threads *dormant, struct thread_charges *charges);

void dormant_stop(struct dormant_threads *dormant, struct division *division);

/* Ends the stop, and returns what the threads lost to it, with no site or thread. */
struct loss dormant_resume(struct dormant_threads *dormant, struct division *division);

#endif
