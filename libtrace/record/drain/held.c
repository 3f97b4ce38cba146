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

void ember_held_move_first(struct ember_held *held, struct ember_pending *pending)
{
    const struct ember_held_event *const event = &held->events[held->first++];
    ember_value *const field = ember_pending_add(pending, event->time_ns, event->type);
    if (event->type == EMBER_EV_THREAD_NAME)
        field[0].text = memcpy(&field[1], event->comm, sizeof event->comm);
    else
        memcpy(field, event->field, sizeof event->field);
}
