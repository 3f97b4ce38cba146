/* Samples a thread that is asleep. /proc gives its call and stack pointer, and its stack is read
 * where it lies, so the thread is not touched. Call these with the sampler's lock. */
#ifndef ANALYZER_RECORDER_SAMPLING_SLEEPING_H
#define ANALYZER_RECORDER_SAMPLING_SLEEPING_H

#include "recorder/sampling/state.h"

/* Finds out where the thread sleeps, and keeps that in its `sleep`. False if it cannot. */
bool sleeping_look(struct ember_sampled_thread *thread);

/* Call it when the thread has run since. */
void sleeping_forget(struct ember_sampled_thread *thread);

#endif
