/* What the model tells an observer about one event: a task's transition, an activity that begins or
 * ends, an edge between pieces of work, or a measurement. The event has already been applied, so
 * the thread's state shows its result. interpreter.c has the table from events to changes. */
#ifndef ANALYZER_MODEL_CHANGE_H
#define ANALYZER_MODEL_CHANGE_H

#include "model/task.h"
#include "model/thread_state.h"

/* Each comment names the member of struct change that is set. */
enum change_kind {
    CHANGE_OTHER, /* none; the thread's state may have changed all the same */

    /* `transition`. transitions.h says what each one means. */
    CHANGE_SPAWN,
    CHANGE_RUN,
    CHANGE_SUSPEND,
    CHANGE_WAKE,
    CHANGE_MOVE,
    CHANGE_DONE,
    CHANGE_DISCARD,
    CHANGE_RENAME,

    /* `activity` alone. It is NULL for a repeated begin, and for an end that had no begin. */
    CHANGE_WAIT_BEGIN,
    CHANGE_WAIT_END,
    CHANGE_IDLE_BEGIN,
    CHANGE_IDLE_END,
    CHANGE_GC_BEGIN,
    CHANGE_GC_END,
    CHANGE_SPAN_BEGIN,
    CHANGE_SPAN_END,
    CHANGE_REGION_BEGIN,
    CHANGE_REGION_END,
    CHANGE_STRETCH,

    /* Edges. */
    CHANGE_JOIN,        /* `join` */
    CHANGE_AWAIT,       /* `message` */
    CHANGE_SYNC,        /* `sync_with` */
    CHANGE_LOCK_HOLDER, /* `holder` */
    CHANGE_POST,        /* `message` */
    CHANGE_DEPEND,      /* `depend` */
    CHANGE_ACCESS,      /* `access` */
    CHANGE_LOOP_CHUNK,  /* `first_iteration` */

    /* The thread itself. */
    CHANGE_THREAD_NAME, /* `note` */
    CHANGE_THREAD_END,
    CHANGE_WORKER_BEGIN,
    CHANGE_GAP_BEGIN, /* the thread's events are missing from here */
    CHANGE_GAP_END,   /* `lost_events` */
    CHANGE_CPU,       /* the thread gets or leaves a CPU: see thread_state.cpu */
    CHANGE_CPU_SHARE,
    CHANGE_CPU_TOTALS, /* `cpu_totals` */
    CHANGE_USAGE,      /* `usage` */
    CHANGE_SAMPLE,     /* `sample` */
    CHANGE_PEER,       /* `peer_is_recorded`: whom the thread is asleep for */

    /* Measurements and notes. */
    CHANGE_SPARK_START,  /* `step`: a spark without an id starts to run */
    CHANGE_SPARK_STEP,   /* `step`: any other step of such a spark */
    CHANGE_SPARK_TOTALS, /* see thread_state.totals */
    CHANGE_GC_REQUEST,   /* `parallel` */
    CHANGE_GC_STATS,     /* `gc_stats` */
    CHANGE_HEAP_INFO,    /* `generations` */
    CHANGE_ALLOCATED,    /* see thread_state.totals */
    CHANGE_HEAP_SIZE,    /* `level` */
    CHANGE_HEAP_LIVE,    /* `level` */
    CHANGE_COUNTER,      /* `level` */
    CHANGE_MARK,         /* `note` */
    CHANGE_PHASE,        /* `phase` */
    CHANGE_KIND_COUNT,
};

/* Sets of kinds. */
#define CHANGE_BIT(name) (UINT64_C(1) << CHANGE_##name)
#define ALL_CHANGES UINT64_MAX
#define DEPENDENCE_CHANGES (CHANGE_BIT(DEPEND) | CHANGE_BIT(ACCESS))
#define SPARK_STEP_CHANGES (CHANGE_BIT(SPARK_START) | CHANGE_BIT(SPARK_STEP))
/* The edges that can end a wait. */
#define WAIT_ENDING_CHANGES                                                                        \
    (CHANGE_BIT(JOIN) | CHANGE_BIT(AWAIT) | CHANGE_BIT(SYNC) | CHANGE_BIT(LOCK_HOLDER))
/* What was seen from outside. These cost the thread nothing, as it does not write them. */
#define SCHEDULER_CHANGES                                                                          \
    (CHANGE_BIT(CPU) | CHANGE_BIT(CPU_SHARE) | CHANGE_BIT(CPU_TOTALS) | CHANGE_BIT(USAGE) |        \
     CHANGE_BIT(SAMPLE) | CHANGE_BIT(PEER))

struct transition {
    uint64_t id;
    /* The task as it now is: ask task_state(). NULL if tasks are not matched, and for a wake-up or
     * a move of a task that the model does not know. */
    const struct task *task;
    /* The suspension that a SUSPEND began, a WAKE made ready or a RUN ended. NULL if there was
     * none: the task was running elsewhere already, was not blocked, or runs for the first time. */
    const struct suspension *suspension;
    uint64_t reason; /* SUSPEND: EMBER_REASON_... */
    uint64_t region; /* SPAWN: the parallel region of an implicit task, or 0 */
    uint32_t site;   /* SPAWN, RENAME */
    uint8_t role;    /* SPAWN: EMBER_ROLE_... */
    uint8_t fate;    /* DISCARD: enum fate */
    bool spark;      /* SPAWN: any thread may take it */
};

/* The scope of a key that all the processes of a job share. Any other scope is a process. */
#define JOB_SCOPE UINT32_MAX

static inline uint32_t message_scope(uint32_t process, ember_value reach)
{
    return reach.u == EMBER_REACH_JOB ? JOB_SCOPE : process;
}

/* What came before a post precedes what follows each await of the same key and scope. */
struct message {
    uint64_t key;
    uint64_t bytes; /* of a post */
    uint32_t scope;
    uint32_t site; /* of a post */
};

/* A thread's running totals, each UNKNOWN if it is not told. */
struct cpu_totals {
    int64_t cpu_ns, voluntary_switches, involuntary_switches;
};

/* More of its running totals. */
struct usage {
    int64_t user_ns, system_ns, page_faults;
};

/* The thread had this call stack. The sample stands for the duration_ns before it, which is CPU
 * time unless the thread was asleep. */
struct sample {
    int64_t duration_ns;
    uint64_t state; /* EMBER_SAMPLE_... */
    uint64_t object, faults;
    const char *call; /* a system call's name, or empty */
    uint32_t stack;   /* for ember_trace_stack(), or 0 */

    /* What its machine code showed. The event table says what each means. */
    uint8_t spin, access; /* EMBER_SPIN_... and EMBER_MEMORY_... */
    bool is_refault;
    uint32_t cache_line;
    uint16_t transfer_bytes; /* what its call asked to read or write, if that is small; else 0 */
    uint64_t bytes;          /* a bit for each byte of that line that was accessed */
    const char *variable;    /* or empty */
};

/* Of one collection. Its `threads` copied parallel_bytes between them. */
struct gc_stats {
    uint64_t generation, threads, copied_bytes, slop_bytes, parallel_bytes, busiest_bytes;
    int64_t balanced_bytes; /* the part that was spread evenly, or UNKNOWN */
};

struct level {
    int64_t value;
    uint32_t site; /* a counter's name */
};

struct note {
    const char *text;
    bool is_message; /* a line of a log, and not a place to come back to */
};

struct change {
    enum change_kind kind;
    /* What the event opened or closed, a task's run included. For WAIT_ENDING_CHANGES it is the
     * wait that the edge ended. NULL if there is none. */
    const struct activity *activity;
    const ember_event *event; /* only for the model, and for writers of raw events */
    union {
        struct transition transition;
        struct message message;
        struct {
            uint64_t task, bytes;
        } join;
        struct {
            uint64_t before, after, bytes; /* `after` cannot start until `before` is done */
        } depend;
        struct {
            uint64_t task, address, mode; /* of a `depend` clause; EMBER_ACCESS_... */
        } access;
        struct {
            uint64_t thread_id; /* not an index */
            uint32_t site;
        } holder;
        struct level level;
        struct note note;
        struct cpu_totals cpu_totals;
        struct usage usage;
        struct sample sample;
        struct gc_stats gc_stats;
        uint64_t sync_with; /* EMBER_SYNC_... */
        uint64_t step;      /* EMBER_STEP_... */
        uint64_t phase;     /* EMBER_PHASE_... */
        uint64_t first_iteration, lost_events, generations;
        bool parallel, peer_is_recorded;
    };
};

static inline bool change_is(const struct change *change, uint64_t kinds)
{
    return (kinds >> change->kind & 1) != 0;
}

/* Whether the `type_set` of a trace, a process, a thread or a chunk gives any of these kinds. */
bool change_among(const ember_type_set *types, uint64_t kinds);

/* The types of event that give these kinds, as a mask to hold against many chunks' `types`. Types
 * from 63 up share a bit, so the mask may match a chunk that has none of them. */
uint64_t change_event_types(uint64_t kinds);

/* Whether any change of these kinds happens in a trace. That says what the program did, and not
 * what its recording could have seen. */
static inline bool trace_has(const ember_trace *trace, uint64_t kinds)
{
    return change_among(&ember_trace_describe(trace)->type_set, kinds);
}

#endif
