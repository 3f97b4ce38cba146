#include "analysis/explain/divide.h"

#include <string.h>

/* Sets of kinds: those that lose time, and those of them that take a free core in any case. */
enum {
    LOSING_KINDS = (1 << DEMAND_KIND_COUNT) - (1 << DEMAND_UNKNOWN),
    BUSY_LOSING_KINDS = (1 << DEMAND_CONDITION) - (1 << DEMAND_UNKNOWN),
};

/* With no work under way, the free cores are waiting for whatever else goes on. */
static enum demand_kind last_resort(const struct division *division)
{
    static const enum demand_kind order[] = {DEMAND_UNKNOWN,    DEMAND_TRACING,  DEMAND_GC,
                                             DEMAND_PREEMPTED,  DEMAND_OVERHEAD, DEMAND_SPINNING,
                                             DEMAND_CONTENTION, DEMAND_IO,       DEMAND_BACKGROUND,
                                             DEMAND_CONDITION,  DEMAND_POLLING,  DEMAND_JOB};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        if (division->weights[order[i]] > 0)
            return order[i];
    return DEMAND_NONE;
}

/* Charges a kind for `given` cores. Without it, the work would be spread over `sharing` cores. */
static void charge(struct division *division, enum demand_kind kind, int64_t given, int64_t sharing,
                   double elapsed_ns)
{
    const double each_ns = given == division->weights[kind]
                               ? elapsed_ns
                               : elapsed_ns * (double)given / (double)division->weights[kind];
    division->totals[kind].cores_ns += each_ns;
    /* A thread that waits at the rendezvous while another still works may have had no work. */
    if (kind != DEMAND_GC || !division->gc_rendezvous || division->weights[DEMAND_WORK] == 0)
        division->totals[kind].gain_ns += each_ns * WHOLE_CORE / (double)sharing;
}

static void add_period(struct idle_time *idle, struct idle_period period)
{
    if (idle->period_count > 0 && idle->last.when.to_ns == period.when.from_ns) {
        idle->last.when.to_ns = period.when.to_ns;
        idle->last.cores_ns += period.cores_ns;
        return;
    }
    if (idle->period_count == 1)
        idle->earlier = g_array_new(FALSE, FALSE, sizeof period);
    if (idle->period_count++ > 0)
        g_array_append_vals(idle->earlier, &idle->last, 1);
    idle->last = period;
}

static bool lacks_jobs(const struct division *division)
{
    return division->weights[DEMAND_JOB] + division->weights[DEMAND_POLLING] > 0;
}

static void leave_idle(struct division *division, int64_t left, double elapsed_ns)
{
    const double cores_ns = elapsed_ns * (double)left * (1.0 / WHOLE_CORE);
    struct idle_time *idle = division->idle;
    if (idle == NULL)
        division->quiet_ns += cores_ns;
    else if (division->blocked_tasks > 0)
        idle->predecessor_ns += cores_ns;
    else if (division->receivers > 0)
        idle->message_ns += cores_ns;
    else
        idle->plain_ns += cores_ns;
    if (idle != NULL && lacks_jobs(division))
        idle->jobless_ns += cores_ns;
    if (idle != NULL && division->keeps_periods) {
        const int64_t to_ns = MIN(division->now.time_ns, division->range.to_ns);
        const int64_t length_ns = elapsed_ns < (double)to_ns ? (int64_t)elapsed_ns : to_ns;
        add_period(idle, (struct idle_period){{to_ns - length_ns, to_ns}, cores_ns});
    }
}

void division_divide(struct division *division, double elapsed_ns)
{
    const int64_t *weights = division->weights;
    const int64_t cores = (int64_t)division->cores * WHOLE_CORE;
    if (weights[DEMAND_UNKNOWN] > 0)
        division->unknown_ns += elapsed_ns;
    int64_t left = cores - weights[DEMAND_WORK];
    if (left <= 0) {
        division->totals[DEMAND_WORK].cores_ns +=
            elapsed_ns * (double)cores / (double)weights[DEMAND_WORK];
        return;
    }
    division->totals[DEMAND_WORK].cores_ns += elapsed_ns;

    /* Every kind that has weight is set below. A copy is much faster than clearing them all. */
    int64_t given[DEMAND_KIND_COUNT];
    memcpy(given, weights, sizeof given);
    given[DEMAND_AVAILABLE] = given[DEMAND_BACKGROUND] = given[DEMAND_POLLING] = given[DEMAND_JOB] =
        0;
    for (uint32_t kinds = division->kinds & BUSY_LOSING_KINDS; kinds != 0; kinds &= kinds - 1) {
        const enum demand_kind kind = (enum demand_kind)__builtin_ctz(kinds);
        const bool takes_all =
            kind == DEMAND_GC && division->world_stops > 0 && weights[DEMAND_WORK] == 0;
        given[kind] = takes_all ? left : MIN(left, weights[kind]);
        left -= given[kind];
    }
    int64_t busy = cores - left;

    /* While a pool lacks jobs, whoever else waits for a signal is waiting for that pool. */
    given[DEMAND_CONDITION] = lacks_jobs(division) ? 0 : MIN(left, weights[DEMAND_CONDITION]);
    left -= given[DEMAND_CONDITION];

    /* A task that seems ready may have been taken by a thread whose events are missing. */
    const int64_t untaken = MIN(left, division->ready_tasks * WHOLE_CORE);
    left -= untaken;
    if (weights[DEMAND_UNKNOWN] > 0) {
        given[DEMAND_UNKNOWN] += untaken;
        busy += untaken;
    } else if (untaken > 0) {
        given[DEMAND_AVAILABLE] = MIN(untaken, weights[DEMAND_AVAILABLE]);
        division->no_thread_ns +=
            elapsed_ns * (double)(untaken - given[DEMAND_AVAILABLE]) * (1.0 / WHOLE_CORE);
    }

    const enum demand_kind resort =
        left > 0 && division->idle == NULL ? last_resort(division) : DEMAND_NONE;
    if (resort != DEMAND_NONE) {
        given[resort] += left;
        busy += left;
    } else if (left > 0) {
        leave_idle(division, left, elapsed_ns);
    }

    for (uint32_t kinds = division->kinds & LOSING_KINDS; kinds != 0; kinds &= kinds - 1) {
        const enum demand_kind kind = (enum demand_kind)__builtin_ctz(kinds);
        if (given[kind] > 0)
            charge(division, kind, given[kind], demand_is_busy(kind) ? busy : cores, elapsed_ns);
    }
}

void idle_move(struct idle_time *to, struct idle_time *from)
{
    to->plain_ns += from->plain_ns;
    to->jobless_ns += from->jobless_ns;
    to->predecessor_ns += from->predecessor_ns;
    to->message_ns += from->message_ns;
    if (to->period_count == 0) {
        to->period_count = from->period_count;
        to->earlier = g_steal_pointer(&from->earlier);
        to->last = from->last;
    } else {
        for (uint32_t i = 0; i < from->period_count; i++)
            add_period(to, *idle_period(from, i));
    }
    idle_clear(from);
}

void idle_clear(struct idle_time *idle)
{
    if (idle->earlier != NULL)
        g_array_unref(idle->earlier);
    *idle = (struct idle_time){0};
}
