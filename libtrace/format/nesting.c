#include "format/nesting.h"

static bool matches(const struct ember_open_event *opened, const ember_event *closing)
{
    switch (closing->type) {
    case EMBER_EV_WAIT_END:
        return opened->type == EMBER_EV_WAIT_BEGIN;
    case EMBER_EV_IDLE_END:
        return opened->type == EMBER_EV_IDLE_BEGIN;
    case EMBER_EV_GC_END:
        return opened->type == EMBER_EV_GC_BEGIN;
    default:
        return ember_open_event_is_task(opened) && opened->field[0].u == closing->field[0].u;
    }
}

struct ember_closed_events ember_events_closed_by(const struct ember_open_event *open,
                                                  uint32_t depth, const ember_event *closing)
{
    const uint32_t bottom = depth > EMBER_CLOSE_REACH ? depth - EMBER_CLOSE_REACH : 0;
    for (uint32_t first = depth; first-- > bottom;) {
        if (!matches(&open[first], closing))
            continue;
        uint32_t end = first + 1;
        while (ember_open_event_is_task(&open[first]) && end < depth &&
               (open[end].type == EMBER_EV_WAIT_BEGIN || open[end].type == EMBER_EV_IDLE_BEGIN))
            end++;
        return (struct ember_closed_events){first, end - first};
    }
    return (struct ember_closed_events){0, 0};
}
