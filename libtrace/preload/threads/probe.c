#include "preload/threads/probe.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    /* Asking the kernel takes about 300 ns, so either of these keeps the cost near 1% at worst. */
    SLOW_NS = 25000,
    SLOW_CALLS_PER_SAMPLE = 8,
};

static THREAD_LOCAL struct {
    uint64_t ticks, ns; /* when it was taken */
    uint64_t slow_ticks;
    uint32_t wait_count;
    long switches;
} sample;

static atomic_bool stopped; /* relaxed: a filter for other threads is installed by a system call */

void probe_stop(void)
{
    atomic_store_explicit(&stopped, true, memory_order_relaxed);
    ember_beware_of_filter();
}

static bool is_stopped(void)
{
    return atomic_load_explicit(&stopped, memory_order_relaxed);
}

/* Returns whether the thread has slept since the previous sample. */
static bool take_sample(void)
{
    const int saved_errno = errno;
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    errno = saved_errno;

    /* Two samples give the rate of the recorder's clock. */
    const uint64_t ticks = ember_now();
    const uint64_t ns = monotonic_ns();
    if (sample.ticks != 0 && ticks > sample.ticks && ns > sample.ns)
        sample.slow_ticks =
            (uint64_t)((double)(ticks - sample.ticks) / (double)(ns - sample.ns) * SLOW_NS);
    sample.ticks = ticks;
    sample.ns = ns;
    sample.wait_count = wait_count;

    const bool slept = usage.ru_nvcsw != sample.switches;
    sample.switches = usage.ru_nvcsw;
    return slept;
}

/* By a raw call, which is no cancellation point. */
static bool lacks_input(int fd)
{
    const int saved_errno = errno;
    struct pollfd watched = {fd, POLLIN, 0};
    struct timespec no_time = {0};
    const long ready = REAL(syscall)(SYS_ppoll, &watched, 1L, &no_time, NULL, 0L);
    errno = saved_errno;
    return ready == 0 && fd >= 0;
}

static uintptr_t object_of(int fd)
{
    return fd >= 0 ? (uintptr_t)fd + 1 : 0;
}

struct probe probe_begin(int fd, bool needs_input, const void *caller)
{
    if (is_stopped() || !wait_is_news())
        return (struct probe){0};
    const uint64_t now = ember_now();
    if (sample.wait_count == wait_count &&
        now - sample.ticks < SLOW_CALLS_PER_SAMPLE * sample.slow_ticks)
        return (struct probe){now, caller, fd, false};

    if (needs_input && lacks_input(fd)) {
        wait_begin(EMBER_REASON_IO, object_of(fd), caller);
        return (struct probe){.began_wait = true};
    }
    take_sample();
    return (struct probe){sample.ticks, caller, fd, false};
}

void probe_end(const struct probe *probe)
{
    if (probe->began_wait)
        wait_end();
    else if (probe->begin_ticks != 0 && ember_now() - probe->begin_ticks >= sample.slow_ticks &&
             !is_stopped() && take_sample())
        wait_since(probe->begin_ticks, EMBER_REASON_IO, object_of(probe->fd), probe->caller);
}
