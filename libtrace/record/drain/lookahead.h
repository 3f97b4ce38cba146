/* Reads ahead in a thread's queue, to learn how long it waited before its events are written. */
#ifndef EMBER_RECORD_LOOKAHEAD_H
#define EMBER_RECORD_LOOKAHEAD_H

#include "record/drain/schedule.h"
#include "record/drain/slots.h"

/* All zero for a new thread. It keeps its place, so that a backlog is read ahead only once. */
struct ember_lookahead {
    struct ember_slots slots;
    struct ember_writer_ state; /* only its nesting */
    uint64_t reason;            /* of the innermost wait, until anything is nested in it */
};

/* `written` is how far the queue has been read, and `open` what is open there. Each interval
 * must come after the one before. */
struct ember_waiting ember_lookahead_waiting(struct ember_lookahead *lookahead,
                                             const struct ember_slots *written,
                                             const struct ember_context *open,
                                             const struct ember_timebase *timebase, int64_t from_ns,
                                             int64_t to_ns);

#endif
