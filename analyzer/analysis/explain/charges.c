#include "analysis/explain/charges.h"

/* Moves a calibrated cost out of a charge. */
static inline void take_cost(const struct thread_charges *charges, struct charge *charge,
                             enum loss_kind kind, uint32_t site, double cost_ns)
{
    const double lost_ns = MIN(cost_ns, charge->cores_ns);
    if (lost_ns <= 0)
        return;
    const struct charge cost = {lost_ns, lost_ns / charges->division->cores};
    charge->cores_ns -= cost.cores_ns;
    charge->gain_ns = MAX(charge->gain_ns - cost.gain_ns, 0);
    attribution_add_cost(charges->table, kind, site, charges->thread, cost);
}

static void add_loss(struct thread_charges *charges, enum loss_kind kind, uint32_t site,
                     struct charge charge)
{
    if (charge.cores_ns <= 0)
        return;
    struct loss loss = {
        .kind = kind,
        .site = site,
        .stack = kind == charges->doing.loss          ? charges->doing.stack
                 : kind == charges->doing.asleep_loss ? charges->doing.asleep_stack
                                                      : 0,
        .thread = charges->thread,
        .object = charges->object,
        .holder_site = charges->holder_site,
        .count = kind != LOSS_GC, /* a collection is counted once, where it begins */
        .cpus = charges->cpus,
        .lost_ns = charge.cores_ns,
        .gain_ns = charge.gain_ns,
        .when = division_since(charges->division, charges->since_ns),
    };
    if (kind != LOSS_CONDITION) {
        attribution_add(charges->table, &loss, NULL);
        return;
    }
    if (charges_are_unresolved(charges)) {
        loss.lost_ns += charges->condition.lost_ns;
        loss.gain_ns += charges->condition.gain_ns;
        loss.when.from_ns = charges->condition.when.from_ns;
    }
    charges->condition = loss;
    charges->waited_for_job = charges->doing.demand == DEMAND_JOB;
}

static void add_sleep(const struct thread_charges *charges)
{
    const struct division *division = charges->division;
    struct sleeps *sleeps = &charges->table->sleeps[charges->thread];
    const int64_t time_ns =
        range_overlap_ns(&division->range, charges->since_ns, division->now.time_ns);
    if (charges->doing.demand == DEMAND_IO) {
        sleeps->outside_ns += time_ns;
        return;
    }
    sleeps->polling_ns += time_ns;
    sleeps->holding_ns += division_has_sleeping_holder(division) ? time_ns : 0;
}

void charges_switch(struct thread_charges *charges, const struct classification *next,
                    const struct loss_sites *sites)
{
    struct division *division = charges->division;
    const struct classification *doing = &charges->doing;
    const int32_t preempted = (int32_t)next->preempted_ppm, asleep = (int32_t)next->asleep_ppm;
    if (doing->demand == DEMAND_IO || doing->demand == DEMAND_POLLING)
        add_sleep(charges);
    struct charge charge =
        division_change(division, &charges->main, next->demand, WHOLE_CORE - preempted - asleep);
    if (doing->demand == DEMAND_WORK || doing->loss == LOSS_SCHEDULING)
        take_cost(charges, &charge, LOSS_EVENTS, 0, charges->tracing_ns);
    if (doing->demand == DEMAND_WORK && doing->loss == LOSS_NONE) {
        take_cost(charges, &charge, LOSS_SCHEDULING, sites->spawn, charges->spawning_ns);
        *attribution_work(charges->table, doing->site) += charge.cores_ns;
    } else {
        add_loss(charges, doing->loss, sites->main, charge);
    }
    if (preempted + asleep + charges->preempted.weight + charges->asleep.weight > 0) {
        g_assert(preempted + asleep <= WHOLE_CORE);
        add_loss(charges, LOSS_PREEMPTED, sites->preempted,
                 division_change(division, &charges->preempted, DEMAND_PREEMPTED, preempted));
        add_loss(charges, doing->asleep_loss != LOSS_NONE ? doing->asleep_loss : LOSS_ASLEEP,
                 doing->site,
                 division_change(division, &charges->asleep,
                                 next->asleep_loss != LOSS_NONE ? DEMAND_CONTENTION
                                 : next->asleep_is_idle         ? DEMAND_JOB
                                                                : DEMAND_IO,
                                 asleep));
    }
    charges->tracing_ns = charges->spawning_ns = 0;
    charges->holder_site = 0;
    charges->doing = *next;
    charges->since_ns = division->now.time_ns;
}

void charges_resolve(struct thread_charges *charges, const struct step *step)
{
    struct loss *waits = &charges->condition;
    const double length_ns = (double)(waits->when.to_ns - waits->when.from_ns);
    const bool waits_again = step->reclassified && step->doing.loss == LOSS_CONDITION &&
                             step->doing.site == waits->site &&
                             (double)(step->time_ns - waits->when.to_ns) <= POLLING_GAP * length_ns;
    /* A step from outside tells nothing. If it is the last, the waits stay a dependency. */
    if (step->from_outside ? !step->ends_thread : step->kind == CHANGE_WAIT_END || waits_again)
        return;
    if (charges->knows_wakeups && !step->from_outside && step->kind != CHANGE_AWAIT &&
        step->kind != CHANGE_JOIN)
        waits->kind = LOSS_SLEEP;
    else if (charges->waited_for_job)
        waits->kind = LOSS_WAKING; /* nothing went on, so the signal was on its way */
    attribution_add(charges->table, waits, NULL);
    waits->lost_ns = 0;
}
