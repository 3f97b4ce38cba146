/* The events of locks and critical sections. A lock that nobody else wants leaves none.
 *
 * Most of these cannot be tried first. So the threads that hold or want a lock are counted beside
 * it, and a thread that finds another counted is about to wait. */
#ifndef EMBER_PRELOAD_OPENMP_LOCK_H
#define EMBER_PRELOAD_OPENMP_LOCK_H

#include "preload/openmp/construct.h"

enum lock_kind { LOCK_PLAIN, LOCK_NESTED, LOCK_CRITICAL };

/* Before and after a call that may block. `lock` is any number that tells it from the others. */
void lock_wanted(enum lock_kind kind, uintptr_t lock, const void *caller);
void lock_taken(enum lock_kind kind, uintptr_t lock, const void *caller);

/* Call after omp_test_lock() has taken the lock. */
void lock_taken_by_try(enum lock_kind kind, uintptr_t lock, const void *caller);

void lock_released(enum lock_kind kind, uintptr_t lock);

/* Around the wait of an `ordered` construct for the iterations before it. */
void ordered_wait_begin(const void *caller);
void ordered_wait_end(void);

/* Begins the same wait where an iteration or a loop chunk ends, unless the thread has had its turn.
 * One that passed the construct by must still wait for its turn, in order to hand that on. */
void ordered_finish_begin(const void *caller);

#endif
