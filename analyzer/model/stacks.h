/* Where a trace's call stacks came from, and what a sample belongs to. The model hands on each
 * sample as a CHANGE_SAMPLE, and a wait's stack in its activity. ember_trace_stack() gives the
 * frames. */
#ifndef ANALYZER_MODEL_STACKS_H
#define ANALYZER_MODEL_STACKS_H

#include "model/thread_state.h"

/* A sample of a sleeping thread stands for no more than this. So the time asleep in a range is told
 * by the samples up to this long after its end. */
#define LONGEST_SLEEP_SAMPLE_NS INT64_C(1000000000)

/* What a sample belongs to. A thread may be in one of each at once. */
enum owner_kind { OWNER_TASK, OWNER_REGION, OWNER_SPAN, OWNER_KIND_COUNT };

const char *owner_kind_name(enum owner_kind kind); /* "task" */

/* The innermost open task's run, region or span, or NULL. */
const struct activity *thread_owner(const struct thread_state *thread, enum owner_kind kind);

struct sampling {
    char *sources; /* "perf", or "perf+ptrace" if both were used; NULL if no sampler ran */
    uint64_t rate; /* the most samples a second that a running thread gave, or 0 */
    bool was_off;  /* the recording was told to take none */
};

struct sampling sampling_describe(const struct trace_metadata *metadata); /* free `sources` */

#endif
