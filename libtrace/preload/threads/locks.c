#include "preload/threads/locks.h"

#include <errno.h>
#include <pthread.h>
#include <sys/single_threaded.h>
#include <threads.h>

#include "preload/threads/checkers.h"
#include "preload/threads/runtime.h"
#include "preload/threads/wait.h"
#include "preload/threads/wakes.h"

enum {
    /* In glibc's __kind: robust, priority-inheriting and priority-protected mutexes. */
    SPECIAL_KINDS = 16 | 32 | 64,
    /* In glibc's __readers: the bit for a writer that holds the lock, and the count of readers. */
    WRITE_LOCKED = 2,
    READERS_SHIFT = 3,
};

static struct recent_lock *recent_lock_for(uint64_t lock_hash)
{
    return &self->recent_locks[lock_hash >> (64 - RECENT_LOCK_BITS)];
}

static inline void remember_caller(const void *lock, const void *caller)
{
    const uint64_t hash = hash_address((uintptr_t)lock);
    if (self_exists())
        *recent_lock_for(hash) = (struct recent_lock){hash, caller};
}

/* Or else a later trylock, which is not wrapped, would get the line of this locking. */
static inline void forget_caller(const void *lock)
{
    if (self_exists())
        recent_lock_for(hash_address((uintptr_t)lock))->lock_hash = 0;
}

__attribute__((noinline)) static void tell_waiters(const void *lock, const void *caller)
{
    if (!wait_recording())
        return;
    const uint64_t hash = hash_address((uintptr_t)lock);
    const struct recent_lock *recent = recent_lock_for(hash);
    wake_release(lock, caller, recent->lock_hash == hash ? recent->caller : NULL);
}

void lock_releasing(const void *lock, const void *caller)
{
    if (__builtin_expect(wake_awaited(lock), 0))
        tell_waiters(lock, caller);
}

/* A peek reads a lock's state without changing it, and returns EBUSY or this. */
enum { SEEMS_FREE = -1 };

static int peek_at_mutex(pthread_mutex_t *mutex)
{
    return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) != 0 ? EBUSY : SEEMS_FREE;
}

static int peek_to_read(pthread_rwlock_t *lock)
{
    const unsigned state = __atomic_load_n(&lock->__data.__readers, __ATOMIC_RELAXED);
    return (state & WRITE_LOCKED) != 0 ? EBUSY : SEEMS_FREE;
}

static int peek_to_write(pthread_rwlock_t *lock)
{
    const unsigned state = __atomic_load_n(&lock->__data.__readers, __ATOMIC_RELAXED);
    return (state & WRITE_LOCKED) != 0 || state >> READERS_SHIFT != 0 ? EBUSY : SEEMS_FREE;
}

static int peek_at_spin_lock(pthread_spinlock_t *lock)
{
#if defined(__x86_64__) || defined(__i386__)
    const int when_free = 1;
#else
    const int when_free = 0;
#endif
    return __atomic_load_n(lock, __ATOMIC_RELAXED) != when_free ? EBUSY : SEEMS_FREE;
}

/* How each kind of lock is tested: by a peek, or by its real trylock once that is known to be safe.
 * Relaxed: either will do. */
static struct {
    __typeof__(&pthread_mutex_trylock) _Atomic mutex;
    __typeof__(&pthread_rwlock_tryrdlock) _Atomic read, write;
    __typeof__(&pthread_spin_trylock) _Atomic spin;
} attempts = {peek_at_mutex, peek_to_read, peek_to_write, peek_at_spin_lock};

#define ATTEMPT(kind) atomic_load_explicit(&attempts.kind, memory_order_relaxed)

/* A tool between us and libc must see the call that the program made. ThreadSanitizer, for one,
 * does not check the order of locks that were only tried. */
void locks_start(void)
{
    if (!is_in_libc((const void *)REAL(pthread_mutex_lock)))
        return;
    attempts.mutex = REAL(pthread_mutex_trylock);
    attempts.read = REAL(pthread_rwlock_tryrdlock);
    attempts.write = REAL(pthread_rwlock_trywrlock);
    attempts.spin = REAL(pthread_spin_trylock);
}

static inline int try_mutex(pthread_mutex_t *mutex)
{
    /* Without threads the real lock needs no atomic operation, and is cheaper than a try. Trying a
     * special mutex can have effects of its own. */
    if (__libc_single_threaded ||
        (__atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED) & SPECIAL_KINDS) != 0)
        return peek_at_mutex(mutex);
    return ATTEMPT(mutex)(mutex);
}

static int try_mtx(mtx_t *mutex)
{
    return try_mutex((pthread_mutex_t *)mutex);
}

static bool clock_can_time_waits(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

bool deadline_is_valid(clockid_t clock, const struct timespec *deadline)
{
    return clock_can_time_waits(clock) && deadline != NULL && deadline->tv_nsec >= 0 &&
           deadline->tv_nsec < 1000000000;
}

/* A bad deadline is an error even when a read-write lock is free. A free mutex is taken without a
 * look at the deadline, which may then be any pointer at all. */
#define MUTEX_ACCEPTS(clock, deadline) clock_can_time_waits(clock)
#define RWLOCK_ACCEPTS(clock, deadline) deadline_is_valid(clock, deadline)

/* A wait for Boehm's allocation lock is the program's. One for an OpenMP runtime's lock is
 * overhead. */
static bool is_contention(const void *caller)
{
    return wait_is_wanted() && runtime_at(caller) != RUNTIME_OPENMP;
}

/* The slow part is a function of its own, so that the fast one saves no registers for it. */
#define WRAP_LOCK(name, parameters, arguments, is_valid, attempt)                                  \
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
        if (ember_wants(EMBER_CLASS_WAITS) && (is_valid)) {                                        \
            remember_caller((const void *)lock, REAL_CALLER);                                      \
            const int tried = attempt(lock);                                                       \
            if (tried == 0)                                                                        \
                return 0;                                                                          \
            if (tried == EBUSY)                                                                    \
                return contended_##name(SPREAD arguments, REAL_CALLER);                            \
        }                                                                                          \
        return REAL(name) arguments;                                                               \
    }

/* A lock with its two forms that have a deadline. */
#define WRAP_LOCKS(plain, timed, clocked, type, accepts, attempt)                                  \
    WRAP_LOCK(plain, (type * lock), (lock), true, attempt)                                         \
    WRAP_LOCK(timed, (type * lock, const struct timespec *deadline), (lock, deadline),             \
              accepts(CLOCK_REALTIME, deadline), attempt)                                          \
    WRAP_LOCK(clocked, (type * lock, clockid_t clock, const struct timespec *deadline),            \
              (lock, clock, deadline), accepts(clock, deadline), attempt)

#define WRAP_UNLOCK(name, type)                                                                    \
    REAL_EXPORT int name(type *lock)                                                               \
    {                                                                                              \
        lock_releasing((const void *)lock, REAL_CALLER);                                           \
        forget_caller((const void *)lock);                                                         \
        return REAL(name)(lock);                                                                   \
    }

/* clang-format off */
WRAP_LOCKS(pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock,
           pthread_mutex_t, MUTEX_ACCEPTS, try_mutex)
WRAP_UNLOCK(pthread_mutex_unlock, pthread_mutex_t)

WRAP_LOCKS(pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
           pthread_rwlock_t, RWLOCK_ACCEPTS, ATTEMPT(read))
WRAP_LOCKS(pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
           pthread_rwlock_t, RWLOCK_ACCEPTS, ATTEMPT(write))
WRAP_UNLOCK(pthread_rwlock_unlock, pthread_rwlock_t)

WRAP_LOCK(pthread_spin_lock, (pthread_spinlock_t *lock), (lock), true, ATTEMPT(spin))
WRAP_UNLOCK(pthread_spin_unlock, pthread_spinlock_t)

_Static_assert(thrd_success == 0, "a try's success is returned as it is");
WRAP_LOCK(mtx_lock, (mtx_t *lock), (lock), true, try_mtx)
WRAP_LOCK(mtx_timedlock, (mtx_t *lock, const struct timespec *deadline), (lock, deadline),
          true, try_mtx)
WRAP_UNLOCK(mtx_unlock, mtx_t)
/* clang-format on */
