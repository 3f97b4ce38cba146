#include "preload/threads/once.h"

#include <pthread.h>
#include <sys/single_threaded.h>
#include <threads.h>

#include "preload/threads/checkers.h"
#include "preload/threads/wait.h"
#include "preload/threads/wakes.h"

/* The bits of glibc's word. */
enum { IN_PROGRESS = 1, DONE = 2 };

/* Relaxed: a call that misses it is only not recorded. */
static atomic_bool is_understood;

REAL_DEFINE(real_once, pthread_once, NULL);

/* ThreadSanitizer has a pthread_once() of its own, which uses the word in another way. */
void once_start(void)
{
    atomic_store_explicit(&is_understood, is_in_libc(real_get(&real_once)), memory_order_relaxed);
}

static int pass_on(pthread_once_t *control, void (*routine)(void))
{
    return (__extension__(__typeof__(&pthread_once)) real_get(&real_once))(control, routine);
}

/* libc wakes the waiters as soon as this returns, so their note has to be left in here. */
static void run_routine(void)
{
    struct once_call *const call = self->once_call;
    self->once_call = call->outer;
    call->has_run = true;
    call->routine();
    if (wake_awaited(call->control))
        wake_post(call->control, true, call->caller);
}

static int try_to_run(pthread_once_t *control, void (*routine)(void), const void *caller)
{
    struct once_call call = {control, routine, caller, self->once_call, false};
    const uint64_t ticks = ember_now();
    self->once_call = &call;
    const int result = pass_on(control, run_routine);
    if (!call.has_run) { /* Another thread came just before. */
        self->once_call = call.outer;
        wait_since(ticks, EMBER_REASON_JOIN, (uintptr_t)control, caller);
    }
    return result;
}

__attribute__((noinline)) static int begin_once(pthread_once_t *control, void (*routine)(void),
                                                const void *caller)
{
    if (!atomic_load_explicit(&is_understood, memory_order_relaxed) || !wait_is_programs(caller))
        return pass_on(control, routine);
    if ((__atomic_load_n(control, __ATOMIC_RELAXED) & IN_PROGRESS) == 0)
        return try_to_run(control, routine, caller);
    const struct waiter waiter = waiter_begin(EMBER_REASON_JOIN, control, caller);
    const int result = pass_on(control, routine);
    waiter_end(&waiter, true);
    return result;
}

static inline int once(pthread_once_t *control, void (*routine)(void), const void *caller)
{
    return __libc_single_threaded || (__atomic_load_n(control, __ATOMIC_RELAXED) & DONE) != 0
               ? pass_on(control, routine)
               : begin_once(control, routine, caller);
}

REAL_EXPORT int pthread_once(pthread_once_t *control, void (*routine)(void))
{
    return once(control, routine, REAL_CALLER);
}

REAL_EXPORT void call_once(once_flag *flag, void (*routine)(void))
{
    if (atomic_load_explicit(&is_understood, memory_order_relaxed))
        once(&flag->__data, routine, REAL_CALLER);
    else
        REAL(call_once)(flag, routine);
}
