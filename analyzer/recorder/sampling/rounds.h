/* The sampler's thread. Once a period, at a moment that varies, it visits a bounded number of
 * threads, so that its cost does not grow with theirs. */
#ifndef ANALYZER_RECORDER_SAMPLING_ROUNDS_H
#define ANALYZER_RECORDER_SAMPLING_ROUNDS_H

#include "recorder/sampling/state.h"

/* `user` is the sampler. This runs until its `is_closing` is set and woken. */
void *rounds_run(void *user);

#endif
