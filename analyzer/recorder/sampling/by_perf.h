/* Keeps a perf ring for each busy thread, and makes samples of what arrives in it.
 *
 * A ring misses two things that a stop sees: the kernel's time, for an ordinary user, and a stack
 * beyond the part that is copied. A thread that shows either is handed over to stops, until
 * it has shown neither for a second. Call these with the sampler's lock. */
#ifndef ANALYZER_RECORDER_SAMPLING_BY_PERF_H
#define ANALYZER_RECORDER_SAMPLING_BY_PERF_H

#include "recorder/sampling/state.h"

/* For a thread that has run since its last visit, and has taken `new_faults`. Returns whether a
 * ring samples it from now on. */
bool by_perf_sample(struct ember_sampled_thread *thread, int64_t new_faults);

/* Both do nothing for a thread without a ring. The second drops what has not been read. */
void by_perf_read(struct ember_sampled_thread *thread);
void by_perf_close(struct ember_sampled_thread *thread);

/* Call it for each sample that a stop gives. */
void by_perf_note_stop(struct ember_sampled_thread *thread, const struct snapshot *snapshot,
                       const struct backtrace *backtrace);

#endif
