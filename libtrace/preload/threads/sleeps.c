/* Calls whose whole purpose is to wait: for time to pass, a signal, a descriptor or a child. */
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <threads.h>
#include <time.h>
#include <unistd.h>

#include "preload/threads/runtime.h"
#include "preload/threads/wait.h"

/* What _FORTIFY_SOURCE calls instead. */
int __poll_chk(struct pollfd *fds, nfds_t count, int ms, size_t room);
int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *limit,
                const sigset_t *mask, size_t room);

#define WRAP_SLEEP(type, name, parameters, arguments)                                              \
    WRAP_WAIT(type, name, parameters, arguments, true, EMBER_REASON_SLEEP, 0)

/* With nothing to watch, these are sleeps. */
#define WRAP_POLL(name, parameters, arguments, blocks, count)                                      \
    WRAP_WAIT(int, name, parameters, arguments, blocks,                                            \
              (count) > 0 ? EMBER_REASON_IO : EMBER_REASON_SLEEP, 0)

#define WRAP_REAP(type, name, parameters, arguments, options)                                      \
    WRAP_WAIT(type, name, parameters, arguments, ((options)&WNOHANG) == 0, EMBER_REASON_JOIN, 0)

/* For a limit that the real function reads too, so that a bad pointer is fatal either way. */
static bool lasts(const struct timespec *limit)
{
    return limit == NULL || limit->tv_sec != 0 || limit->tv_nsec != 0;
}

/* The kernel checks a futex's timeout before its word, and this word never holds the value given.
 */
static bool kernel_accepts(const struct timespec *limit)
{
    static const uint32_t zero = 0;
    const int saved_errno = errno;
    REAL(syscall)(SYS_futex, &zero, (long)FUTEX_WAIT_PRIVATE, 1L, limit);
    const bool accepts = errno == EAGAIN;
    errno = saved_errno;
    return accepts;
}

/* For a limit that the real function hands to the kernel unread, so that a bad pointer is only
 * EFAULT. Most limits lie in the used part of the thread's stack, which is safe to read. */
static bool lasts_if_readable(const struct timespec *limit)
{
    if (limit == NULL || !wait_recording())
        return limit == NULL;
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0), at = (uintptr_t)limit;
    const bool is_on_stack = self->sites.bottom <= here && here <= at && at < self->sites.top;
    return (is_on_stack || kernel_accepts(limit)) && lasts(limit);
}

/* clang-format off */
WRAP_SLEEP(unsigned, sleep, (unsigned seconds), (seconds))
WRAP_SLEEP(int, usleep, (useconds_t us), (us))
WRAP_SLEEP(int, nanosleep, (const struct timespec *time, struct timespec *left), (time, left))
WRAP_SLEEP(int, thrd_sleep, (const struct timespec *time, struct timespec *left), (time, left))
WRAP_SLEEP(int, clock_nanosleep,
           (clockid_t clock, int flags, const struct timespec *time, struct timespec *left),
           (clock, flags, time, left))
WRAP_SLEEP(int, pause, (void), ())
WRAP_SLEEP(int, sigwait, (const sigset_t *set, int *number), (set, number))
WRAP_SLEEP(int, sigwaitinfo, (const sigset_t *set, siginfo_t *info), (set, info))
WRAP_WAIT(int, sigtimedwait, (const sigset_t *set, siginfo_t *info, const struct timespec *limit),
          (set, info, limit), lasts_if_readable(limit), EMBER_REASON_SLEEP, 0)
/* This is where Boehm's threads stand during a world stop. */
WRAP_WAIT(int, sigsuspend, (const sigset_t *mask), (mask), runtime_at(REAL_CALLER) == RUNTIME_NONE,
          EMBER_REASON_SLEEP, 0)

WRAP_POLL(poll, (struct pollfd *fds, nfds_t count, int ms), (fds, count, ms), ms != 0, count)
WRAP_POLL(__poll_chk, (struct pollfd *fds, nfds_t count, int ms, size_t room),
          (fds, count, ms, room), ms != 0, count)
WRAP_POLL(ppoll,
          (struct pollfd *fds, nfds_t count, const struct timespec *limit, const sigset_t *mask),
          (fds, count, limit, mask), lasts(limit), count)
WRAP_POLL(__ppoll_chk,
          (struct pollfd *fds, nfds_t count, const struct timespec *limit, const sigset_t *mask,
           size_t room),
          (fds, count, limit, mask, room), lasts(limit), count)
WRAP_POLL(select, (int count, fd_set *in, fd_set *out, fd_set *odd, struct timeval *limit),
          (count, in, out, odd, limit), limit == NULL || timerisset(limit), count)
WRAP_POLL(pselect,
          (int count, fd_set *in, fd_set *out, fd_set *odd, const struct timespec *limit,
           const sigset_t *mask),
          (count, in, out, odd, limit, mask), lasts(limit), count)
WRAP_POLL(epoll_wait, (int fd, struct epoll_event *events, int count, int ms),
          (fd, events, count, ms), ms != 0, count)
WRAP_POLL(epoll_pwait,
          (int fd, struct epoll_event *events, int count, int ms, const sigset_t *mask),
          (fd, events, count, ms, mask), ms != 0, count)
WRAP_POLL(epoll_pwait2,
          (int fd, struct epoll_event *events, int count, const struct timespec *limit,
           const sigset_t *mask),
          (fd, events, count, limit, mask), lasts_if_readable(limit), count)

WRAP_REAP(pid_t, wait, (int *status), (status), 0)
WRAP_REAP(pid_t, waitpid, (pid_t pid, int *status, int options), (pid, status, options), options)
WRAP_REAP(pid_t, wait3, (int *status, int options, struct rusage *usage), (status, options, usage),
          options)
WRAP_REAP(pid_t, wait4, (pid_t pid, int *status, int options, struct rusage *usage),
          (pid, status, options, usage), options)
WRAP_REAP(int, waitid, (idtype_t type, id_t id, siginfo_t *info, int options),
          (type, id, info, options), options)
WRAP_REAP(int, system, (const char *command), (command), 0)
WRAP_REAP(int, pclose, (FILE *stream), (stream), 0)
/* clang-format on */
