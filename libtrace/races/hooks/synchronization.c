/* The locks, conditions, semaphores, barriers and one-time calls of POSIX and C11 threads. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

#include "races/core/table.h"
#include "races/hooks/hook.h"

/* Runs the statement that follows unless the caller is unchecked, or is a language's runtime. */
#define IF_PROGRAMS(thread, code)                                                                  \
    WITH_THREAD(thread, module_kind_at(code) != MODULE_RUNTIME ? thread_try_enter_checked() : NULL)

/* What a library that was built without the flags does under its lock cannot be seen, so that may
 * always be a handoff. But in a task of the C API such a library is the scheduler, and its queues
 * order nothing. */
static void taken(const volatile void *lock, uint64_t mode, uintptr_t code)
{
    IF_PROGRAMS (thread, code) {
        lock_taken(thread, (uintptr_t)lock | mode);
        if (module_kind_at(code) == MODULE_UNCHECKED && thread->task->kind != STRAND_API_TASK)
            lock_follow(thread, (uintptr_t)lock);
    }
}

static void releasing(const volatile void *lock, uintptr_t code)
{
    IF_PROGRAMS (thread, code)
        lock_releasing(thread, (uintptr_t)lock);
}

static void acquire(const void *object, uintptr_t code)
{
    IF_PROGRAMS (thread, code)
        acquire_at(thread, (uintptr_t)object);
}

static void release(const void *object, uintptr_t code)
{
    IF_PROGRAMS (thread, code)
        release_at(thread, (uintptr_t)object);
}

/* clang-format off */
#define UNTIMED (), ()
#define TIMED (, const struct timespec *limit), (, limit)
#define CLOCKED (, clockid_t clock, const struct timespec *limit), (, clock, limit)
/* clang-format on */

#define WRAP_TAKE(...) WRAP_TAKE_(__VA_ARGS__)
#define WRAP_TAKE_(name, type, mode, parameters, arguments)                                        \
    HOOK(int, name, (type * lock SPREAD parameters))                                               \
    {                                                                                              \
        const int error = REAL(name)(lock SPREAD arguments);                                       \
        if (error == 0 || error == EOWNERDEAD)                                                     \
            taken(lock, mode, CALLER);                                                             \
        return error;                                                                              \
    }

#define WRAP_RELEASE(name, type)                                                                   \
    HOOK(int, name, (type * lock))                                                                 \
    {                                                                                              \
        releasing(lock, CALLER);                                                                   \
        return REAL(name)(lock);                                                                   \
    }

#define WRAP_DESTROY(name, type)                                                                   \
    HOOK(int, name, (type * lock))                                                                 \
    {                                                                                              \
        const int error = REAL(name)(lock);                                                        \
        if (error == 0)                                                                            \
            IF_CHECKED (thread)                                                                    \
                lock_reset((uintptr_t)lock);                                                       \
        return error;                                                                              \
    }

WRAP_TAKE(pthread_mutex_lock, pthread_mutex_t, 0, UNTIMED)
WRAP_TAKE(pthread_mutex_trylock, pthread_mutex_t, 0, UNTIMED)
WRAP_TAKE(pthread_mutex_timedlock, pthread_mutex_t, 0, TIMED)
WRAP_TAKE(pthread_mutex_clocklock, pthread_mutex_t, 0, CLOCKED)
WRAP_TAKE(pthread_spin_lock, pthread_spinlock_t, 0, UNTIMED)
WRAP_TAKE(pthread_spin_trylock, pthread_spinlock_t, 0, UNTIMED)
WRAP_TAKE(pthread_rwlock_wrlock, pthread_rwlock_t, 0, UNTIMED)
WRAP_TAKE(pthread_rwlock_trywrlock, pthread_rwlock_t, 0, UNTIMED)
WRAP_TAKE(pthread_rwlock_timedwrlock, pthread_rwlock_t, 0, TIMED)
WRAP_TAKE(pthread_rwlock_clockwrlock, pthread_rwlock_t, 0, CLOCKED)
WRAP_TAKE(pthread_rwlock_rdlock, pthread_rwlock_t, LOCK_SHARED, UNTIMED)
WRAP_TAKE(pthread_rwlock_tryrdlock, pthread_rwlock_t, LOCK_SHARED, UNTIMED)
WRAP_TAKE(pthread_rwlock_timedrdlock, pthread_rwlock_t, LOCK_SHARED, TIMED)
WRAP_TAKE(pthread_rwlock_clockrdlock, pthread_rwlock_t, LOCK_SHARED, CLOCKED)
WRAP_TAKE(mtx_lock, mtx_t, 0, UNTIMED)
WRAP_TAKE(mtx_trylock, mtx_t, 0, UNTIMED)
WRAP_TAKE(mtx_timedlock, mtx_t, 0, TIMED)
WRAP_RELEASE(pthread_mutex_unlock, pthread_mutex_t)
WRAP_RELEASE(pthread_spin_unlock, pthread_spinlock_t)
WRAP_RELEASE(pthread_rwlock_unlock, pthread_rwlock_t)
WRAP_RELEASE(mtx_unlock, mtx_t)
WRAP_DESTROY(pthread_mutex_destroy, pthread_mutex_t)
WRAP_DESTROY(pthread_rwlock_destroy, pthread_rwlock_t)

/* A wait comes after the signal, and after whoever changed the condition under the lock. Some
 * processors have two versions of pthread's functions, of which programs use the later. */
#define WRAP_WAIT(...) WRAP_WAIT_(__VA_ARGS__)
#define WRAP_WAIT_(name, condition_type, lock_type, parameters, arguments)                         \
    HOOK(int, name, (condition_type * condition, lock_type * lock SPREAD parameters))              \
    {                                                                                              \
        releasing(lock, CALLER);                                                                   \
        const int error = REAL_VERSION(name, "GLIBC_2.3.2")(condition, lock SPREAD arguments);     \
        IF_PROGRAMS (thread, CALLER) {                                                             \
            lock_taken(thread, (uintptr_t)lock);                                                   \
            lock_follow(thread, (uintptr_t)lock);                                                  \
            acquire_at(thread, (uintptr_t)condition);                                              \
        }                                                                                          \
        return error;                                                                              \
    }

#define WRAP_SIGNAL(name, type)                                                                    \
    HOOK(int, name, (type * object))                                                               \
    {                                                                                              \
        release(object, CALLER);                                                                   \
        return REAL_VERSION(name, "GLIBC_2.3.2")(object);                                          \
    }

WRAP_WAIT(pthread_cond_wait, pthread_cond_t, pthread_mutex_t, UNTIMED)
WRAP_WAIT(pthread_cond_timedwait, pthread_cond_t, pthread_mutex_t, TIMED)
WRAP_WAIT(pthread_cond_clockwait, pthread_cond_t, pthread_mutex_t, CLOCKED)
WRAP_WAIT(cnd_wait, cnd_t, mtx_t, UNTIMED)
WRAP_WAIT(cnd_timedwait, cnd_t, mtx_t, TIMED)
WRAP_SIGNAL(pthread_cond_signal, pthread_cond_t)
WRAP_SIGNAL(pthread_cond_broadcast, pthread_cond_t)
WRAP_SIGNAL(cnd_signal, cnd_t)
WRAP_SIGNAL(cnd_broadcast, cnd_t)
WRAP_SIGNAL(sem_post, sem_t)

#define WRAP_SEMAPHORE(...) WRAP_SEMAPHORE_(__VA_ARGS__)
#define WRAP_SEMAPHORE_(name, parameters, arguments)                                               \
    HOOK(int, name, (sem_t * semaphore SPREAD parameters))                                         \
    {                                                                                              \
        const int result = REAL(name)(semaphore SPREAD arguments);                                 \
        if (result == 0)                                                                           \
            acquire(semaphore, CALLER);                                                            \
        return result;                                                                             \
    }

WRAP_SEMAPHORE(sem_wait, UNTIMED)
WRAP_SEMAPHORE(sem_trywait, UNTIMED)
WRAP_SEMAPHORE(sem_timedwait, TIMED)
WRAP_SEMAPHORE(sem_clockwait, CLOCKED)

/* A quick thread may arrive for the next round before a slow one has left this. So rounds take
 * turns between two syncs. */
struct barrier {
    struct entry entry;
    uint32_t size; /* 0 if another process set it up */
    _Atomic uint64_t arrivals;
    struct sync rounds[2];
};

static struct shared_table barriers;

HOOK(int, pthread_barrier_init,
     (pthread_barrier_t * address, const pthread_barrierattr_t *attributes, unsigned size))
{
    IF_OUTSIDE (thread) {
        struct barrier *barrier = shared_table_get(&barriers, (uintptr_t)address, sizeof *barrier);
        barrier->size = size;
        barrier->arrivals = 0;
        sync_clear(&barrier->rounds[0]);
        sync_clear(&barrier->rounds[1]);
    }
    return REAL(pthread_barrier_init)(address, attributes, size);
}

HOOK(int, pthread_barrier_wait, (pthread_barrier_t * address))
{
    struct sync *round = NULL;
    IF_OUTSIDE (thread) {
        struct barrier *barrier = shared_table_get(&barriers, (uintptr_t)address, sizeof *barrier);
        round = &barrier->rounds[barrier->size != 0 ? barrier->arrivals++ / barrier->size % 2 : 0];
        if (thread->task->unchecked == 0)
            sync_release(round, task_past(thread));
    }
    const int result = REAL(pthread_barrier_wait)(address);
    if (round != NULL)
        IF_CHECKED (thread)
            sync_acquire(round, &thread->task->strand);
    return result;
}

static THREAD_LOCAL struct once {
    void (*body)(void);
    const void *flag;
} once;

static void run_once(void)
{
    const struct once own = once;
    own.body();
    IF_CHECKED (thread)
        release_at(thread, (uintptr_t)own.flag);
}

/* A library's own one-time set-up is not seen, and so needs no order. */
HOOK(int, pthread_once, (pthread_once_t * flag, void (*body)(void)))
{
    if (module_kind_at(CALLER) != MODULE_CHECKED &&
        module_kind_at((uintptr_t)body) != MODULE_CHECKED)
        return REAL(pthread_once)(flag, body);
    once = (struct once){body, flag};
    const int error = REAL(pthread_once)(flag, run_once);
    IF_CHECKED (thread)
        acquire_at(thread, (uintptr_t)flag);
    return error;
}

HOOK(void, call_once, (once_flag * flag, void (*body)(void)))
{
    once = (struct once){body, flag};
    REAL(call_once)(flag, run_once);
    acquire(flag, CALLER);
}
