/* Shows why a Go program's threads have nothing to run.
 *
 * A goroutine that blocks on a mutex or a channel is on no thread, and the thread that it left
 * sleeps in the scheduler. So the sample of such a thread gets the stack of a blocked goroutine,
 * one for each thread, and those that wait for a lock first. They are read from the process's
 * memory as it runs, and a stack is kept only if it is whole and its goroutine has not moved
 * meanwhile. */
#ifndef ANALYZER_RECORDER_SAMPLING_GOROUTINES_H
#define ANALYZER_RECORDER_SAMPLING_GOROUTINES_H

#include "recorder/sampling/unwind.h"

struct ember_sampled_thread;
struct goroutines;

/* For a thread that is asleep: the stack to show in place of its own, or NULL. It lasts until the
 * next round. */
struct backtrace *goroutines_stand_in(struct ember_sampled_thread *thread, int64_t time_ns);

/* The above makes a process's `goroutines`, once it proves to be a Go program. */
void goroutines_destroy(struct goroutines *goroutines);

#endif
