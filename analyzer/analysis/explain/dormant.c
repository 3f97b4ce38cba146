#include "analysis/explain/dormant.h"

static void add_charge(struct charge *to, struct charge more, int32_t sign)
{
    to->cores_ns += sign * more.cores_ns;
    to->gain_ns += sign * more.gain_ns;
}

/* Counts a thread in, with `sign` 1, or out, with -1. Between the two, what it remembers of the
 * totals moves on by as much as was missed. */
static void count_thread(struct dormant_threads *dormant, struct thread_charges *charges,
                         int32_t sign)
{
    struct demand *const demands[] = {&charges->main, &charges->preempted, &charges->asleep};
    for (size_t i = 0; i < G_N_ELEMENTS(demands); i++) {
        dormant->weights[demands[i]->kind] += (int64_t)sign * demands[i]->weight;
        add_charge(&demands[i]->total_at_change, dormant->missed[demands[i]->kind], -sign);
    }
    charges->caught_up_ns -= sign * dormant->missed_ns;
    dormant->waiters[charges->doing.awaiting] += sign;
    dormant->count += (uint32_t)sign;
}

void dormant_add(struct dormant_threads *dormant, struct thread_charges *charges)
{
    count_thread(dormant, charges, 1);
}

void dormant_remove(struct dormant_threads *dormant, struct thread_charges *charges)
{
    count_thread(dormant, charges, -1);
}

/* Gives the division the threads' own demands, with `sign` 1, or the collection's, with -1. */
static void swap_demands(struct dormant_threads *dormant, struct division *division, int32_t sign)
{
    division_catch_up(division);
    for (enum demand_kind kind = 0; kind < DEMAND_KIND_COUNT; kind++) {
        division_add_weight(division, kind, sign * dormant->weights[kind]);
        add_charge(&dormant->missed[kind], division->totals[kind], sign);
    }
    for (enum awaiting awaiting = 0; awaiting < AWAITING_KIND_COUNT; awaiting++)
        division_add_waiters(division, awaiting, sign * dormant->waiters[awaiting]);
    division_add_weight(division, DEMAND_GC, -sign * (int64_t)dormant->count * WHOLE_CORE);
    dormant->missed_ns += sign * division->now.time_ns;
}

void dormant_stop(struct dormant_threads *dormant, struct division *division)
{
    swap_demands(dormant, division, -1);
    dormant->gc_at_stop = division->totals[DEMAND_GC];
    dormant->stopped_at_ns = division->now.time_ns;
}

struct loss dormant_resume(struct dormant_threads *dormant, struct division *division)
{
    swap_demands(dormant, division, 1);
    struct charge each = division->totals[DEMAND_GC];
    add_charge(&each, dormant->gc_at_stop, -1);
    return (struct loss){.kind = LOSS_GC,
                         .lost_ns = each.cores_ns * dormant->count,
                         .gain_ns = each.gain_ns * dormant->count,
                         .when = division_since(division, dormant->stopped_at_ns)};
}
