/* A loop around sched_yield() is a spinning wait. It can make millions of calls a second, so calls
 * that follow each other closely are joined, and one wait is written for each 0.1 ms of them. */
#include <sched.h>
#include <threads.h>

#include "preload/threads/wait.h"

enum {
    LONGEST_GAP_NS = 1000, /* more than this between two calls was work */
    PERIOD_NS = 100000,    /* a spin's last part, if shorter than this, is not written */
};

static void yielded(uint64_t call_ticks, int64_t call_ns, const void *caller)
{
    if (call_ns - self->yields.latest_ns > LONGEST_GAP_NS || self->yields.begin_ticks == 0) {
        self->yields.begin_ticks = call_ticks;
        self->yields.begin_ns = call_ns;
    }
    if (monotonic_ns() - self->yields.begin_ns >= PERIOD_NS) {
        wait_since(self->yields.begin_ticks, EMBER_REASON_YIELD, 0, caller);
        self->yields.begin_ticks = 0;
    }
    self->yields.latest_ns = monotonic_ns();
}

static int yield(const void *caller)
{
    if (!wait_is_programs(caller))
        return REAL(sched_yield)();
    const uint64_t call_ticks = ember_now();
    const int64_t call_ns = monotonic_ns();
    const int result = REAL(sched_yield)();
    yielded(call_ticks, call_ns, caller);
    return result;
}

REAL_EXPORT int sched_yield(void)
{
    return yield(REAL_CALLER);
}

REAL_EXPORT void thrd_yield(void)
{
    yield(REAL_CALLER);
}
