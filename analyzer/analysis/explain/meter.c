#include "analysis/explain/meter.h"

#include <glib.h>

/* Sets of kinds: those that lose time, and those of them that are charged by their state alone. */
enum {
    LOSING = (1 << CLAIM_COUNT) - (1 << CLAIM_UNKNOWN),
    BY_STATE = (1 << CLAIM_CONDITION) - (1 << CLAIM_UNKNOWN),
};

/* Who takes the cores that are left when no piece of work is under way, or CLAIM_NONE. */
static enum claim_kind last_resort(const struct meter *meter)
{
    static const enum claim_kind order[] = {CLAIM_UNKNOWN,   CLAIM_TRACING,    CLAIM_GC,
                                            CLAIM_PREEMPTED, CLAIM_OVERHEAD,   CLAIM_CONTENTION,
                                            CLAIM_IO,        CLAIM_BACKGROUND, CLAIM_CONDITION};
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++) {
        if (meter->demand[order[i]] > 0)
            return order[i];
    }
    return CLAIM_NONE;
}

/* Without the claim, the instant's work would be spread over `sharing` cores. */
static void charge(struct meter *meter, enum claim_kind kind, int64_t given, int64_t sharing,
                   double elapsed_ns)
{
    const double each_ns = given == meter->demand[kind]
                               ? elapsed_ns
                               : elapsed_ns * (double)given / (double)meter->demand[kind];
    meter->totals[kind].cores_ns += each_ns;
    if (kind != CLAIM_GC || !meter->gathers || meter->demand[CLAIM_WORK] == 0)
        meter->totals[kind].gain_ns += each_ns * WHOLE_CORE / (double)sharing;
}

static void leave_slack(struct meter *meter, double slack_ns)
{
    if (meter->slack == NULL)
        meter->quiet_ns += slack_ns;
    else if (meter->blocked > 0)
        meter->slack->predecessor_ns += slack_ns;
    else if (meter->receivers > 0)
        meter->slack->message_ns += slack_ns;
    else
        meter->slack->plain_ns += slack_ns;
}

void meter_divide(struct meter *meter, double elapsed_ns)
{
    const int64_t *demand = meter->demand;
    const int64_t cores = (int64_t)meter->cores * WHOLE_CORE;
    int64_t left = cores - demand[CLAIM_WORK];
    if (left <= 0) {
        meter->totals[CLAIM_WORK].cores_ns +=
            elapsed_ns * (double)cores / (double)demand[CLAIM_WORK];
        return;
    }
    meter->totals[CLAIM_WORK].cores_ns += elapsed_ns;

    int64_t given[CLAIM_COUNT] = {0};
    for (uint32_t kinds = meter->demanded & BY_STATE; kinds != 0; kinds &= kinds - 1) {
        const enum claim_kind kind = (enum claim_kind)__builtin_ctz(kinds);
        const bool takes_all =
            kind == CLAIM_GC && meter->world_stops > 0 && demand[CLAIM_WORK] == 0;
        given[kind] = takes_all ? left : MIN(left, demand[kind]);
        left -= given[kind];
    }
    int64_t busy = cores - left;

    given[CLAIM_CONDITION] = MIN(left, demand[CLAIM_CONDITION]);
    left -= given[CLAIM_CONDITION];

    /* A task that seems ready may have been taken by a thread whose events are missing. */
    const int64_t untaken = MIN(left, meter->ready * WHOLE_CORE);
    left -= untaken;
    if (demand[CLAIM_UNKNOWN] > 0) {
        given[CLAIM_UNKNOWN] += untaken;
        busy += untaken;
    } else if (untaken > 0) {
        given[CLAIM_LOOKING] = MIN(untaken, demand[CLAIM_LOOKING]);
        meter->no_thread_ns +=
            elapsed_ns * (double)(untaken - given[CLAIM_LOOKING]) * (1.0 / WHOLE_CORE);
    }

    const enum claim_kind resort =
        left > 0 && meter->slack == NULL ? last_resort(meter) : CLAIM_NONE;
    if (resort != CLAIM_NONE) {
        given[resort] += left;
        busy += left;
    } else if (left > 0) {
        leave_slack(meter, elapsed_ns * (double)left * (1.0 / WHOLE_CORE));
    }

    for (uint32_t kinds = meter->demanded & LOSING; kinds != 0; kinds &= kinds - 1) {
        const enum claim_kind kind = (enum claim_kind)__builtin_ctz(kinds);
        if (given[kind] > 0)
            charge(meter, kind, given[kind], kind <= CLAIM_IO ? busy : cores, elapsed_ns);
    }
}
