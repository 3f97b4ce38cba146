/* The times at which each thread's code bears on one cause of lost cores, as `explain` finds them.
 *
 * Cores are lost in two ways. In the first, they stand empty until one thread has done its work, as
 * in serial code. The running code to keep is then that thread's, and the waits are all the
 * others'. In the second, a thread loses its own core, as to a lock. The wait to keep is then that
 * thread's, and the running code is whatever ran meanwhile, such as the lock's holder. But where
 * the loss is time that the thread itself spends running, such as overhead, only that thread's code
 * is kept. */
#ifndef ANALYZER_ANALYSIS_PROFILE_CAUSE_TIMES_H
#define ANALYZER_ANALYSIS_PROFILE_CAUSE_TIMES_H

#include "analysis/profile/profile.h"

struct cause_times;

/* For the options' cause, state and range. */
struct cause_times *cause_times_create(const struct trace_metadata *metadata,
                                       const struct profile_options *options,
                                       const struct progress *progress, GError **error);
void cause_times_destroy(struct cause_times *times);

/* How much of a thread's time from from_ns to to_ns is among them. */
int64_t cause_times_overlap_ns(const struct cause_times *times, uint32_t thread, int64_t from_ns,
                               int64_t to_ns);

#endif
