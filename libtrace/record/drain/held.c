#include "record/drain/held.h"

#include <string.h>

struct ember_held_event *ember_held_add(struct ember_held *held, int64_t time_ns, uint32_t type)
{
    /* Moving down early keeps the pages that are touched few. */
    if (held->first >= ember_held_count(held) || held->end == EMBER_HELD_CAPACITY) {
        memmove(held->events, held->events + held->first,
                ember_held_count(held) * sizeof held->events[0]);
        held->end -= held->first;
        held->first = 0;
    }
    held->events[held->end] = (struct ember_held_event){.time_ns = time_ns, .type = type};
    return &held->events[held->end++];
}

void ember_held_move_first(struct ember_held *held, struct ember_output *output,
                           struct ember_track *track)
{
    const struct ember_held_event *const event = &held->events[held->first++];
    const ember_value name = {.text = event->comm};
    ember_output_add(output, track, event->type, event->time_ns,
                     event->type == EMBER_EV_THREAD_NAME ? &name : event->field);
}
