/* Mutexes, read-write locks and spin locks. Each is tested first, and only a taken one is a wait.
 */
#ifndef EMBER_PRELOAD_THREADS_LOCKS_H
#define EMBER_PRELOAD_THREADS_LOCKS_H

#include <stdbool.h>
#include <time.h>

/* Call from the constructor. */
void locks_start(void);

/* Whether libc accepts these for a timed wait. The deadline is read only if the clock is valid. */
bool deadline_is_valid(clockid_t clock, const struct timespec *deadline);

/* Call before this thread lets go of a lock, to tell those who wait for it who held it. */
void lock_releasing(const void *lock, const void *caller);

#endif
