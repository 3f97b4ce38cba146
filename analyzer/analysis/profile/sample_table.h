/* All of a trace's samples of running threads, in memory, so that the profile of any range needs no
 * reading. It takes 24 bytes a sample. A table never changes once made, so any thread may read it.
 */
#ifndef ANALYZER_ANALYSIS_PROFILE_SAMPLE_TABLE_H
#define ANALYZER_ANALYSIS_PROFILE_SAMPLE_TABLE_H

#include "analysis/profile/callgraph.h"
#include "model/change.h"

struct timed_sample {
    int64_t time_ns, duration_ns; /* it stands for so much CPU time before its own time */
    uint32_t stack;
    bool in_kernel;
    bool spins; /* its thread seemed to work, but only polled a lock or a flag */
};

struct timed_samples {
    struct timed_sample *items; /* in order of time */
    size_t count, capacity;
};

struct sample_table {
    struct timed_samples *threads; /* by index */
    uint32_t thread_count;
    uint32_t stack_count; /* every sample's stack is below this */
};

struct sample_table *sample_table_create(const struct trace_metadata *metadata,
                                         const struct progress *progress, GError **error);
void sample_table_destroy(struct sample_table *table);

/* The place of the first sample at or after a time, or the count. */
uint32_t timed_samples_seek(const struct timed_samples *samples, int64_t time_ns);

static inline bool sample_is_in_kernel(const struct sample *sample)
{
    return sample->state == EMBER_SAMPLE_SYSTEM || sample->state == EMBER_SAMPLE_FAULT;
}

#endif
