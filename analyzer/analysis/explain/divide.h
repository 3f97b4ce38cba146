/* Step 2 of explain: shares each instant's cores among the threads that could use one.
 *
 * Each thread, and each suspended task, has a demand of some kind. Threads that work get a core
 * first. The cores that are left go to the other kinds in turn, and any that nobody demands are
 * idle time. This step knows nothing of events, sites or causes.
 *
 * For each kind it keeps a running total of what one whole demand has been charged, and a demand
 * remembers that total from its last change. So neither the passing of time nor a change of
 * demand costs more with more threads. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_DIVIDE_H
#define ANALYZER_ANALYSIS_EXPLAIN_DIVIDE_H

#include "model/metadata.h"
#include "model/range.h"

/* In the order in which they get cores. */
enum demand_kind {
    DEMAND_NONE,
    DEMAND_WORK,
    DEMAND_UNKNOWN,
    DEMAND_TRACING,
    DEMAND_GC,
    /* These two have a CPU, so that core is not free for a thread that lacks one. */
    DEMAND_OVERHEAD,
    DEMAND_SPINNING, /* for a lock */
    DEMAND_PREEMPTED,
    DEMAND_CONTENTION,
    DEMAND_IO,
    DEMAND_CONDITION,
    DEMAND_AVAILABLE,  /* free to run a task: charged only while one is ready */
    DEMAND_BACKGROUND, /* charged only while nothing else goes on */
    DEMAND_POLLING,    /* as the next, but in a timed sleep, which is then what all wait for */
    DEMAND_JOB,        /* it has run out of work: the same, and after any other */
    DEMAND_KIND_COUNT,
};

/* What a thread is waiting for, when it takes no core by waiting. */
enum awaiting {
    AWAITING_NOTHING,
    AWAITING_OTHERS,      /* at a join or a barrier */
    AWAITING_PREDECESSOR, /* at a join, in a task that has spawned nothing */
    AWAITING_MESSAGE,
    AWAITING_KIND_COUNT,
};

/* Weights are in millionths of a core, as polled CPU shares split a thread among kinds. */
enum { WHOLE_CORE = 1000000 };

struct charge {
    double cores_ns;
    double gain_ns; /* the elapsed time that would be saved without it */
};

/* All zero is no demand. */
struct demand {
    enum demand_kind kind;
    int32_t weight;
    struct charge total_at_change;
};

struct idle_period {
    struct interval when;
    double cores_ns;
};

/* The time of cores that nobody demands, by what else was true meanwhile. */
struct idle_time {
    double predecessor_ns; /* tasks existed, but waited for others to end */
    double message_ns;     /* a thread waited for a message */
    double plain_ns;       /* neither */
    double jobless_ns;     /* the part of those in which a thread waited for a job */

    /* When that was, if the division keeps it: see idle_period(). Most have one period, which then
     * takes no memory of its own. */
    uint32_t period_count;
    GArray *earlier;
    struct idle_period last;
};

static inline const struct idle_period *idle_period(const struct idle_time *idle, uint32_t index)
{
    return index + 1 == idle->period_count
               ? &idle->last
               : &g_array_index(idle->earlier, struct idle_period, index);
}

/* An instant, with how much work all threads had done by then. */
struct moment {
    int64_t time_ns;
    double worked_ns;
};

struct division {
    /* The owner sets these at the start. */
    struct range range; /* time outside it is charged to nobody */
    uint32_t cores;
    bool gc_rendezvous; /* every thread comes to each collection, whether it has work or not */
    bool keeps_periods;
    struct moment now;

    /* The owner keeps these up to date. */
    int64_t ready_tasks, blocked_tasks;
    int64_t receivers;       /* threads that wait for a message */
    int64_t awaiting_others; /* threads that wait at a join or a barrier */
    uint32_t world_stops;
    struct idle_time *idle; /* where idle time goes; NULL if no work is under way */

    /* Totals for the owner to take. */
    double no_thread_ns; /* ready tasks had a core, but no thread */
    double quiet_ns;     /* nothing at all went on */
    double unknown_ns;   /* elapsed time in which some thread's state was unknown */
    double overlap_ns;   /* elapsed time in which two threads or more worked */

    /* Private. */
    int64_t weights[DEMAND_KIND_COUNT];
    int64_t busy_weight; /* of the kinds from DEMAND_WORK to DEMAND_IO */
    uint32_t kinds;      /* a bit for each kind that has any weight */
    struct charge totals[DEMAND_KIND_COUNT];
    double undivided_ns; /* elapsed, and not yet in the totals */
};

/* For the functions below: divides the latest `elapsed_ns` by the present demands. */
void division_divide(struct division *division, double elapsed_ns);

static inline void division_advance(struct division *division, int64_t to_ns)
{
    const int64_t from_ns = division->now.time_ns;
    if (to_ns <= from_ns)
        return;
    const double elapsed_ns = (double)range_overlap_ns(&division->range, from_ns, to_ns);
    division->now.worked_ns +=
        (double)(to_ns - from_ns) * (double)division->weights[DEMAND_WORK] * (1.0 / WHOLE_CORE);
    division->now.time_ns = to_ns;
    if (division->weights[DEMAND_WORK] > WHOLE_CORE)
        division->overlap_ns +=
            elapsed_ns * (double)MIN(division->weights[DEMAND_WORK] - WHOLE_CORE, WHOLE_CORE) *
            (1.0 / WHOLE_CORE);
    /* With no core to spare, the shares hold until a demand changes, so the sums can wait. */
    if (division->busy_weight >= (int64_t)division->cores * WHOLE_CORE &&
        (division->kinds & (1U << DEMAND_GC | 1U << DEMAND_UNKNOWN)) == 0)
        division->undivided_ns += elapsed_ns;
    else if (elapsed_ns > 0)
        division_divide(division, elapsed_ns);
}

static inline void division_catch_up(struct division *division)
{
    if (division->weights[DEMAND_WORK] == (int64_t)division->cores * WHOLE_CORE)
        division->totals[DEMAND_WORK].cores_ns += division->undivided_ns;
    else if (division->undivided_ns > 0)
        division_divide(division, division->undivided_ns);
    division->undivided_ns = 0;
}

static inline bool demand_is_busy(enum demand_kind kind)
{
    return kind >= DEMAND_WORK && kind <= DEMAND_IO;
}

/* For a negative weight too. The division must have caught up. */
static inline void division_add_weight(struct division *division, enum demand_kind kind,
                                       int64_t weight)
{
    division->weights[kind] += weight;
    division->kinds = (division->kinds & ~(1U << kind)) | (uint32_t)(division->weights[kind] > 0)
                                                              << kind;
    division->busy_weight += demand_is_busy(kind) * weight;
}

/* For a negative count too. */
static inline void division_add_waiters(struct division *division, enum awaiting awaiting,
                                        int64_t count)
{
    if (awaiting == AWAITING_MESSAGE)
        division->receivers += count;
    else if (awaiting != AWAITING_NOTHING)
        division->awaiting_others += count;
    if (awaiting == AWAITING_PREDECESSOR)
        division->blocked_tasks += count;
}

/* Changes a demand from now on. Returns what it was charged since its last change. */
static inline struct charge division_change(struct division *division, struct demand *demand,
                                            enum demand_kind kind, int32_t weight)
{
    division_catch_up(division);
    const struct demand old = *demand;
    const struct charge total = division->totals[old.kind];
    division_add_weight(division, old.kind, -old.weight);
    division_add_weight(division, kind, weight);
    *demand = (struct demand){kind, weight, division->totals[kind]};
    const double share = old.weight * (1.0 / WHOLE_CORE);
    return (struct charge){(total.cores_ns - old.total_at_change.cores_ns) * share,
                           (total.gain_ns - old.total_at_change.gain_ns) * share};
}

/* Whether threads wait for a lock while none works, so that its holder must be asleep. */
static inline bool division_has_sleeping_holder(const struct division *division)
{
    const int64_t *const weights = division->weights;
    return weights[DEMAND_CONTENTION] + weights[DEMAND_SPINNING] > WHOLE_CORE / 2 &&
           weights[DEMAND_WORK] < WHOLE_CORE / 2;
}

/* From a time until now, clipped to the range. */
static inline struct interval division_since(const struct division *division, int64_t from_ns)
{
    const struct range *range = &division->range;
    const int64_t to_ns = CLAMP(division->now.time_ns, range->from_ns, range->to_ns);
    return (struct interval){CLAMP(from_ns, range->from_ns, to_ns), to_ns};
}

static inline double idle_total_ns(const struct idle_time *idle)
{
    return idle->plain_ns + idle->predecessor_ns + idle->message_ns;
}

/* Adds `from` to `to`, and empties it. */
void idle_move(struct idle_time *to, struct idle_time *from);
void idle_clear(struct idle_time *idle);

#endif
