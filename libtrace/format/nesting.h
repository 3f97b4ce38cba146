/* Which events open and close something on a thread, and which open event a closing one ends.
 * The encoder, for a chunk's context, and the analyzer's model both go by these rules. */
#ifndef EMBER_FORMAT_NESTING_H
#define EMBER_FORMAT_NESTING_H

#include <emberline/events.h>

/* Spans and regions change no state and need not nest with what does, so each has its own stack. */
enum ember_stack { EMBER_STACK_STATE, EMBER_STACK_SPAN, EMBER_STACK_REGION, EMBER_STACK_COUNT };

enum {
    EMBER_FRAME_FIELDS = 5, /* the most that an opening event has, and one for the model */
    /* A closing event looks no further down, so that one without a match costs a bounded time. */
    EMBER_CLOSE_REACH = 64,
};

/* An event that is still open. */
struct ember_frame {
    int64_t time_ns;
    ember_value field[EMBER_FRAME_FIELDS]; /* only as many as the event has */
    void *user;
    uint32_t type;
};

/* A run of frames, counted from the bottom of a stack. */
struct ember_frame_run {
    uint32_t first, count;
};

static inline bool ember_frame_is_task(const struct ember_frame *frame)
{
    return frame->type == EMBER_EV_TASK_RUN || frame->type == EMBER_EV_TASK_CLAIM;
}

static inline void ember_frame_set(struct ember_frame *frame, const ember_event *event,
                                   uint32_t field_count)
{
    frame->time_ns = event->time_ns;
    frame->type = event->type;
    for (uint32_t i = 0; i < field_count; i++)
        frame->field[i] = event->field[i];
}

/* Idling and collecting do not nest in themselves: such a begin, straight after its like, is a
 * repeat and opens nothing. */
static inline bool ember_frame_repeats(const struct ember_frame *frames, uint32_t depth,
                                       const ember_event *opening)
{
    return (opening->type == EMBER_EV_IDLE_BEGIN || opening->type == EMBER_EV_GC_BEGIN) &&
           depth > 0 && frames[depth - 1].type == opening->type;
}

/* The frames of the state stack that `closing` ends: its match and, for a task, the waits and
 * idling left open directly inside it. The count is 0 if nothing matches. */
struct ember_frame_run ember_frames_closed_by(const struct ember_frame *frames, uint32_t depth,
                                              const ember_event *closing);

#endif
