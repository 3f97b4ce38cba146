/* Mutexes, read-write locks and spin locks. Each is tried first, and only a failure is a wait. */
#ifndef EMBER_PRELOAD_THREADS_LOCKS_H
#define EMBER_PRELOAD_THREADS_LOCKS_H

/* Call before this thread lets go of a lock, to tell those who wait for it who held it. */
void lock_releasing(const void *lock, const void *caller);

#endif
