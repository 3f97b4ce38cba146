#include "state/colours.h"

uint32_t cause_colour(enum cause cause)
{
    static const uint8_t colours[CAUSE_COUNT] = {
        [CAUSE_SERIAL] = COLOUR_SERIAL,
        [CAUSE_IMBALANCE] = CHANNEL_BARRIER,
        [CAUSE_DEPENDENCY] = STATE_WAITING,
        [CAUSE_BRAKING] = COLOUR_BRAKING,
        [CAUSE_CONTENTION] = CHANNEL_LOCK,
        [CAUSE_OVERHEAD] = STATE_OVERHEAD,
        [CAUSE_GC] = STATE_GC,
        [CAUSE_IO] = CHANNEL_IO,
        [CAUSE_PREEMPTED] = STATE_PREEMPTED,
        [CAUSE_INFLATION] = COLOUR_INFLATION,
        [CAUSE_PAGING] = COLOUR_PAGING,
        [CAUSE_TRACING] = STATE_TRACING,
        [CAUSE_UNKNOWN] = STATE_UNKNOWN,
    };
    return colours[cause];
}

uint32_t wait_bar_colour(uint64_t reason)
{
    const uint32_t channel = channel_of_reason(reason);
    return channel == STATE_WAITING ? COLOUR_WAIT_BAR : COLOUR_LOCK_BAR + channel - CHANNEL_LOCK;
}

uint32_t own_code_colour(const char *function)
{
    return COLOUR_OWN_CODE + (g_str_hash(function) * UINT32_C(0x9e3779b1) >> 16) % OWN_CODE_COLOURS;
}
