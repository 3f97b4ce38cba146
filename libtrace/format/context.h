/* Follows one thread's events, to tell each chunk what is open at its start. */
#ifndef EMBER_FORMAT_CONTEXT_H
#define EMBER_FORMAT_CONTEXT_H

#include "format/nesting.h"

enum {
    EMBER_CONTEXT_DEPTH = 256,  /* the innermost open events of each nesting that a chunk repeats */
    EMBER_TRACKED_DEPTH = 1024, /* past this, the outer half is forgotten */
    EMBER_CONTEXT_NAME_BYTES = 255,
};

/* Sticky events: each holds until the next of its kind replaces it. */
enum ember_sticky {
    EMBER_STICKY_NAME,
    EMBER_STICKY_WORKER,
    EMBER_STICKY_CPU,
    EMBER_STICKY_SHARE,
    EMBER_STICKY_GC_PHASE,
    EMBER_STICKY_STALL,
    EMBER_STICKY_GAP,
    EMBER_STICKY_COUNT,
};

enum { EMBER_MAX_CONTEXT_EVENTS = EMBER_STICKY_COUNT + EMBER_NESTING_COUNT * EMBER_CONTEXT_DEPTH };

/* What holds on a thread: its sticky events, and those that are open. The struct is large, but
 * only the entries in use are ever touched. */
struct ember_context {
    struct ember_open_event sticky[EMBER_STICKY_COUNT]; /* type 0: none */
    char name[EMBER_CONTEXT_NAME_BYTES + 1];
    uint32_t depth[EMBER_NESTING_COUNT];
    uint32_t forgotten[EMBER_NESTING_COUNT]; /* how many more are open, outside those */
    bool is_partial;                         /* the outermost open events have been forgotten */
    struct ember_open_event open[EMBER_NESTING_COUNT][EMBER_TRACKED_DEPTH];
};

void ember_context_init(struct ember_context *context);
void ember_context_follow(struct ember_context *context, const ember_event *events, uint32_t count);

/* Updates the context for one event. ember_context_step() does the same, and is faster for the
 * commonest types if the type is a constant. */
void ember_context_step_slowly(struct ember_context *context, const ember_event *event);

__attribute__((always_inline)) static inline void ember_context_step(struct ember_context *context,
                                                                     uint32_t type, int64_t time_ns,
                                                                     const ember_value *field)
{
    struct ember_open_event *const open = context->open[EMBER_NESTING_STATE];
    uint32_t *const depth = &context->depth[EMBER_NESTING_STATE];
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
        ember_open_event_set(&open[(*depth)++], &(ember_event){time_ns, field, type},
                             type == EMBER_EV_WAIT_BEGIN ? EMBER_FIELDS_WAIT_BEGIN
                                                         : EMBER_FIELDS_TASK_RUN);
        return;
    case EMBER_EV_TASK_DONE:
        if (*depth == 0 || !ember_open_event_is_task(&open[*depth - 1]) ||
            open[*depth - 1].field[0].u != field[0].u)
            break;
        --*depth;
        return;
    case EMBER_EV_WAIT_END:
        if (*depth == 0 || open[*depth - 1].type != EMBER_EV_WAIT_BEGIN)
            break;
        --*depth;
        return;
    default:
        break;
    }
    ember_context_step_slowly(context, &(ember_event){time_ns, field, type});
}

/* How many events are open in the deepest nesting, forgotten ones included. */
uint32_t ember_context_deepest(const struct ember_context *context);

/* Lists what holds now, in up to EMBER_MAX_CONTEXT_EVENTS events that point into `context`. */
uint32_t ember_context_list(struct ember_context *context, ember_event *events, bool *partial);

#endif
