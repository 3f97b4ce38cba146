#include "record/drain/held.h"

#include <string.h>
#include <sys/mman.h>

enum { MOST_EVENTS = 16384, GROWTH = 4 };

static struct ember_held_event *events_of(struct ember_held *held)
{
    return held->mapped != NULL ? held->mapped : held->few;
}

static uint32_t capacity_of(const struct ember_held *held)
{
    return held->mapped != NULL ? held->mapped_capacity : EMBER_HELD_INLINE;
}

void ember_held_finish(struct ember_held *held)
{
    if (held->mapped != NULL)
        munmap(held->mapped, held->mapped_capacity * sizeof *held->mapped);
    held->mapped = NULL;
    held->first = held->end = 0;
}

bool ember_held_reserve(struct ember_held *held, uint32_t count)
{
    const uint32_t kept = ember_held_count(held), capacity = GROWTH * capacity_of(held);
    if (kept + count <= capacity_of(held))
        return true;
    struct ember_held_event *const events =
        capacity <= MOST_EVENTS ? ember_map(capacity * sizeof *events) : NULL;
    if (events == NULL)
        return false;
    memcpy(events, events_of(held) + held->first, kept * sizeof *events);
    ember_held_finish(held);
    held->mapped = events;
    held->mapped_capacity = capacity;
    held->end = kept;
    return true;
}

struct ember_held_event *ember_held_add(struct ember_held *held, int64_t time_ns, uint32_t type)
{
    struct ember_held_event *const events = events_of(held);
    /* Moving down early keeps the pages that are touched few. */
    if (held->first >= ember_held_count(held) || held->end == capacity_of(held)) {
        memmove(events, events + held->first, ember_held_count(held) * sizeof *events);
        held->end -= held->first;
        held->first = 0;
    }
    events[held->end] = (struct ember_held_event){.time_ns = time_ns, .type = type};
    return &events[held->end++];
}

void ember_held_move_first(struct ember_held *held, struct ember_output *output,
                           struct ember_track *track)
{
    const struct ember_held_event *const event = &events_of(held)[held->first++];
    const ember_value name = {.text = event->comm};
    ember_output_add(output, track, event->type, event->time_ns,
                     event->type == EMBER_EV_THREAD_NAME ? &name : event->field);
}
