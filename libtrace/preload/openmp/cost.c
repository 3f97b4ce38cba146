#include "preload/openmp/cost.h"

#include <stdatomic.h>

enum {
    STRIDE = 251,            /* a prime, so as not to fall in step with the program's loops */
    WARM_UP = 16,            /* a thread's first spawns fault pages in */
    LONGEST_NS = 10 * 1000,  /* beyond this the thread was off its CPU, which the trace shows */
    TIMINGS_A_REPORT = 1024, /* until then, one report at each doubling */
};

THREAD_LOCAL struct cost_timer cost_timer = {.spawns_to_skip = WARM_UP, .gaps_to_skip = WARM_UP};

/* Relaxed: it does no harm if a mean is off by one timing. */
static _Atomic uint64_t timing_count, total_ns;

void cost_timer_begin(bool gap)
{
    *(gap ? &cost_timer.gaps_to_skip : &cost_timer.spawns_to_skip) = STRIDE - 1;
    if (ember_wants(EMBER_CLASS_TASKS)) {
        cost_timer.in_gap = gap;
        monotonic_ns(); /* brings the clock's code into the cache */
        cost_timer_resume();
    }
}

void cost_timer_resume(void)
{
    cost_timer.since_ns = monotonic_ns();
}

void cost_timer_pause(void)
{
    const int64_t until_ns = monotonic_ns();
    const int64_t reading_ns = monotonic_ns() - until_ns;
    const int64_t spent_ns = until_ns - cost_timer.since_ns - reading_ns;
    cost_timer.since_ns = 0;
    if (spent_ns > 0 && spent_ns < LONGEST_NS)
        atomic_fetch_add_explicit(&total_ns, (uint64_t)spent_ns, memory_order_relaxed);
}

void cost_timer_end(void)
{
    cost_timer_pause();
    const uint64_t count = atomic_fetch_add_explicit(&timing_count, 1, memory_order_relaxed) + 1;
    if ((count & (count - 1)) == 0 || count % TIMINGS_A_REPORT == 0)
        EMBER_EMIT(COST, EMBER_COST_SPAWN,
                   atomic_load_explicit(&total_ns, memory_order_relaxed) * 1000 / count);
}

bool cost_timer_interrupt(bool hidden)
{
    const bool in_spawn = !cost_timer.in_gap;
    if (in_spawn || hidden)
        cost_timer_pause();
    cost_timer.since_ns = 0;
    cost_timer.in_gap = false;
    return in_spawn;
}
