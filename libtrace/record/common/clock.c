#include "record/common/clock.h"

#include <string.h>

#if defined(__x86_64__)
#define COUNTER_NAME "tsc"
#elif defined(__aarch64__)
#define COUNTER_NAME "arch_sys_counter"
#else
#define COUNTER_NAME "none"
#endif

enum ember_clock_kind ember_clock_best(void)
{
    char source[32];
    ember_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource", source,
                    sizeof source);
    return strcmp(source, COUNTER_NAME "\n") == 0 ? EMBER_CLOCK_COUNTER : EMBER_CLOCK_MONOTONIC;
}

const char *ember_clock_name(enum ember_clock_kind clock)
{
    return clock == EMBER_CLOCK_COUNTER ? COUNTER_NAME : "monotonic";
}

struct ember_clock_pair ember_clock_pair(enum ember_clock_kind clock)
{
    struct ember_clock_pair pair = {0};
    if (clock != EMBER_CLOCK_COUNTER) {
        pair.ns = ember_monotonic_ns();
        pair.ticks = (uint64_t)pair.ns;
        return pair;
    }
    /* The narrowest of a few tries is one that nothing interrupted. */
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < 4; i++) {
        const uint64_t before = ember_counter_ticks_();
        const int64_t ns = ember_monotonic_ns();
        const uint64_t width = ember_counter_ticks_() - before;
        if (width <= narrowest) {
            narrowest = width;
            pair = (struct ember_clock_pair){before + width / 2, ns};
        }
    }
    return pair;
}
