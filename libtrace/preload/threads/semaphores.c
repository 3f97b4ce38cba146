/* Semaphores. One that is posted only by a thread that took it is a lock. Any other signals. */
#include <semaphore.h>

#include "preload/threads/boehm.h"
#include "preload/threads/locks.h"
#include "preload/threads/roles.h"
#include "preload/threads/wait.h"
#include "preload/threads/wakes.h"

enum { TAKEN_COUNT = sizeof self->taken_semaphores / sizeof self->taken_semaphores[0] };

REAL_EXPORT int sem_init(sem_t *semaphore, int shared, unsigned value)
{
    boehm_attach_if_caller(REAL_CALLER);
    role_forget(semaphore);
    return REAL(sem_init)(semaphore, shared, value);
}

/* Reads glibc's count, which is the low half of the first word where that has 64 bits, and else
 * lies above one flag. Not sem_trywait(), which is no cancellation point; and not sem_getvalue(),
 * which ThreadSanitizer takes for an ordering between threads. */
static bool is_empty(const sem_t *semaphore)
{
    const unsigned long word =
        (unsigned long)__atomic_load_n(&semaphore->__align, __ATOMIC_RELAXED);
    return (sizeof word == sizeof(uint64_t) ? (uint32_t)word : word >> 1) == 0;
}

/* Returns `result`, that of the real call. */
static int note_if_taken(const sem_t *semaphore, int result)
{
    if (result == 0 && wait_recording() && role_of(semaphore) != ROLE_SIGNAL) {
        for (size_t i = TAKEN_COUNT - 1; i > 0; i--)
            self->taken_semaphores[i] = self->taken_semaphores[i - 1];
        self->taken_semaphores[0] = hash_address((uintptr_t)semaphore);
    }
    return result;
}

static bool gives_back(const sem_t *semaphore)
{
    for (size_t i = 0; i < TAKEN_COUNT; i++) {
        if (self->taken_semaphores[i] == hash_address((uintptr_t)semaphore)) {
            self->taken_semaphores[i] = 0;
            return true;
        }
    }
    return false;
}

/* With a bad deadline, the real function fails before it touches the semaphore. */
#define WRAP_WAIT_FOR(name, parameters, arguments, is_valid)                                       \
    REAL_EXPORT int name parameters                                                                \
    {                                                                                              \
        __typeof__(&(name)) const real = REAL(name);                                               \
        if (!(is_valid) || !is_empty(object) || !wait_is_programs(REAL_CALLER))                    \
            return note_if_taken(object, real arguments);                                          \
        const uint32_t reason =                                                                    \
            role_of(object) == ROLE_LOCK ? EMBER_REASON_LOCK : EMBER_REASON_CONDITION;             \
        const struct waiter waiter = waiter_begin(reason, object, REAL_CALLER);                    \
        const int result = real arguments;                                                         \
        waiter_end(&waiter, result == 0);                                                          \
        return note_if_taken(object, result);                                                      \
    }

/* clang-format off */
WRAP_WAIT_FOR(sem_wait, (sem_t *object), (object), true)
WRAP_WAIT_FOR(sem_timedwait, (sem_t *object, const struct timespec *until), (object, until),
              deadline_is_valid(CLOCK_REALTIME, until))
WRAP_WAIT_FOR(sem_clockwait, (sem_t *object, clockid_t clock, const struct timespec *until),
              (object, clock, until), deadline_is_valid(clock, until))
/* clang-format on */

/* A signal handler may post on a thread that has recorded nothing, and so has taken nothing. */
REAL_EXPORT int sem_post(sem_t *object)
{
    if (ember_wants(EMBER_CLASS_WAITS))
        role_note(object, self_exists() && gives_back(object) ? ROLE_LOCK : ROLE_SIGNAL);
    if (wake_awaited(object))
        wake_post(object, false, REAL_CALLER);
    return REAL(sem_post)(object);
}
