/* Events that the drainer makes for a thread, waiting in time order to go in among its own. */
#ifndef EMBER_RECORD_HELD_H
#define EMBER_RECORD_HELD_H

#include "record/common/area.h"
#include "record/drain/output.h"

enum { EMBER_HELD_FIELDS = 4, EMBER_HELD_INLINE = 64 };

struct ember_held_event {
    int64_t time_ns;
    uint32_t type;
    union {
        ember_value field[EMBER_HELD_FIELDS];
        char comm[EMBER_COMM_BYTES]; /* of a thread_name */
    };
};

/* All zero is empty. The events move to a mapping of their own once they outgrow the struct. */
struct ember_held {
    uint32_t first, end;
    uint32_t mapped_capacity;
    struct ember_held_event *mapped;
    struct ember_held_event few[EMBER_HELD_INLINE];
};

/* Drops the events, and leaves it empty. */
void ember_held_finish(struct ember_held *held);

static inline uint32_t ember_held_count(const struct ember_held *held)
{
    return held->end - held->first;
}

/* The time of the first, or INT64_MAX. */
static inline int64_t ember_held_next_ns(const struct ember_held *held)
{
    const struct ember_held_event *const events = held->mapped != NULL ? held->mapped : held->few;
    return held->first < held->end ? events[held->first].time_ns : INT64_MAX;
}

/* Makes room for so many more events, if the limit and the memory allow. */
bool ember_held_reserve(struct ember_held *held, uint32_t count);

/* There must be room, as there is when it is empty. The fields are 0. */
struct ember_held_event *ember_held_add(struct ember_held *held, int64_t time_ns, uint32_t type);

void ember_held_move_first(struct ember_held *held, struct ember_output *output,
                           struct ember_track *track);

#endif
