/* Condition variables and barriers: the waits that another thread ends. */
#include <pthread.h>
#include <threads.h>

#include "preload/threads/boehm.h"
#include "preload/threads/locks.h"
#include "preload/threads/objects.h"
#include "preload/threads/wait.h"
#include "preload/threads/wakes.h"

/* Where glibc is older than 2.3.2 it keeps functions for an older layout of pthread_cond_t. Only
 * calls to the newer ones may come here, or one object would be used in both ways. */
#if defined(__x86_64__) || defined(__i386__)
#define NEW_LAYOUT "GLIBC_2.3.2"
#define EXPORT_NEW_LAYOUT(name) REAL_EXPORT_AS(wrap_##name, #name "@" NEW_LAYOUT);
#else
#define NEW_LAYOUT NULL
#define EXPORT_NEW_LAYOUT(name) EXPORT_PLAIN(name)
#endif
#define EXPORT_PLAIN(name) REAL_EXPORT __typeof__(name) name __attribute__((alias("wrap_" #name)));

#define WRAP_CONDITION_WAIT(name, parameters, arguments, version, export)                          \
    REAL_EXPORT int wrap_##name parameters                                                         \
    {                                                                                              \
        __typeof__(&(name)) const real = REAL_VERSION(name, version);                              \
        lock_releasing(mutex, REAL_CALLER);                                                        \
        if (!wait_is_programs(REAL_CALLER)) {                                                      \
            boehm_marker_rests();                                                                  \
            const int result = real arguments;                                                     \
            boehm_marker_wakes();                                                                  \
            return result;                                                                         \
        }                                                                                          \
        const struct waiter waiter = waiter_begin(EMBER_REASON_CONDITION, object, REAL_CALLER);    \
        const int result = real arguments;                                                         \
        waiter_end(&waiter, result == 0);                                                          \
        return result;                                                                             \
    }                                                                                              \
    export(name)

#define WRAP_WAKE(name, type, all, version, export)                                                \
    REAL_EXPORT int wrap_##name(type *object)                                                      \
    {                                                                                              \
        if (wake_awaited(object))                                                                  \
            wake_post(object, all, REAL_CALLER);                                                   \
        return REAL_VERSION(name, version)(object);                                                \
    }                                                                                              \
    export(name)

/* clang-format off */
WRAP_CONDITION_WAIT(pthread_cond_wait, (pthread_cond_t *object, pthread_mutex_t *mutex),
                    (object, mutex), NEW_LAYOUT, EXPORT_NEW_LAYOUT)
WRAP_CONDITION_WAIT(pthread_cond_timedwait,
                    (pthread_cond_t *object, pthread_mutex_t *mutex, const struct timespec *until),
                    (object, mutex, until), NEW_LAYOUT, EXPORT_NEW_LAYOUT)
WRAP_CONDITION_WAIT(pthread_cond_clockwait,
                    (pthread_cond_t *object, pthread_mutex_t *mutex, clockid_t clock,
                     const struct timespec *until),
                    (object, mutex, clock, until), NULL, EXPORT_PLAIN)
WRAP_WAKE(pthread_cond_signal, pthread_cond_t, false, NEW_LAYOUT, EXPORT_NEW_LAYOUT)
WRAP_WAKE(pthread_cond_broadcast, pthread_cond_t, true, NEW_LAYOUT, EXPORT_NEW_LAYOUT)

WRAP_CONDITION_WAIT(cnd_wait, (cnd_t *object, mtx_t *mutex), (object, mutex), NULL, EXPORT_PLAIN)
WRAP_CONDITION_WAIT(cnd_timedwait, (cnd_t *object, mtx_t *mutex, const struct timespec *until),
                    (object, mutex, until), NULL, EXPORT_PLAIN)
WRAP_WAKE(cnd_signal, cnd_t, false, NULL, EXPORT_PLAIN)
WRAP_WAKE(cnd_broadcast, cnd_t, true, NULL, EXPORT_PLAIN)
/* clang-format on */

enum { ROUND_BITS = 32 };

REAL_EXPORT int pthread_barrier_init(pthread_barrier_t *barrier, const pthread_barrierattr_t *attr,
                                     unsigned count)
{
    const int result = REAL(pthread_barrier_init)(barrier, attr, count);
    if (result != 0)
        return result;
    /* Other processes' arrivals cannot be counted, so a shared barrier has no rounds. */
    int sharing = PTHREAD_PROCESS_PRIVATE;
    if (attr != NULL)
        pthread_barrierattr_getpshared(attr, &sharing);
    objects_put((uintptr_t)barrier, objects_fresh_number(),
                sharing == PTHREAD_PROCESS_PRIVATE ? count : 0);
    return 0;
}

/* The key of the round that this arrival belongs to, or 0. Unrecorded arrivals count too. */
static uint64_t arrive(const pthread_barrier_t *barrier)
{
    struct known_object *entry = objects_find((uintptr_t)barrier);
    const uint32_t parties = entry != NULL ? atomic_load(&entry->parties) : 0;
    if (parties == 0)
        return 0;
    const uint32_t round = (uint32_t)(atomic_fetch_add(&entry->arrivals, 1) / parties);
    return key_in(KEY_BARRIER, atomic_load(&entry->number) << ROUND_BITS | round);
}

REAL_EXPORT int pthread_barrier_wait(pthread_barrier_t *barrier)
{
    const uint64_t key = arrive(barrier);
    const bool is_recorded = wait_is_programs(REAL_CALLER);
    if (key != 0 && wait_recording())
        ember_post(key, 0);
    if (is_recorded)
        wait_begin(EMBER_REASON_BARRIER, (uintptr_t)barrier, REAL_CALLER);
    const int result = REAL(pthread_barrier_wait)(barrier);
    if (is_recorded)
        wait_end();
    if (key != 0 && is_recorded)
        ember_await(key);
    return result;
}
