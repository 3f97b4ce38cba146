/* Calls through syscall(): the futexes of Rust, C++20 and GLib, and what else bears on recording.
 */
#include <errno.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/threads/probe.h"
#include "preload/threads/roles.h"
#include "preload/threads/sandbox.h"
#include "preload/threads/wakes.h"

/* A futex mutex is 0 when free, 1 when held, and 2 when held with waiters. */
enum { CONTENDED = 2 };

static long pass_on(long number, const long *arguments)
{
    return REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3],
                         arguments[4], arguments[5]);
}

/* A mutex always sleeps on CONTENDED with no timeout, and its holder wakes one thread. A counter
 * may happen to be 2 as well, so code that has ever waited in another way is taken for no mutex.
 * Until it is first woken, code has the benefit of the doubt only if its futex is private, as those
 * of Rust and GLib are. libstdc++ has its latches and atomics wait on shared ones. */
static uint32_t reason_for(const long *arguments, const void *caller)
{
    if ((uint32_t)arguments[2] != CONTENDED || arguments[3] != 0)
        role_note(caller, ROLE_SIGNAL);
    const enum role role = role_of(caller);
    return role == ROLE_LOCK || (role == ROLE_UNKNOWN && (arguments[1] & FUTEX_PRIVATE_FLAG) != 0)
               ? EMBER_REASON_LOCK
               : EMBER_REASON_CONDITION;
}

static long futex_wait(uint32_t reason, const long *arguments, const void *caller)
{
    if (!wait_is_programs(caller))
        return pass_on(SYS_futex, arguments);
    const struct waiter waiter = waiter_begin(reason, (const void *)arguments[0], caller);
    const long result = pass_on(SYS_futex, arguments);
    const enum waking waking = waiter_end(&waiter, result == 0 || errno == EAGAIN);
    if (waking != WAKING_UNKNOWN)
        role_note(caller, waking == WAKING_ONE ? ROLE_LOCK : ROLE_SIGNAL);
    return result;
}

static long futex(const long *arguments, const void *caller)
{
    const void *word = (const void *)arguments[0];
    switch ((int)arguments[1] & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return futex_wait(reason_for(arguments, caller), arguments, caller);
    case FUTEX_LOCK_PI:
        return futex_wait(EMBER_REASON_LOCK, arguments, caller);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
    case FUTEX_UNLOCK_PI:
        if (wake_awaited(word))
            wake_post(word, (int)arguments[2] != 1, caller);
        break;
    default:
        break;
    }
    return pass_on(SYS_futex, arguments);
}

/* For seccomp() and prctl(). Libraries also call them with no filter, to learn what they can do. */
static long set_sandbox(long number, const long *arguments)
{
    const bool is_prctl = number == SYS_prctl;
    const bool is_strict = is_prctl ? (int)arguments[1] == SECCOMP_MODE_STRICT
                                    : (int)arguments[0] == SECCOMP_SET_MODE_STRICT;
    const bool has_filter =
        arguments[2] != 0 && (is_prctl || (int)arguments[0] == SECCOMP_SET_MODE_FILTER);
    if (!is_strict && !has_filter)
        return pass_on(number, arguments);
    sandbox_begin();
    const long result = pass_on(number, arguments);
    sandbox_end(result >= 0, is_strict ? NULL : (const struct sock_fprog *)arguments[2]);
    return result;
}

__attribute__((noinline)) static long observe(long number, const long *arguments,
                                              const void *caller)
{
    switch (number) {
    case SYS_futex:
        return futex(arguments, caller);
    case SYS_io_getevents:
    case SYS_io_uring_enter: {
        const struct probe probe = probe_begin(-1, false, caller);
        const long result = pass_on(number, arguments);
        probe_end(&probe);
        return result;
    }
    default:
        return set_sandbox(number, arguments);
    }
}

/* Like the real one, this takes six arguments whatever the call needs. They are declared, and not a
 * variable list, which would take 200 bytes of stack. Linux's ABIs pass integers alike either way.
 */
REAL_EXPORT long wrap_syscall(long number, long a, long b, long c, long d, long e,
                              long f) __asm__("syscall");
REAL_EXPORT long wrap_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    if (number == SYS_futex || number == SYS_io_getevents || number == SYS_io_uring_enter ||
        number == SYS_seccomp || (number == SYS_prctl && (int)a == PR_SET_SECCOMP))
        return observe(number, (const long[]){a, b, c, d, e, f}, REAL_CALLER);
    return REAL(syscall)(number, a, b, c, d, e, f);
}

REAL_EXPORT int prctl(int option, ...)
{
    unsigned long arguments[4];
    va_list list;
    va_start(list, option);
    for (size_t i = 0; i < 4; i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);

    if (option == PR_SET_SECCOMP)
        return (int)set_sandbox(SYS_prctl,
                                (const long[6]){option, (long)arguments[0], (long)arguments[1]});
    return REAL(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
}
