/* All that a trace says of one task, gathered from whichever threads said it. */
#ifndef ANALYZER_MODEL_TASK_H
#define ANALYZER_MODEL_TASK_H

#include <stdbool.h>
#include <stdint.h>

enum fate {
    FATE_CONVERTED,
    FATE_OVERFLOWED,
    FATE_DUD,
    FATE_GCD,
    FATE_FIZZLED,
    FATE_REMAINING,
    FATE_COUNT,
};

/* Threads and the process are indexes in the trace. */
struct task {
    uint64_t id;
    int64_t spawn_ns; /* if spawned */
    int64_t fate_ns;  /* its first run or claim, or its discard; unless it is remaining */
    int64_t end_ns;   /* its latest event */
    int64_t own_ns;   /* running, within the range, less what is nested in it */
    uint32_t process;
    uint32_t site; /* 0 if unknown */
    uint32_t spawn_thread, fate_thread;
    uint8_t fate; /* enum fate; it counts as one only for a spark */
    uint8_t role; /* EMBER_ROLE_TASK and the like */
    bool spawned; /* false if the trace lacks its spawn */
    bool spark, ran, done;
    bool ran_in_range;

    /* For the model alone. */
    bool named, inferred; /* inferred: only its end says that it ran */
    uint32_t open_runs;
    int64_t named_ns;
    struct task *next;
};

const char *fate_name(enum fate fate); /* "converted" */

static inline bool task_was_stolen(const struct task *task)
{
    return task->spawned && task->ran && task->spawn_thread != task->fate_thread;
}

#endif
