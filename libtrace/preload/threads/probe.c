#include "preload/threads/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    /* A reading of the switches takes about 300 ns. These two limits keep that near 1% at worst. */
    SLOW_NS = 25000,
    SLOW_CALLS_PER_READING = 8,
};

static atomic_bool stopped; /* relaxed: a filter for other threads is installed by a system call */

/* A bit for each descriptor that was last found to have O_NONBLOCK. Relaxed: it is only a hint. */
enum { HINTED_DESCRIPTORS = 4096 };
static _Atomic uint64_t nonblocking[HINTED_DESCRIPTORS / 64];

void probe_stop(void)
{
    atomic_store_explicit(&stopped, true, memory_order_relaxed);
    ember_beware_of_filter();
}

static bool is_stopped(void)
{
    return atomic_load_explicit(&stopped, memory_order_relaxed);
}

/* Returns whether the thread has slept since the previous reading. */
static bool read_switches(void)
{
    const int saved_errno = errno;
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    errno = saved_errno;

    /* Two readings give the rate of the recorder's clock. */
    const uint64_t ticks = ember_now();
    const int64_t ns = monotonic_ns();
    if (self->reading.ticks != 0 && ticks > self->reading.ticks && ns > self->reading.ns)
        self->reading.slow_ticks = (uint64_t)((double)(ticks - self->reading.ticks) /
                                              (double)(ns - self->reading.ns) * SLOW_NS);
    self->reading.ticks = ticks;
    self->reading.ns = ns;
    self->reading.wait_count = self->wait_count;

    const bool slept = usage.ru_nvcsw != self->reading.switches;
    self->reading.switches = usage.ru_nvcsw;
    return slept;
}

/* Whether a read would block. It asks by a raw system call, which is no cancellation point. */
static bool lacks_input(int fd)
{
    const int saved_errno = errno;
    struct pollfd watched = {fd, POLLIN, 0};
    struct timespec no_time = {0};
    const long ready = REAL(syscall)(SYS_ppoll, &watched, 1L, &no_time, NULL, 0L);
    errno = saved_errno;
    return ready == 0 && fd >= 0;
}

static bool seems_nonblocking(int fd)
{
    return fd >= 0 && fd < HINTED_DESCRIPTORS &&
           (atomic_load_explicit(&nonblocking[fd / 64], memory_order_relaxed) >> fd % 64 & 1) != 0;
}

/* Asks the kernel, and keeps the answer as the hint. */
static bool is_nonblocking(int fd)
{
    if (fd < 0 || fd >= HINTED_DESCRIPTORS)
        return false;
    const int saved_errno = errno;
    const long flags = REAL(syscall)(SYS_fcntl, (long)fd, (long)F_GETFL);
    errno = saved_errno;
    const bool is_set = flags >= 0 && (flags & O_NONBLOCK) != 0;
    if (is_set != seems_nonblocking(fd))
        atomic_fetch_xor_explicit(&nonblocking[fd / 64], UINT64_C(1) << fd % 64,
                                  memory_order_relaxed);
    return is_set;
}

static uintptr_t object_of(int fd)
{
    return fd >= 0 ? (uintptr_t)fd + 1 : 0;
}

struct probe probe_begin(int fd, bool needs_input, const void *caller)
{
    if (is_stopped() || !wait_is_wanted())
        return (struct probe){0};
    const uint64_t now = ember_now();
    if ((self->reading.wait_count == self->wait_count &&
         now - self->reading.ticks < SLOW_CALLS_PER_READING * self->reading.slow_ticks) ||
        seems_nonblocking(fd))
        return (struct probe){now, caller, fd, false};

    if (needs_input && lacks_input(fd)) {
        wait_begin(EMBER_REASON_IO, object_of(fd), caller);
        return (struct probe){.fd = fd, .began_wait = true};
    }
    read_switches();
    return (struct probe){self->reading.ticks, caller, fd, false};
}

void probe_end(const struct probe *probe)
{
    if (probe->began_wait) {
        wait_end();
        if (errno == EAGAIN && !is_stopped())
            is_nonblocking(probe->fd);
        return;
    }
    if (probe->begin_ticks == 0 || ember_now() - probe->begin_ticks < self->reading.slow_ticks ||
        is_stopped() || (seems_nonblocking(probe->fd) && is_nonblocking(probe->fd)))
        return;
    if (read_switches())
        wait_since(probe->begin_ticks, EMBER_REASON_IO, object_of(probe->fd), probe->caller);
}
