#include "timeline/bars.h"

#include "model/task.h"

struct bar bar_of(const struct thread_state *thread, const struct ember_frame *frame,
                  uint32_t depth)
{
    struct bar bar = {.from_ns = frame->time_ns,
                      .to_ns = thread->now_ns,
                      .thread = thread->index,
                      .stack = bar_stack(frame),
                      .depth = (uint8_t)depth,
                      .type = (uint8_t)frame->type};
    uint64_t site = 0, variety = 0;

    switch (frame->type) {
    case EMBER_EV_WAIT_BEGIN:
        site = frame->field[EMBER_F_WAIT_BEGIN_SITE].u;
        variety = frame->field[EMBER_F_WAIT_BEGIN_REASON].u;
        break;
    case EMBER_EV_GC_BEGIN:
        site = frame->field[EMBER_F_GC_BEGIN_SITE].u;
        variety = frame->field[EMBER_F_GC_BEGIN_SCOPE].u == EMBER_SCOPE_HELPER
                      ? UINT8_MAX
                      : frame->field[EMBER_F_GC_BEGIN_GENERATION].u;
        break;
    case EMBER_EV_SPAN_BEGIN:
        site = frame->field[EMBER_F_SPAN_BEGIN_SITE].u;
        break;
    case EMBER_EV_REGION_BEGIN:
        site = frame->field[EMBER_F_REGION_BEGIN_SITE].u;
        variety = frame->field[EMBER_F_REGION_BEGIN_KIND].u;
        break;
    default:
        bar.id = frame->field[0].u;
        site = frame->user != NULL ? ((const struct task *)frame->user)->site : 0;
    }
    bar.site = (uint32_t)site;
    bar.variety = (uint8_t)MIN(variety, UINT8_MAX);
    return bar;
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
    if (key_of(left) != key_of(right))
        return key_of(left) < key_of(right) ? -1 : 1;
    return (left->to_ns > right->to_ns) - (left->to_ns < right->to_ns);
}

void bars_sort(GArray *bars)
{
    g_array_sort(bars, by_lane);
}

static uint32_t first_with_key(const GArray *bars, uint64_t key)
{
    uint32_t low = 0, high = bars->len;
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (key_of(&g_array_index(bars, struct bar, middle)) < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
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
    /* Gallops, as the answer is mostly near. */
    uint32_t low = 0, high = 1;
    for (; high < lane.count && lane.at[high - 1].to_ns <= time_ns; high *= 2)
        low = high;
    high = MIN(high, lane.count);
    while (low < high) {
        const uint32_t middle = low + (high - low) / 2;
        if (lane.at[middle].to_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low < lane.count ? (struct bar_lane){lane.at + low, lane.count - low}
                            : (struct bar_lane){0};
}
