#include "analysis/explain/cause.h"

#include <glib.h>

static const char *const cause_names[CAUSE_COUNT] = {
    [CAUSE_SERIAL] = "serial",
    [CAUSE_IMBALANCE] = "imbalance",
    [CAUSE_DEPENDENCY] = "dependency",
    [CAUSE_BRAKING] = "braking",
    [CAUSE_CONTENTION] = "contention",
    [CAUSE_OVERHEAD] = "overhead",
    [CAUSE_GC] = "gc",
    [CAUSE_IO] = "io",
    [CAUSE_PREEMPTED] = "preempted",
    [CAUSE_INFLATION] = "inflation",
    [CAUSE_PAGING] = "paging",
    [CAUSE_TRACING] = "tracing",
    [CAUSE_UNKNOWN] = "unknown",
};

static const struct kind_row {
    const char *name;
    enum cause cause;
    enum code_source code;
} kinds[LOSS_KIND_COUNT] = {
    [LOSS_SERIAL_BEFORE] = {"serial_code", CAUSE_SERIAL, CODE_OF_NOBODY},
    [LOSS_SERIAL_AFTER] = {"serial_code", CAUSE_SERIAL, CODE_OF_NOBODY},
    [LOSS_SERIAL_INSIDE] = {"serial_code", CAUSE_SERIAL, CODE_OF_NOBODY},
    [LOSS_SERIAL_UNTIL] = {"serial_code", CAUSE_SERIAL, CODE_OF_NOBODY},
    [LOSS_ONE_THREAD] = {"one_thread", CAUSE_SERIAL, CODE_OF_NOBODY},
    [LOSS_IMPORTING] = {"importing", CAUSE_SERIAL, CODE_OF_NOBODY},
    [LOSS_IN_TURN] = {"threads_in_turn", CAUSE_SERIAL, CODE_OF_NOBODY},

    [LOSS_UNEVEN_TASKS] = {"uneven_tasks", CAUSE_IMBALANCE, CODE_OF_NOBODY},
    [LOSS_UNEVEN_CHUNKS] = {"uneven_chunks", CAUSE_IMBALANCE, CODE_OF_NOBODY},
    [LOSS_UNEVEN_LOOP] = {"uneven_loop", CAUSE_IMBALANCE, CODE_OF_NOBODY},
    [LOSS_UNEVEN_THREADS] = {"uneven_threads", CAUSE_IMBALANCE, CODE_OF_NOBODY},
    [LOSS_LONG_TASK] = {"long_task", CAUSE_IMBALANCE, CODE_OF_NOBODY},

    [LOSS_PREDECESSOR] = {"task_chain", CAUSE_DEPENDENCY, CODE_OF_NOBODY},
    [LOSS_CONDITION] = {"signal_wait", CAUSE_DEPENDENCY, CODE_OF_OTHERS},
    [LOSS_SLOW_FEEDER] = {"slow_stage", CAUSE_DEPENDENCY, CODE_OF_NOBODY},
    [LOSS_LATE_SENDER] = {"late_sender", CAUSE_DEPENDENCY, CODE_OF_NOBODY},

    [LOSS_LATE_TAIL] = {"late_tail", CAUSE_BRAKING, CODE_OF_NOBODY},

    [LOSS_LONE_COMMAND] = {"lone_command", CAUSE_SERIAL, CODE_OF_NOBODY},
    [LOSS_COMMANDS_IN_TURN] = {"commands_in_turn", CAUSE_SERIAL, CODE_OF_NOBODY},
    [LOSS_LONG_COMMAND] = {"long_command", CAUSE_IMBALANCE, CODE_OF_NOBODY},
    [LOSS_UNEVEN_COMMANDS] = {"uneven_commands", CAUSE_IMBALANCE, CODE_OF_NOBODY},
    [LOSS_SLOW_STAGE] = {"slow_stage", CAUSE_DEPENDENCY, CODE_OF_NOBODY},
    [LOSS_COMMAND_CHAIN] = {"command_chain", CAUSE_DEPENDENCY, CODE_OF_NOBODY},
    [LOSS_TINY_COMMANDS] = {"tiny_commands", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_LATE_COMMAND] = {"late_command", CAUSE_BRAKING, CODE_OF_NOBODY},

    [LOSS_LOCK] = {"lock", CAUSE_CONTENTION, CODE_OF_OTHERS},
    [LOSS_SPIN_LOCK] = {"spinning", CAUSE_CONTENTION, CODE_OF_OTHERS},
    [LOSS_INTERPRETER_LOCK] = {"interpreter_lock", CAUSE_CONTENTION, CODE_OF_OTHERS},
    [LOSS_LIBRARY_LOCK] = {"library_lock", CAUSE_CONTENTION, CODE_OF_LOSER},

    [LOSS_SCHEDULING] = {"scheduling", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_NO_THREAD] = {"too_few_threads", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_START_AND_EXIT] = {"start_and_exit", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_PASSING_JOBS] = {"passing_jobs", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_COMPILING] = {"compiling", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_WAKING] = {"waking", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_HANDOVER] = {"handing_over", CAUSE_OVERHEAD, CODE_OF_LOSER},
    [LOSS_FINE_REGIONS] = {"tiny_regions", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_FINE_STEPS] = {"tiny_steps", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_FINE_CHUNKS] = {"tiny_chunks", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_FINE_THREADS] = {"tiny_threads", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_FINE_MESSAGES] = {"tiny_messages", CAUSE_OVERHEAD, CODE_OF_NOBODY},
    [LOSS_FINE_TRANSFERS] = {"tiny_transfers", CAUSE_OVERHEAD, CODE_OF_LOSER},
    [LOSS_FINE_TASKS] = {"tiny_tasks", CAUSE_OVERHEAD, CODE_OF_OTHERS},

    [LOSS_COLLECTOR] = {"collector", CAUSE_GC, CODE_OF_OTHERS},
    [LOSS_GC] = {"collections", CAUSE_GC, CODE_OF_NOBODY},

    [LOSS_SLEEP] = {"sleep", CAUSE_IO, CODE_OF_NOBODY},
    [LOSS_IO] = {"input_output", CAUSE_IO, CODE_OF_NOBODY},
    [LOSS_TRANSFER] = {"transfer", CAUSE_IO, CODE_OF_NOBODY},
    [LOSS_ASLEEP] = {"blocked", CAUSE_IO, CODE_OF_NOBODY},

    [LOSS_PREEMPTED] = {"no_cpu", CAUSE_PREEMPTED, CODE_OF_NOBODY},
    [LOSS_OVERSUBSCRIBED] = {"oversubscribed", CAUSE_PREEMPTED, CODE_OF_NOBODY},
    [LOSS_STOPPED] = {"stopped", CAUSE_PREEMPTED, CODE_OF_NOBODY},

    [LOSS_INFLATION] = {"slower_work", CAUSE_INFLATION, CODE_OF_LOSER},
    [LOSS_FALSE_SHARING] = {"false_sharing", CAUSE_INFLATION, CODE_OF_LOSER},
    [LOSS_SHARED_WRITE] = {"shared_write", CAUSE_INFLATION, CODE_OF_LOSER},

    [LOSS_PAGING] = {"page_churn", CAUSE_PAGING, CODE_OF_LOSER},

    [LOSS_STALL] = {"recorder_stall", CAUSE_TRACING, CODE_OF_NOBODY},
    [LOSS_EVENTS] = {"event_cost", CAUSE_TRACING, CODE_OF_NOBODY},
    [LOSS_SETUP] = {"process_cost", CAUSE_TRACING, CODE_OF_NOBODY},
    [LOSS_RECORDER] = {"recorder_cpu", CAUSE_TRACING, CODE_OF_NOBODY},

    [LOSS_MISSING] = {"missing", CAUSE_UNKNOWN, CODE_OF_NOBODY},
};

static const struct kind_row *row_of(enum loss_kind kind)
{
    g_assert(kind < LOSS_KIND_COUNT && kinds[kind].name != NULL);
    return &kinds[kind];
}

enum cause cause_of(enum loss_kind kind)
{
    return row_of(kind)->cause;
}

enum code_source code_source_of(enum loss_kind kind)
{
    return row_of(kind)->code;
}

const char *cause_name(enum cause cause)
{
    return cause_names[cause];
}

const char *loss_kind_name(enum loss_kind kind)
{
    return row_of(kind)->name;
}
