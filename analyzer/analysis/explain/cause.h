/* Why a core did no useful work. A cause is what reports add up. A kind of loss is one way in which
 * a cause shows itself, and has its own evidence and advice.
 *
 * To add a kind, give it a name here, a row in cause.c, and a row in report/finding.c. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_CAUSE_H
#define ANALYZER_ANALYSIS_EXPLAIN_CAUSE_H

#include <stdbool.h>

enum cause {
    CAUSE_SERIAL,
    CAUSE_IMBALANCE,
    CAUSE_DEPENDENCY,
    CAUSE_BRAKING,
    CAUSE_CONTENTION,
    CAUSE_OVERHEAD,
    CAUSE_GC,
    CAUSE_IO,
    CAUSE_PREEMPTED,
    CAUSE_INFLATION,
    CAUSE_PAGING,
    CAUSE_TRACING,
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
};

enum loss_kind {
    LOSS_NONE,

    LOSS_SERIAL_BEFORE, /* the site is the parallel work that follows */
    LOSS_SERIAL_AFTER,  /* the site is the parallel work that came before */
    LOSS_SERIAL_INSIDE, /* the site is where the serial code starts */
    LOSS_SERIAL_UNTIL,  /* the site is the barrier at which the others wait */
    LOSS_ONE_THREAD,    /* the program never has a second thread for work */
    LOSS_IMPORTING,     /* an interpreter loads its modules, before the program proper starts */
    LOSS_IN_TURN,       /* threads run the same code, but one after another */

    LOSS_UNEVEN_TASKS,
    LOSS_UNEVEN_CHUNKS,
    LOSS_UNEVEN_LOOP,
    LOSS_UNEVEN_THREADS,
    LOSS_LONG_TASK, /* by its samples alone */

    LOSS_PREDECESSOR,
    LOSS_CONDITION,
    LOSS_SLOW_FEEDER, /* a pool is idle, and a thread outside it works */
    LOSS_LATE_SENDER,

    LOSS_LATE_TAIL,

    /* These blame a command of a build, a script or a pipeline: see culprits.h. */
    LOSS_LONE_COMMAND,
    LOSS_COMMANDS_IN_TURN,
    LOSS_LONG_COMMAND,
    LOSS_UNEVEN_COMMANDS,
    LOSS_SLOW_STAGE,
    LOSS_COMMAND_CHAIN,
    LOSS_TINY_COMMANDS,
    LOSS_LATE_COMMAND,

    LOSS_LOCK,
    LOSS_SPIN_LOCK,
    LOSS_LIBRARY_LOCK,
    LOSS_INTERPRETER_LOCK,

    LOSS_SCHEDULING,     /* time in the runtime, with or between tasks */
    LOSS_NO_THREAD,      /* tasks are ready and a core is free, but no thread is */
    LOSS_START_AND_EXIT, /* of a runtime */
    LOSS_WAKING,
    LOSS_HANDOVER, /* the calls that start or wake a thread, or hand it a chunk */
    LOSS_FINE_REGIONS,
    LOSS_FINE_STEPS, /* between barriers */
    LOSS_FINE_CHUNKS,
    LOSS_FINE_THREADS,
    LOSS_FINE_MESSAGES,
    LOSS_FINE_TRANSFERS, /* system calls that read or write a few bytes each */
    LOSS_PASSING_JOBS,   /* a pool packs, sends and unpacks jobs and results */
    LOSS_COMPILING,      /* just in time */
    LOSS_FINE_TASKS,     /* samples in a scheduler that writes no events */

    LOSS_GC,
    LOSS_COLLECTOR, /* the same, in a collector */

    LOSS_SLEEP,
    LOSS_IO,
    LOSS_TRANSFER, /* every thread waits for a message */
    LOSS_ASLEEP,   /* in a call that left no event */

    LOSS_PREEMPTED,
    LOSS_OVERSUBSCRIBED,
    LOSS_STOPPED, /* by a signal, as by Ctrl+Z */

    LOSS_INFLATION,
    LOSS_FALSE_SHARING,
    LOSS_SHARED_WRITE,

    LOSS_PAGING,

    LOSS_STALL,    /* the recorder's buffer is full */
    LOSS_EVENTS,   /* the cost of recording each event */
    LOSS_SETUP,    /* and each process */
    LOSS_RECORDER, /* the CPU time of `record` itself */

    LOSS_MISSING,
    LOSS_KIND_COUNT,
};

/* Whose samples show the code to blame, when a thread loses its own core. Idle cores are always
 * blamed on the code of the thread that they wait for. */
enum code_source {
    CODE_OF_NOBODY,
    CODE_OF_LOSER,  /* the thread's own code wastes the time */
    CODE_OF_OTHERS, /* it waits for the lock's holder, or else for any thread of its process */
};

enum cause cause_of(enum loss_kind kind);
enum code_source code_source_of(enum loss_kind kind);

/* Any lock but an interpreter's, which a thread lets go of when it sleeps. */
static inline bool loss_is_programs_lock(enum loss_kind kind)
{
    return kind == LOSS_LOCK || kind == LOSS_SPIN_LOCK || kind == LOSS_LIBRARY_LOCK;
}

static inline bool loss_blames_command(enum loss_kind kind)
{
    return kind >= LOSS_LONE_COMMAND && kind <= LOSS_LATE_COMMAND;
}

/* What it costs to record a process, and the CPU time of `record`, are nothing that a user could
 * fix. They are in the losses, and a note tells of them. */
static inline bool loss_is_fixed_cost(enum loss_kind kind)
{
    return kind == LOSS_SETUP || kind == LOSS_RECORDER;
}

/* The published names, such as "serial" and "uneven_tasks". */
const char *cause_name(enum cause cause);
const char *loss_kind_name(enum loss_kind kind);

#endif
