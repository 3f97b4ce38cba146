/* Follows a thread's CPU time and page faults, and adds what is new to what its samples owe it.
 * Call these with the sampler's lock. Both are false if the thread has gone. */
#ifndef ANALYZER_RECORDER_SAMPLING_TOTALS_H
#define ANALYZER_RECORDER_SAMPLING_TOTALS_H

#include "recorder/sampling/state.h"

bool totals_read_times(struct ember_sampled_thread *thread, int64_t now_ns);

/* Also notices an exec. */
bool totals_read_stat(struct ember_sampled_thread *thread, struct task_stat *stat,
                      int64_t *new_faults);

#endif
