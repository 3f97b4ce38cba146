/* The clock that events are stamped with: the CPU's counter where the kernel trusts it. */
#ifndef EMBER_RECORD_CLOCK_H
#define EMBER_RECORD_CLOCK_H

#include <emberline.h>

#include "record/common/system.h"

enum ember_clock_kind { EMBER_CLOCK_MONOTONIC, EMBER_CLOCK_COUNTER };

/* One instant, in ticks and on CLOCK_MONOTONIC. */
struct ember_clock_pair {
    uint64_t ticks;
    int64_t ns;
};

enum ember_clock_kind ember_clock_best(void);
const char *ember_clock_name(enum ember_clock_kind clock);
struct ember_clock_pair ember_clock_pair(enum ember_clock_kind clock);

static inline uint64_t ember_clock_ticks(enum ember_clock_kind clock)
{
    return clock == EMBER_CLOCK_COUNTER ? ember_counter_ticks_() : (uint64_t)ember_monotonic_ns();
}

#endif
