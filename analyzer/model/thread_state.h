/* One thread at one moment: the activities that are open on it, and so which state it is in.
 * The model owns the thread states, and observers read them. */
#ifndef ANALYZER_MODEL_THREAD_STATE_H
#define ANALYZER_MODEL_THREAD_STATE_H

#include "base/array.h"
#include "format/nesting.h"
#include "model/metadata.h"
#include "model/task.h"

enum { UNKNOWN = -1 }; /* a figure that the trace cannot tell */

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

enum activity_kind {
    ACTIVITY_TASK, /* one run of a task */
    ACTIVITY_WAIT,
    ACTIVITY_IDLE,
    ACTIVITY_GC,
    ACTIVITY_SPAN,
    ACTIVITY_REGION,
    ACTIVITY_STRETCH, /* as a span, but it belongs to no thread and is on no stack */
};

/* Something that lasts a while on a thread. */
struct activity {
    int64_t begin_ns;
    int64_t end_ns; /* set when it is closed */
    int64_t
        waited_ns; /* of a wait: its time as the innermost, in the state waiting, in the range */
    /* A task's id, what a wait is on, a collection's generation, a parallel region's id, or 0. */
    uint64_t id;
    struct task *task; /* NULL unless it is a task's run and tasks are matched */
    uint32_t site;     /* 0 for a task's run, whose task has the site */
    /* By its kind: EMBER_REASON_..., EMBER_SCOPE_..., EMBER_REGION_... or EMBER_STRETCH_... */
    uint32_t variety;
    uint32_t stack;     /* the call stack of a wait, or 0 */
    uint32_t team_size; /* of a parallel region */
    uint32_t depth;     /* its place in its stack; set when it is closed */
    enum activity_kind kind;
    uint32_t task_depth; /* for the model alone: the depth just above the innermost task's */
};

/* What a runtime counts for each of its threads. */
struct thread_totals {
    struct spark_totals sparks;
    uint64_t allocated_bytes;
};

enum { THREAD_MAX_DEPTH = EMBER_MAX_OPEN_EVENTS };

struct activity_stack {
    struct activity *items; /* outermost first */
    size_t count, capacity;
};

struct thread_state {
    uint32_t index, process; /* in the trace */
    int64_t now_ns;          /* the latest event's time, kept from running backwards */
    enum state state;        /* from now on, world stops and the shares below aside */
    /* Spans and regions change no state, and need not nest with what does. So the stacks are
     * EMBER_NESTING_STATE, EMBER_NESTING_SPAN and EMBER_NESTING_REGION. */
    struct activity_stack stacks[EMBER_NESTING_COUNT];

    bool worker, ended;
    bool unsure;     /* a gap may have hidden open activities, under those on the stack */
    bool gc_waiting; /* in a collection, but not working on it */
    int32_t cpu;     /* the one it is on, or -1 */
    /* Without switch records: the millionths of its running time in which it had no CPU. */
    uint32_t preempted_ppm, asleep_ppm;
    struct activity last_wait; /* the latest that it ended; all zero before the first */
    struct thread_totals totals, totals_before; /* so far, and at the range's start */

    /* The rest is for the model alone. */
    struct interpreter *interpreter;
    /* The state to take, by the one that the innermost activity implies. Being preempted, say,
     * overrides them all. */
    enum state shown[STATE_GC + 1];
    enum state bare;   /* the state to take with no activity open */
    struct task *task; /* that of the innermost activity */
    int64_t *state_ns;
    int64_t calm_until_ns; /* up to here, no slice needs to be clipped or split */
    uint32_t next_stop;    /* an index in the process's world stops */
    uint32_t gc_depth;
    uint64_t preempted_due, asleep_due; /* millionths of a nanosecond that the shares are owed */
    const ember_event *after_wait;      /* the event that would come straight after last_wait */
    uintptr_t chunk_end;                /* the address after the last event of its chunk */
    uint64_t lost_events;
    bool ever_unsure, was_worker, waits_for_others;
    bool started, resuming, past_range, after_gap, in_gap, stalled, preempted, asleep;
};

const char *state_name(enum state state);    /* "running" */
const char *oddity_name(enum oddity oddity); /* "unmatched_end" */
const char *oddity_meaning(enum oddity oddity);

static inline enum ember_nesting activity_stack(enum activity_kind kind)
{
    return kind == ACTIVITY_SPAN     ? EMBER_NESTING_SPAN
           : kind == ACTIVITY_REGION ? EMBER_NESTING_REGION
                                     : EMBER_NESTING_STATE;
}

/* The event that opened an activity, for those who write or match raw events. */
struct ember_open_event activity_as_event(const struct activity *activity);

/* The innermost open activity of one stack, or NULL. */
static inline const struct activity *thread_innermost(const struct thread_state *thread,
                                                      enum ember_nesting which)
{
    const struct activity_stack *stack = &thread->stacks[which];
    return stack->count > 0 ? &stack->items[stack->count - 1] : NULL;
}

/* The innermost open task, wait, idling or collection, or NULL. */
static inline const struct activity *thread_top(const struct thread_state *thread)
{
    return thread_innermost(thread, EMBER_NESTING_STATE);
}

/* The innermost open run of a task, or NULL. */
static inline const struct activity *thread_task(const struct thread_state *thread)
{
    const struct activity *top = thread_top(thread);
    if (top == NULL || top->kind == ACTIVITY_TASK)
        return top;
    return top->task_depth > 0 ? &thread->stacks[EMBER_NESTING_STATE].items[top->task_depth - 1]
                               : NULL;
}

#endif
