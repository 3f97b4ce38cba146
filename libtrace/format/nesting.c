#include "format/nesting.h"

static bool matches(const struct ember_frame *frame, const ember_event *closing)
{
    switch (closing->type) {
    case EMBER_EV_WAIT_END:
        return frame->type == EMBER_EV_WAIT_BEGIN;
    case EMBER_EV_IDLE_END:
        return frame->type == EMBER_EV_IDLE_BEGIN;
    case EMBER_EV_GC_END:
        return frame->type == EMBER_EV_GC_BEGIN;
    default:
        return ember_frame_is_task(frame) && frame->field[0].u == closing->field[0].u;
    }
}

struct ember_frame_run ember_frames_closed_by(const struct ember_frame *frames, uint32_t depth,
                                              const ember_event *closing)
{
    const uint32_t bottom = depth > EMBER_CLOSE_REACH ? depth - EMBER_CLOSE_REACH : 0;
    for (uint32_t first = depth; first-- > bottom;) {
        if (!matches(&frames[first], closing))
            continue;
        uint32_t end = first + 1;
        while (ember_frame_is_task(&frames[first]) && end < depth &&
               (frames[end].type == EMBER_EV_WAIT_BEGIN || frames[end].type == EMBER_EV_IDLE_BEGIN))
            end++;
        return (struct ember_frame_run){first, end - first};
    }
    return (struct ember_frame_run){0, 0};
}
