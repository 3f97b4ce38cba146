/* A loop around sched_yield() is a spinning wait. It can make millions of calls a second, so calls
 * that follow each other closely are joined, and one wait is written for each 0.1 ms of them. */
#include <sched.h>
#include <threads.h>

#include "preload/threads/wait.h"

enum {
    LONGEST_GAP_NS = 1000, /* more than this between two calls was work */
    PERIOD_NS = 100000,    /* a spin's last part, if shorter than this, is not written */
};

/* Reading a clock is most of the cost, so the usual call reads one only before and after. */
static int yield(const void *caller)
{
    if (!wait_is_programs(caller))
        return REAL(sched_yield)();
    struct yield_run *const run = &self->yields;
    const int64_t call_ns = monotonic_ns();
    if (call_ns - run->latest_ns > LONGEST_GAP_NS || run->begin_ticks == 0) {
        run->begin_ticks = ember_now();
        run->begin_ns = call_ns;
    }
    const int result = REAL(sched_yield)();
    run->latest_ns = monotonic_ns();
    if (run->latest_ns - run->begin_ns >= PERIOD_NS && run->begin_ticks != 0) {
        wait_since(run->begin_ticks, EMBER_REASON_YIELD, 0, caller);
        run->begin_ticks = 0;
    }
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
