/* Which events open and close something on a thread, and which open event a closing one ends.
 * The encoder, for a chunk's context, and the analyzer's model both go by these rules. */
#ifndef EMBER_FORMAT_NESTING_H
#define EMBER_FORMAT_NESTING_H

#include <emberline/events.h>

/* A thread's open events nest in three independent ways. Tasks, waits, idling and collections
 * set its state. Spans and regions change no state, and need not nest with those or with each
 * other. */
enum ember_nesting {
    EMBER_NESTING_STATE,
    EMBER_NESTING_SPAN,
    EMBER_NESTING_REGION,
    EMBER_NESTING_COUNT
};

enum {
    EMBER_OPEN_EVENT_FIELDS = 4, /* the most that an opening event has */
    /* A closing event looks no further down, so that one without a match costs a bounded time. */
    EMBER_CLOSE_REACH = 64,
    /* The most that may be open in one nesting. The analyzer refuses a trace with more. */
    EMBER_MAX_OPEN_EVENTS = 1 << 20,
};

/* An event that is still open. */
struct ember_open_event {
    int64_t time_ns;
    ember_value field[EMBER_OPEN_EVENT_FIELDS]; /* only as many as the event has */
    uint32_t type;
};

/* Consecutive open events, by their index from the outermost. */
struct ember_closed_events {
    uint32_t first, count;
};

static inline bool ember_open_event_is_task(const struct ember_open_event *opened)
{
    return opened->type == EMBER_EV_TASK_RUN || opened->type == EMBER_EV_TASK_CLAIM;
}

static inline void ember_open_event_set(struct ember_open_event *opened, const ember_event *event,
                                        uint32_t field_count)
{
    opened->time_ns = event->time_ns;
    opened->type = event->type;
    for (uint32_t i = 0; i < field_count; i++)
        opened->field[i] = event->field[i];
}

/* Idling and collecting do not nest in themselves: such a begin, straight after its like, is a
 * repeat and opens nothing. */
static inline bool ember_opening_repeats(const struct ember_open_event *open, uint32_t depth,
                                         const ember_event *opening)
{
    return (opening->type == EMBER_EV_IDLE_BEGIN || opening->type == EMBER_EV_GC_BEGIN) &&
           depth > 0 && open[depth - 1].type == opening->type;
}

/* The open events of EMBER_NESTING_STATE that `closing` ends: its match and, for a task, the
 * waits and idling left open directly inside it. The count is 0 if nothing matches. */
struct ember_closed_events ember_events_closed_by(const struct ember_open_event *open,
                                                  uint32_t depth, const ember_event *closing);

#endif
