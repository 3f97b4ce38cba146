/* Events that the drainer makes for a thread, waiting in time order to go in among its own. */
#ifndef EMBER_RECORD_HELD_H
#define EMBER_RECORD_HELD_H

#include "record/common/area.h"
#include "record/drain/output.h"

enum { EMBER_HELD_CAPACITY = 16384, EMBER_HELD_FIELDS = 4 };

struct ember_held_event {
    int64_t time_ns;
    uint32_t type;
    union {
        ember_value field[EMBER_HELD_FIELDS];
        char comm[EMBER_COMM_BYTES]; /* of a thread_name */
    };
};

struct ember_held {
    uint32_t first, end;
    struct ember_held_event events[EMBER_HELD_CAPACITY];
};

static inline uint32_t ember_held_count(const struct ember_held *held)
{
    return held->end - held->first;
}

/* The time of the first, or INT64_MAX. */
static inline int64_t ember_held_next_ns(const struct ember_held *held)
{
    return held->first < held->end ? held->events[held->first].time_ns : INT64_MAX;
}

/* The caller sees to it that there is room. The fields are 0. */
struct ember_held_event *ember_held_add(struct ember_held *held, int64_t time_ns, uint32_t type);

void ember_held_move_first(struct ember_held *held, struct ember_output *output,
                           struct ember_track *track);

#endif
