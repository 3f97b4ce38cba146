/* Reads meaning into the Python frames of samples.
 *
 * Python makes its locks, conditions, queues and joins of one kind of semaphore, so the events of a
 * wait cannot tell them apart. The function that waits can. A running sample in a pool's own code
 * is the cost of passing jobs, and the workers of a pool share one kind of work. */
#ifndef ANALYZER_RUNTIMES_PYTHON_STACKS_H
#define ANALYZER_RUNTIMES_PYTHON_STACKS_H

#include "analysis/explain/samples.h"

/* A `judge`, as in struct runtime. */
void python_judge_samples(struct samples *samples, uint32_t process);

#endif
