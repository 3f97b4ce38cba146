/* Holds a mutex to the end of a block. Locks are not GLib's, because ThreadSanitizer cannot see
 * those. */
#ifndef ANALYZER_BASE_LOCK_H
#define ANALYZER_BASE_LOCK_H

#include <pthread.h>

static inline void release_held(pthread_mutex_t *const *held)
{
    pthread_mutex_unlock(*held);
}

#define HOLD_TO_END_OF_BLOCK(mutex)                                                                \
    __attribute__((cleanup(release_held))) pthread_mutex_t *const held = (mutex);                  \
    pthread_mutex_lock(held)

#endif
