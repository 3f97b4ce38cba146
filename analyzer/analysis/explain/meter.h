/* Divides each instant's cores among those who claim them.
 *
 * A claim is a thread, or a suspended task, in some state. The meter keeps for each kind of claim a
 * running total of what one claimant has been charged, so neither time passing nor a change of
 * state costs more with more threads. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_METER_H
#define ANALYZER_ANALYSIS_EXPLAIN_METER_H

#include "model/range.h"

/* In the order in which they are served. */
enum claim_kind {
    CLAIM_NONE,
    CLAIM_WORK,
    CLAIM_UNKNOWN,
    CLAIM_TRACING,
    CLAIM_GC,
    CLAIM_PREEMPTED,
    CLAIM_OVERHEAD,
    CLAIM_CONTENTION,
    CLAIM_IO,
    CLAIM_CONDITION,
    CLAIM_LOOKING,    /* free to run a task: charged only while one is ready */
    CLAIM_BACKGROUND, /* charged only while nothing else goes on */
    CLAIM_COUNT,
};

static inline bool claim_is_busy(enum claim_kind kind)
{
    return kind >= CLAIM_WORK && kind < CLAIM_CONDITION;
}

/* Weights are in millionths of a core, as sampled scheduling splits a thread among states. */
enum { WHOLE_CORE = 1000000 };

struct charge {
    double cores_ns;
    double gain_ns; /* the elapsed time that would be saved without it */
};

struct claim {
    enum claim_kind kind;
    int32_t weight;
    struct charge mark;
};

/* Cores that nobody claims, in core-nanoseconds, by what their threads wait for. */
struct slack {
    double plain_ns, predecessor_ns, message_ns;
};

struct meter {
    struct range range;
    uint32_t cores;
    bool gathers; /* every thread comes to each collection, whether it has work or not */
    int64_t now_ns;
    double worked_ns; /* all running time so far, in the range or before it */

    /* What holds at present. The owner keeps these up. */
    int64_t ready, blocked; /* tasks */
    int64_t receivers;      /* threads that wait for a message */
    uint32_t world_stops;
    struct slack *slack; /* where unclaimed cores go; NULL if no piece of work is under way */

    /* Totals for the owner to take. */
    double no_thread_ns; /* ready tasks had a core, but no thread */
    double quiet_ns;     /* nothing at all went on */

    int64_t demand[CLAIM_COUNT];
    int64_t busy_demand; /* of work, and of the kinds that are charged by their state alone */
    uint32_t demanded;   /* a bit for each kind that has any */
    struct charge totals[CLAIM_COUNT];
    double undivided_ns; /* not yet in the totals */
};

void meter_divide(struct meter *meter, double elapsed_ns);

static inline void meter_advance(struct meter *meter, int64_t to_ns)
{
    if (to_ns <= meter->now_ns)
        return;
    const double elapsed_ns = (double)range_overlap_ns(&meter->range, meter->now_ns, to_ns);
    meter->worked_ns +=
        (double)(to_ns - meter->now_ns) * (double)meter->demand[CLAIM_WORK] * (1.0 / WHOLE_CORE);
    meter->now_ns = to_ns;
    /* With no core to spare and no collection, the division holds until a claim changes. */
    if (meter->busy_demand >= (int64_t)meter->cores * WHOLE_CORE && meter->demand[CLAIM_GC] == 0)
        meter->undivided_ns += elapsed_ns;
    else if (elapsed_ns > 0)
        meter_divide(meter, elapsed_ns);
}

static inline void meter_catch_up(struct meter *meter)
{
    if (meter->demand[CLAIM_WORK] == (int64_t)meter->cores * WHOLE_CORE)
        meter->totals[CLAIM_WORK].cores_ns += meter->undivided_ns;
    else if (meter->undivided_ns > 0)
        meter_divide(meter, meter->undivided_ns);
    meter->undivided_ns = 0;
}

/* What the claim has been charged since it was set or last read. */
static inline struct charge meter_read(struct meter *meter, struct claim *claim)
{
    meter_catch_up(meter);
    const struct charge total = meter->totals[claim->kind], mark = claim->mark;
    const double weight = claim->weight * (1.0 / WHOLE_CORE);
    claim->mark = total;
    return (struct charge){(total.cores_ns - mark.cores_ns) * weight,
                           (total.gain_ns - mark.gain_ns) * weight};
}

/* Read the claim first. All zero is no claim. */
static inline void meter_claim(struct meter *meter, struct claim *claim, enum claim_kind kind,
                               int32_t weight)
{
    meter_catch_up(meter);
    meter->demand[claim->kind] -= claim->weight;
    meter->demanded &= ~((uint32_t)(meter->demand[claim->kind] == 0) << claim->kind);
    meter->demand[kind] += weight;
    meter->busy_demand += claim_is_busy(kind) * weight - claim_is_busy(claim->kind) * claim->weight;
    meter->demanded |= (uint32_t)(weight > 0) << kind;
    *claim = (struct claim){kind, weight, meter->totals[kind]};
}

#endif
