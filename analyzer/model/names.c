/* The words for states, fates and oddities. */
#include "model/task.h"
#include "model/thread_state.h"

static const struct {
    const char *name, *meaning;
} oddities[ODDITY_COUNT] = {
    [ODDITY_NONE] = {"none", "nothing is odd"},
    [ODDITY_UNMATCHED_END] = {"unmatched_end", "something ends that had not begun"},
    [ODDITY_LEFT_OPEN] = {"left_open", "something is still open when its task or thread ends"},
    [ODDITY_REPEATED_BEGIN] = {"repeated_begin", "idling or a collection begins again"},
    [ODDITY_AFTER_END] = {"after_end", "a thread does something after its end"},
    [ODDITY_TIME_STEP] = {"time_step", "a thread's time steps back"},
    [ODDITY_UNKNOWN_TASK] = {"unknown_task", "a task runs or ends that was never spawned"},
    [ODDITY_RESPAWNED_TASK] = {"respawned_task", "a live task is spawned again"},
    [ODDITY_SECOND_FATE] = {"second_fate", "a spark meets a second fate"},
};

const char *oddity_name(enum oddity oddity)
{
    return oddities[oddity].name;
}

const char *oddity_meaning(enum oddity oddity)
{
    return oddities[oddity].meaning;
}

const char *state_name(enum state state)
{
    static const char *const names[STATE_COUNT] = {
        [STATE_RUNNING] = "running", [STATE_OVERHEAD] = "overhead",
        [STATE_IDLE] = "idle",       [STATE_WAITING] = "waiting",
        [STATE_GC] = "gc",           [STATE_PREEMPTED] = "preempted",
        [STATE_TRACING] = "tracing", [STATE_UNKNOWN] = "unknown",
    };
    return names[state];
}

const char *fate_name(enum fate fate)
{
    static const char *const names[FATE_COUNT] = {
        [FATE_CONVERTED] = "converted",
        [FATE_OVERFLOWED] = "overflowed",
        [FATE_DUD] = "dud",
        [FATE_GCD] = "gcd",
        [FATE_FIZZLED] = "fizzled",
        [FATE_REMAINING] = "remaining",
    };
    return names[fate];
}
