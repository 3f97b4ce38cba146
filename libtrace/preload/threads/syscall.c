/* Calls through syscall(): the futexes of Rust, C++20 and GLib, and what else bears on recording.
 */
#include <errno.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/threads/probe.h"
#include "preload/threads/wakes.h"

enum {
    ARGUMENTS = 6,
    CONTENDED = 2, /* a futex mutex is 0 when free, 1 when held, and 2 when held with waiters */
    TRAIT_BITS = 10,
};

static long pass_on(long number, const long *with)
{
    return REAL(syscall)(number, with[0], with[1], with[2], with[3], with[4], with[5]);
}

/* Rust's mutex always sleeps in this one way. So may its condition variable, on a counter, but a
 * call that was ever seen to expect another value is known to be no mutex. */
static uint32_t reason_for(const long *with, const void *caller)
{
    static atomic_bool expects_others[1 << TRAIT_BITS]; /* relaxed: a hint, by the call's hash */
    if ((int)with[1] != FUTEX_WAIT_BITSET_PRIVATE || with[3] != 0)
        return EMBER_REASON_CONDITION;
    atomic_bool *trait = &expects_others[hash_address((uintptr_t)caller) >> (64 - TRAIT_BITS)];
    if (atomic_load_explicit(trait, memory_order_relaxed))
        return EMBER_REASON_CONDITION;
    if ((uint32_t)with[2] == CONTENDED)
        return EMBER_REASON_LOCK;
    atomic_store_explicit(trait, true, memory_order_relaxed);
    return EMBER_REASON_CONDITION;
}

static long futex_wait(uint32_t reason, const long *with, const void *caller)
{
    if (!wait_is_programs(caller))
        return pass_on(SYS_futex, with);
    const struct waiter waiter = waiter_begin(reason, (const void *)with[0], caller);
    const long result = pass_on(SYS_futex, with);
    waiter_end(&waiter, result == 0 || errno == EAGAIN);
    return result;
}

static long futex(const long *with, const void *caller)
{
    const void *word = (const void *)with[0];
    switch ((int)with[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return futex_wait(reason_for(with, caller), with, caller);
    case FUTEX_LOCK_PI:
        return futex_wait(EMBER_REASON_LOCK, with, caller);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
    case FUTEX_UNLOCK_PI:
        if (wake_awaited(word))
            wake_post(word, (int)with[2] != 1, caller);
        break;
    default:
        break;
    }
    return pass_on(SYS_futex, with);
}

/* Like the real one, this takes six arguments whatever the call needs. */
REAL_EXPORT long syscall(long number, ...)
{
    long with[ARGUMENTS];
    va_list list;
    va_start(list, number);
    for (size_t i = 0; i < ARGUMENTS; i++)
        with[i] = va_arg(list, long);
    va_end(list);

    switch (number) {
    case SYS_futex:
        return futex(with, REAL_CALLER);
    case SYS_io_getevents:
    case SYS_io_uring_enter: {
        const struct probe probe = probe_begin(-1, false, REAL_CALLER);
        const long result = pass_on(number, with);
        probe_end(&probe);
        return result;
    }
    case SYS_seccomp:
        probe_stop();
        break;
    default:
        break;
    }
    return pass_on(number, with);
}

REAL_EXPORT int prctl(int option, ...)
{
    unsigned long with[4];
    va_list list;
    va_start(list, option);
    for (size_t i = 0; i < 4; i++)
        with[i] = va_arg(list, unsigned long);
    va_end(list);

    if (option == PR_SET_SECCOMP)
        probe_stop();
    return REAL(prctl)(option, with[0], with[1], with[2], with[3]);
}
