/* All that a trace says of one task, gathered from whichever threads said it. transitions.h moves a
 * task from state to state. */
#ifndef ANALYZER_MODEL_TASK_H
#define ANALYZER_MODEL_TASK_H

#include <emberline/events.h>
#include <stddef.h>

/* A task's state is exact when the trace is walked by time, as it always is if tasks suspend. */
enum task_state {
    TASK_UNKNOWN, /* its spawn is missing, or a gap cut its run short */
    TASK_READY,   /* it needs only a thread to run on */
    TASK_RUNNING,
    TASK_BLOCKED, /* it has left its thread, and waits to be woken */
    TASK_DONE,
    TASK_DISCARDED,
};

/* What became of a spark: a task that any thread may take. */
enum fate {
    FATE_CONVERTED,
    FATE_OVERFLOWED,
    FATE_DUD,
    FATE_GCD,
    FATE_FIZZLED,
    FATE_REMAINING,
    FATE_COUNT,
};

/* Running totals of the sparks that have no id: one for each fate but FATE_REMAINING, and in its
 * place how many went into the thread's pool. */
enum { SPARKS_POOLED = FATE_REMAINING, SPARK_COUNTERS };
struct spark_totals {
    uint64_t count[SPARK_COUNTERS];
    uint64_t pool_size; /* when the runtime last told it */
};

/* How many sparks have come out of the pool. */
static inline uint64_t sparks_taken(const struct spark_totals *totals)
{
    return totals->count[FATE_CONVERTED] + totals->count[FATE_GCD] + totals->count[FATE_FIZZLED];
}

enum { REASON_COUNT = EMBER_REASON_BLOCKED + 1 }; /* any later reason counts as `other` */

/* A task's latest time off its thread, and the totals of all such times. */
struct suspension {
    uint64_t reason, code, on; /* as the task gave them; `reason` is EMBER_REASON_... */
    int64_t begin_ns;
    int64_t ready_ns; /* when it could have run again; INT64_MAX while it is blocked */
    bool over;
    int64_t known_until_ns; /* once it is over: its end, or a gap in which the task may have run */

    /* Within the range. They are whole once the task is retired. */
    int64_t total_ready_ns, total_blocked_ns[REASON_COUNT];

    size_t gap_edges; /* for the model alone: how many its process had when it began */
};

/* Threads and the process are indexes in the trace. */
struct task {
    uint64_t id;
    int64_t spawn_ns; /* if spawned */
    int64_t fate_ns;  /* its first run or claim, or its discard; unless it is remaining */
    int64_t end_ns;   /* its latest event */
    int64_t own_ns;   /* running, within the range, less what is nested in it */
    struct suspension *suspension; /* NULL if it was never suspended */
    uint32_t process;
    uint32_t site; /* 0 if unknown */
    uint32_t spawn_thread, fate_thread;
    uint32_t open_runs; /* more than one only where two threads' clocks tie or disagree */
    uint8_t fate;       /* enum fate; it counts as one only for a spark */
    uint8_t role;       /* EMBER_ROLE_TASK and the like */
    bool spawned;       /* false if the trace lacks its spawn */
    bool spark, ran, done;
    bool ran_in_range;
    bool renamed;  /* its site is not its spawn's, as of renamed_ns */
    bool inferred; /* only its end says that it ran */
    int64_t renamed_ns;
};

const char *fate_name(enum fate fate); /* "converted" */

static inline enum task_state task_state(const struct task *task)
{
    if (task->open_runs > 0)
        return TASK_RUNNING;
    if (task->done)
        return TASK_DONE;
    if (task->suspension != NULL && !task->suspension->over)
        return task->suspension->ready_ns == INT64_MAX ? TASK_BLOCKED : TASK_READY;
    if (task->ran)
        return TASK_UNKNOWN;
    return task->fate != FATE_REMAINING ? TASK_DISCARDED
           : task->spawned              ? TASK_READY
                                        : TASK_UNKNOWN;
}

/* Whether a task that is suspended for this reason needs only its turn, or a collection, to go on.
 */
static inline bool reason_gives_way(uint64_t reason)
{
    return reason == EMBER_REASON_YIELD || reason == EMBER_REASON_HEAP_OVERFLOW ||
           reason == EMBER_REASON_STACK_OVERFLOW || reason == EMBER_REASON_MIGRATION;
}

/* Whether a role is that of a runtime's own thread, such as a Haskell thread. */
static inline bool role_is_thread(uint8_t role)
{
    return role == EMBER_ROLE_THREAD || role == EMBER_ROLE_SPARK_THREAD;
}

static inline bool task_was_stolen(const struct task *task)
{
    return task->spawned && task->ran && task->spawn_thread != task->fate_thread;
}

#endif
