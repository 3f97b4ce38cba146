/* One thread, as its events unfold: what is open on it, and so which state it is in.
 * The model owns the threads, and observers read them. */
#ifndef ANALYZER_MODEL_THREAD_STATE_H
#define ANALYZER_MODEL_THREAD_STATE_H

#include "format/nesting.h"
#include "model/metadata.h"

enum state {
    STATE_RUNNING,
    STATE_OVERHEAD,
    STATE_IDLE,
    STATE_WAITING, /* also asleep in a call that left no event */
    STATE_GC,
    STATE_PREEMPTED,
    STATE_TRACING,
    STATE_UNKNOWN,
    STATE_COUNT,
};

/* Events that a strict state machine would refuse. Each is accepted, and counted. */
enum oddity {
    ODDITY_NONE,
    ODDITY_UNMATCHED_END,
    ODDITY_LEFT_OPEN,
    ODDITY_REPEATED_BEGIN,
    ODDITY_AFTER_END,
    ODDITY_TIME_STEP,
    ODDITY_UNKNOWN_TASK,
    ODDITY_RESPAWNED_TASK,
    ODDITY_SECOND_FATE,
    ODDITY_COUNT,
};

enum { THREAD_MAX_DEPTH = 1 << 20 };

struct frame_stack {
    struct ember_frame *frames; /* outermost first; a task's `user` is its struct task, or NULL */
    uint32_t depth, capacity;
};

struct thread_state {
    uint32_t index, process; /* indexes in the trace */
    int64_t now_ns;          /* the latest event's time, kept from running backwards */
    enum state state;        /* from now on, world stops and the shares below aside */
    struct frame_stack stacks[EMBER_STACK_COUNT];
    const struct ember_frame *closed; /* what the latest event ended, or NULL */

    bool worker, ended;
    bool gc_waiting;                    /* in a collection, but not working on it */
    int32_t cpu;                        /* the one it is on, or -1 */
    uint32_t preempted_ppm, asleep_ppm; /* see the cpu_share event */

    /* For the model alone. */
    enum state shown[STATE_GC + 1]; /* the state, by what the innermost open event says */
    enum state bare;                /* what an empty stack says */
    struct task *task;              /* the innermost open event's, if it is a task's run */
    int64_t *state_ns;
    int64_t calm_until_ns; /* up to here, no slice needs to be clipped or split */
    uint32_t next_stop;    /* of the process's world stops */
    uint32_t gc_depth;
    uint64_t preempted_due,
        asleep_due; /* millionths of a nanosecond that the shares have yet to take */
    bool unsure;    /* a loss may have hidden open events under the stack */
    bool ever_unsure, was_worker;
    bool started, past_range, in_gap, in_loss, stalled, preempted, asleep;
};

const char *state_name(enum state state);    /* "running" */
const char *oddity_name(enum oddity oddity); /* "unmatched_end" */
const char *oddity_meaning(enum oddity oddity);

/* The innermost open task, wait, idling or collection, or NULL. */
static inline const struct ember_frame *thread_top(const struct thread_state *thread)
{
    const struct frame_stack *stack = &thread->stacks[EMBER_STACK_STATE];
    return stack->depth > 0 ? &stack->frames[stack->depth - 1] : NULL;
}

/* The innermost open task, whose id is field[0].u, or NULL. */
const struct ember_frame *thread_task(const struct thread_state *thread);

#endif
