#include "preload/openmp/meter.h"

#include <stdatomic.h>
#include <time.h>

enum {
    STRIDE = 251,            /* a prime, so as not to fall in step with the program's loops */
    WARM_UP = 16,            /* a thread's first spawns fault pages in */
    LONGEST_NS = 10 * 1000,  /* beyond this the thread was off its CPU, which the trace shows */
    SAMPLES_A_REPORT = 1024, /* until then, one report at each doubling */
};

THREAD_LOCAL struct meter meter = {.spawns_to_skip = WARM_UP, .lulls_to_skip = WARM_UP};

/* Relaxed: a mean can be a sample out. */
static _Atomic uint64_t samples, total_ns;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void meter_begin(bool lull)
{
    *(lull ? &meter.lulls_to_skip : &meter.spawns_to_skip) = STRIDE - 1;
    if (ember_wants(EMBER_CLASS_TASKS)) {
        meter.in_lull = lull;
        now_ns(); /* brings the clock's code into the cache */
        meter_resume();
    }
}

void meter_resume(void)
{
    meter.since_ns = now_ns();
}

void meter_pause(void)
{
    const int64_t until_ns = now_ns();
    const int64_t reading_ns = now_ns() - until_ns;
    const int64_t spent_ns = until_ns - meter.since_ns - reading_ns;
    meter.since_ns = 0;
    if (spent_ns > 0 && spent_ns < LONGEST_NS)
        atomic_fetch_add_explicit(&total_ns, (uint64_t)spent_ns, memory_order_relaxed);
}

void meter_end(void)
{
    meter_pause();
    const uint64_t count = atomic_fetch_add_explicit(&samples, 1, memory_order_relaxed) + 1;
    if ((count & (count - 1)) == 0 || count % SAMPLES_A_REPORT == 0)
        EMBER_EMIT(COST, EMBER_COST_SPAWN,
                   atomic_load_explicit(&total_ns, memory_order_relaxed) * 1000 / count);
}

bool meter_interrupt(bool hidden)
{
    const bool in_spawn = !meter.in_lull;
    if (in_spawn || hidden)
        meter_pause();
    meter.since_ns = 0;
    meter.in_lull = false;
    return in_spawn;
}
