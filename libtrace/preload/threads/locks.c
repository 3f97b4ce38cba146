#include "preload/threads/locks.h"

#include <errno.h>
#include <pthread.h>
#include <sys/single_threaded.h>
#include <threads.h>

#include "preload/threads/runtime.h"
#include "preload/threads/wait.h"
#include "preload/threads/wakes.h"

enum {
    HELD_BITS = 3,
    /* In glibc's __kind: robust, priority-inheriting and priority-protected mutexes. */
    SPECIAL_KINDS = 16 | 32 | 64,
};

/* Where this thread last asked for a few locks. */
static THREAD_LOCAL struct taking {
    const void *lock, *caller;
} takings[1 << HELD_BITS];

static struct taking *taking_of(const void *lock)
{
    return &takings[hash_address((uintptr_t)lock) >> (64 - HELD_BITS)];
}

__attribute__((noinline)) static void tell_waiters(const void *lock, const void *caller)
{
    struct taking *taking = taking_of(lock);
    wake_release(lock, caller, taking->lock == lock ? taking->caller : NULL);
}

void lock_releasing(const void *lock, const void *caller)
{
    if (__builtin_expect(wake_awaited(lock), 0))
        tell_waiters(lock, caller);
}

/* What a look at a lock found, if it is not a trylock's own result. */
enum { SEEMS_FREE = -1 };

static inline int try_mutex(pthread_mutex_t *mutex)
{
    /* Without threads the real lock needs no atomic operation, and is cheaper than a try. Trying a
     * special mutex can have effects of its own. */
    if (__libc_single_threaded ||
        (__atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & SPECIAL_KINDS) != 0)
        return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) != 0 ? EBUSY : SEEMS_FREE;
    return REAL(pthread_mutex_trylock)(mutex);
}

static int try_mtx(mtx_t *mutex)
{
    return try_mutex((pthread_mutex_t *)mutex);
}

/* A bad clock or deadline can be an error even when the lock is free. */
static bool is_sound(clockid_t clock, const struct timespec *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) &&
           (deadline == NULL || (deadline->tv_nsec >= 0 && deadline->tv_nsec < 1000000000));
}

/* Boehm's allocation lock is the program's to wait for. An OpenMP runtime's locks are overhead. */
static bool is_contention(const void *caller)
{
    return wait_is_news() && runtime_at(caller) != RUNTIME_OPENMP;
}

/* The slow part is a function of its own, so that the fast one saves no registers for it. */
#define WRAP_LOCK(name, parameters, arguments, sound, attempt)                                     \
    __attribute__((noinline)) static int contended_##name(SPREAD parameters, const void *caller)   \
    {                                                                                              \
        if (!is_contention(caller))                                                                \
            return REAL(name) arguments;                                                           \
        const struct waiter waiter = waiter_begin(EMBER_REASON_LOCK, (const void *)lock, caller);  \
        const int result = REAL(name) arguments;                                                   \
        waiter_end(&waiter, result == 0);                                                          \
        return result;                                                                             \
    }                                                                                              \
    REAL_EXPORT int name parameters                                                                \
    {                                                                                              \
        if (ember_wants(EMBER_CLASS_WAITS) && (sound)) {                                           \
            *taking_of((const void *)lock) = (struct taking){(const void *)lock, REAL_CALLER};     \
            const int tried = attempt(lock);                                                       \
            if (tried == 0)                                                                        \
                return 0;                                                                          \
            if (tried == EBUSY)                                                                    \
                return contended_##name(SPREAD arguments, REAL_CALLER);                            \
        }                                                                                          \
        return REAL(name) arguments;                                                               \
    }

/* A lock with its two forms that have a deadline. */
#define WRAP_LOCKS(plain, timed, clocked, type, attempt)                                           \
    WRAP_LOCK(plain, (type * lock), (lock), true, attempt)                                         \
    WRAP_LOCK(timed, (type * lock, const struct timespec *deadline), (lock, deadline),             \
              is_sound(CLOCK_REALTIME, deadline), attempt)                                         \
    WRAP_LOCK(clocked, (type * lock, clockid_t clock, const struct timespec *deadline),            \
              (lock, clock, deadline), is_sound(clock, deadline), attempt)

/* A lock that a try took is known by where it is released, and not by an earlier taking. */
#define WRAP_UNLOCK(name, type)                                                                    \
    REAL_EXPORT int name(type *lock)                                                               \
    {                                                                                              \
        lock_releasing((const void *)lock, REAL_CALLER);                                           \
        taking_of((const void *)lock)->lock = NULL;                                                \
        return REAL(name)(lock);                                                                   \
    }

/* clang-format off */
WRAP_LOCKS(pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock,
           pthread_mutex_t, try_mutex)
WRAP_UNLOCK(pthread_mutex_unlock, pthread_mutex_t)

WRAP_LOCKS(pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
           pthread_rwlock_t, REAL(pthread_rwlock_tryrdlock))
WRAP_LOCKS(pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
           pthread_rwlock_t, REAL(pthread_rwlock_trywrlock))
WRAP_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t)

WRAP_LOCK(pthread_spin_lock, (pthread_spinlock_t *lock), (lock), true, REAL(pthread_spin_trylock))
WRAP_UNLOCK(pthread_spin_unlock, pthread_spinlock_t)

_Static_assert(thrd_success == 0, "a try's success is returned as it is");
WRAP_LOCK(mtx_lock, (mtx_t *lock), (lock), true, try_mtx)
WRAP_LOCK(mtx_timedlock, (mtx_t *lock, const struct timespec *deadline), (lock, deadline),
          is_sound(CLOCK_REALTIME, deadline), try_mtx)
WRAP_UNLOCK(mtx_unlock, mtx_t)
/* clang-format on */
