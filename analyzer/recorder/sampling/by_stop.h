/* Decides when a running thread may be stopped, and makes a sample of each stop. Call these with
 * the sampler's lock. */
#ifndef ANALYZER_RECORDER_SAMPLING_BY_STOP_H
#define ANALYZER_RECORDER_SAMPLING_BY_STOP_H

#include "recorder/sampling/state.h"

/* Why the thread's process must not be stopped at present, or NOTICE_NONE. */
enum notice by_stop_obstacle(struct ember_sampled_thread *thread);

/* Whether the thread may be stopped now. If not, the trace is told why. */
bool by_stop_is_harmless(struct ember_sampled_thread *thread, const struct task_stat *stat);

/* For a thread that is runnable. If a stop is due and harmless, this asks for one, or gives the
 * thread a turn (turns.h). */
void by_stop_sample(struct ember_sampled_thread *thread, const struct task_stat *stat);

void by_stop_request(struct ember_sampled_thread *thread);

/* The sampler's stop_handler. */
void by_stop_handle(void *user, const struct snapshot *snapshot);

#endif
