#include "timeline/bars.h"

struct bar bar_of(uint32_t thread, const struct activity *activity)
{
    const uint64_t variety = activity->kind != ACTIVITY_GC             ? activity->variety
                             : activity->variety == EMBER_SCOPE_HELPER ? UINT8_MAX
                                                                       : activity->id;
    return (struct bar){
        .from_ns = activity->begin_ns,
        .to_ns = activity->end_ns,
        .id = activity->kind == ACTIVITY_TASK ? activity->id : 0,
        .thread = thread,
        .site = activity->task != NULL ? activity->task->site : activity->site,
        .stack = activity->kind == ACTIVITY_STRETCH ? BAR_STRETCHES
                                                    : (uint8_t)activity_stack(activity->kind),
        .depth = (uint8_t)activity->depth,
        .kind = (uint8_t)activity->kind,
        .variety = (uint8_t)MIN(variety, UINT8_MAX),
    };
}

static uint64_t lane_key(uint32_t thread, uint32_t stack, uint32_t depth)
{
    return (uint64_t)thread << 16 | stack << 8 | depth;
}

static uint64_t key_of(const struct bar *bar)
{
    return lane_key(bar->thread, bar->stack, bar->depth);
}

static int by_lane(const void *a, const void *b)
{
    const struct bar *left = a, *right = b;
    return key_of(left) != key_of(right) ? EMBER_ORDER(key_of(left), key_of(right))
                                         : EMBER_ORDER(left->to_ns, right->to_ns);
}

void bars_sort(GArray *bars)
{
    g_array_sort(bars, by_lane);
}

static uint32_t first_with_key(const GArray *bars, uint64_t key)
{
    uint32_t at = 0;
    BINARY_SEARCH(at, bars->len, key_of(&g_array_index(bars, struct bar, at)) < key);
    return at;
}

struct bar_lane bars_find(const GArray *bars, uint32_t thread, uint32_t stack, uint32_t depth,
                          int64_t time_ns)
{
    const uint64_t key = lane_key(thread, stack, depth);
    const uint32_t first = first_with_key(bars, key);
    const uint32_t count = first_with_key(bars, key + 1) - first;

    if (count == 0)
        return (struct bar_lane){0};
    return bars_skip((struct bar_lane){&g_array_index(bars, struct bar, first), count}, time_ns);
}

struct bar_lane bars_skip(struct bar_lane lane, int64_t time_ns)
{
    /* The answer is mostly near, so first look for a bound in steps that double. */
    uint32_t low = 0, high = 1;
    for (; high < lane.count && lane.at[high - 1].to_ns <= time_ns; high *= 2)
        low = high;
    uint32_t more = 0;
    BINARY_SEARCH(more, MIN(high, lane.count) - low, lane.at[low + more].to_ns <= time_ns);
    low += more;
    return low < lane.count ? (struct bar_lane){lane.at + low, lane.count - low}
                            : (struct bar_lane){0};
}
