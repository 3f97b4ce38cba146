/* Samples the call stacks of the threads that it is given, from outside their processes.
 *
 * One thread of its own visits them in rounds (rounds.c). A running thread is sampled through
 * perf_event_open() (by_perf.c) or by a brief ptrace stop (by_stop.c), and a sleeping one through
 * /proc (sleeping.c). Stacks are unwound at once, and queued for each thread in time order. The
 * thread's drain takes them from there, and their frames are named as it does so (naming.c).
 *
 * The total rate is bounded: with more than 8 busy CPUs each sample stands for more time. */
#ifndef ANALYZER_RECORDER_SAMPLING_SAMPLER_H
#define ANALYZER_RECORDER_SAMPLING_SAMPLER_H

#include <stdatomic.h>

#include "read/stacks.h"
#include "record/drain/sample_source.h"
#include "symbols/symbols.h"

/* Samples a second for each running thread. The default is no round number, so as not to beat with
 * a timer. */
enum { SAMPLER_DEFAULT_RATE = 99, SAMPLER_MAX_RATE = 10000 };

struct sampler_options {
    uint32_t rate;
    bool is_flight_recorder; /* which forgets its first notices, and may be flushed at any time */

    /* The first use of perf_event_open() takes 10 ms, so sampling waits for this. */
    const atomic_bool *perf_is_warm;

    /* Both must outlive the sampler. */
    struct symbols *symbols;
    struct ember_stacks *stacks;
};

struct sampler;

/* Call it with all signals blocked, and after the program has been started, since it sets a handler
 * for SIGSTKFLT. NULL sets errno. */
struct sampler *sampler_create(const struct sampler_options *options);

/* Remove every thread first. */
void sampler_destroy(struct sampler *sampler);

/* Call it while a new process waits to begin. A stop may have met its parent in the middle of the
 * fork, and must be over before the child can end: see could_wake_a_sibling() in by_stop.c. */
void sampler_await_parent(struct sampler *sampler, uint32_t child);

/* The first stacks of a run lack their lines until this is called (naming.h). Call it before new
 * stacks are written, on a thread that takes samples. */
void sampler_finish_names(struct sampler *sampler, bool is_urgent);

/* The threads that take samples from it name code, and so need a stack of SYMBOLS_STACK_BYTES. */
struct ember_sample_source sampler_source(struct sampler *sampler);

#endif
