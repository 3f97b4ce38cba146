/* Follows one thread's events, to tell each chunk what is open at its start. */
#ifndef EMBER_FORMAT_CONTEXT_H
#define EMBER_FORMAT_CONTEXT_H

#include "format/nesting.h"

enum {
    EMBER_CONTEXT_DEPTH = 256,  /* innermost frames of each stack that a chunk repeats */
    EMBER_TRACKED_DEPTH = 1024, /* past this, the outer half is forgotten */
    EMBER_CONTEXT_NAME_BYTES = 255,
};

/* Events of which only the latest holds. */
enum ember_sticky {
    EMBER_STICKY_NAME,
    EMBER_STICKY_WORKER,
    EMBER_STICKY_CPU,
    EMBER_STICKY_SHARE,
    EMBER_STICKY_GC_PHASE,
    EMBER_STICKY_STALL,
    EMBER_STICKY_LOSS,
    EMBER_STICKY_COUNT,
};

enum { EMBER_MAX_CONTEXT_EVENTS = EMBER_STICKY_COUNT + EMBER_STACK_COUNT * EMBER_CONTEXT_DEPTH };

/* Large, but only the frames in use are ever touched. */
struct ember_context {
    struct ember_frame sticky[EMBER_STICKY_COUNT]; /* type 0: none */
    char name[EMBER_CONTEXT_NAME_BYTES + 1];
    uint32_t depth[EMBER_STACK_COUNT];
    bool forgot; /* frames were pushed out of the bottom */
    struct ember_frame frames[EMBER_STACK_COUNT][EMBER_TRACKED_DEPTH];
};

void ember_context_init(struct ember_context *context);
void ember_context_follow(struct ember_context *context, const ember_event *events, uint32_t count);

/* Follows one event. The inline one does the same, and is quick for the commonest if their type is
 * a constant. */
void ember_context_step_slowly(struct ember_context *context, const ember_event *event);

__attribute__((always_inline)) static inline void ember_context_step(struct ember_context *context,
                                                                     uint32_t type, int64_t time_ns,
                                                                     const ember_value *field)
{
    struct ember_frame *const frames = context->frames[EMBER_STACK_STATE];
    uint32_t *const depth = &context->depth[EMBER_STACK_STATE];
    switch (type) {
    case EMBER_EV_TASK_SPAWN:
    case EMBER_EV_TASK_DISCARD:
    case EMBER_EV_TASK_DEPEND:
    case EMBER_EV_TASK_JOIN:
    case EMBER_EV_POST:
    case EMBER_EV_AWAIT:
    case EMBER_EV_COUNTER:
    case EMBER_EV_SPARK_STEP:
        return;
    case EMBER_EV_TASK_RUN:
    case EMBER_EV_TASK_CLAIM:
    case EMBER_EV_WAIT_BEGIN:
        if (*depth == EMBER_TRACKED_DEPTH)
            break;
        ember_frame_set(&frames[(*depth)++], &(ember_event){time_ns, field, type},
                        type == EMBER_EV_WAIT_BEGIN ? EMBER_FIELDS_WAIT_BEGIN
                                                    : EMBER_FIELDS_TASK_RUN);
        return;
    case EMBER_EV_TASK_DONE:
        if (*depth == 0 || !ember_frame_is_task(&frames[*depth - 1]) ||
            frames[*depth - 1].field[0].u != field[0].u)
            break;
        --*depth;
        return;
    case EMBER_EV_WAIT_END:
        if (*depth == 0 || frames[*depth - 1].type != EMBER_EV_WAIT_BEGIN)
            break;
        --*depth;
        return;
    default:
        break;
    }
    ember_context_step_slowly(context, &(ember_event){time_ns, field, type});
}

/* Lists what holds now, in up to EMBER_MAX_CONTEXT_EVENTS events that point into `context`. */
uint32_t ember_context_list(struct ember_context *context, ember_event *events, bool *partial);

#endif
