/* Charges one thread for its stances, and books the charges. */
#include "analysis/explain/sweep.h"

/* Timed waits with less than this share of their length between them are one wait, polled. */
#define POLLING_GAP 0.05

void seat_catch_up(struct sweep *sweep, struct seat *seat)
{
    const int64_t now_ns = sweep->meter.now_ns;
    if (now_ns == seat->caught_up_ns)
        return;
    const double passed_ns =
        (double)(now_ns - seat->caught_up_ns) * seat->claim.weight * (1.0 / WHOLE_CORE);
    const double tracing_ns = MIN(seat->event_debt_ns, passed_ns);
    seat->caught_up_ns = now_ns;
    seat->event_debt_ns = 0;
    if (now_ns > sweep->meter.range.from_ns)
        seat->tracing_ns += tracing_ns;
    if (seat->stance.claim != CLAIM_WORK)
        return;

    /* A spawn's cost is a mean, so what one short gap cannot hold is left for the next. */
    const double spawning_ns = MIN(seat->spawn_debt_ns, passed_ns - tracing_ns);
    seat->spawn_debt_ns -= spawning_ns;
    if (now_ns > sweep->meter.range.from_ns)
        seat->spawning_ns += spawning_ns;
    struct piece *piece = &seat->runner.piece;
    piece->own_ns += passed_ns;
    piece->tracing_ns += tracing_ns;
    piece->spawning_ns += spawning_ns;
}

/* Moves a calibrated cost out of a charge. */
static inline void book_cost(struct sweep *sweep, const struct seat *seat, struct charge *charge,
                             enum loss_kind loss, uint32_t site, double cost_ns)
{
    const double lost_ns = MIN(cost_ns, charge->cores_ns);
    if (lost_ns <= 0)
        return;
    const double gain_ns = lost_ns / sweep->meter.cores;
    charge->cores_ns -= lost_ns;
    charge->gain_ns = MAX(charge->gain_ns - gain_ns, 0);
    ledger_book_cost(sweep->ledger, loss, site, seat->thread, lost_ns, gain_ns);
}

static uint32_t site_of_loss(const struct sweep *sweep, const struct seat *seat,
                             enum loss_kind loss)
{

    switch (loss) {
    case LOSS_SCHEDULING:
        return seat->stance.claim == CLAIM_LOOKING && seat->wanted.claim != CLAIM_WORK
                   ? sweep->spawn_site
                   : seat->recent_site;
    case LOSS_PREEMPTED:
        return seat->team_site != 0 ? seat->team_site : seat->facts.thread->site;
    case LOSS_GC:
        return seat->stance.site != 0 ? seat->stance.site : seat->process->gc_site;
    default:
        return seat->stance.site;
    }
}

static void book_condition(struct sweep *sweep, struct seat *seat, enum loss_kind loss)
{
    seat->condition.loss = loss;
    ledger_book(sweep->ledger, &seat->condition);
    seat->condition.lost_ns = 0;
}

static void book_charge(struct sweep *sweep, struct seat *seat, enum loss_kind loss,
                        struct charge charge)
{
    if (charge.cores_ns <= 0)
        return;
    struct booking booking = {
        .loss = loss,
        .site = site_of_loss(sweep, seat, loss),
        .thread = seat->thread,
        .other_site = seat->holder_site,
        .times = loss != LOSS_GC,
        .cpus = seat->cpus,
        .lost_ns = charge.cores_ns,
        .gain_ns = charge.gain_ns,
        .when = sweep_since(sweep, seat->stance_ns),
    };
    if (loss != LOSS_CONDITION) {
        ledger_book(sweep->ledger, &booking);
        return;
    }
    if (seat->condition.lost_ns > 0) {
        booking.lost_ns += seat->condition.lost_ns;
        booking.gain_ns += seat->condition.gain_ns;
        booking.when.from_ns = seat->condition.when.from_ns;
    }
    seat->condition = booking;
}

static void book_stance(struct sweep *sweep, struct seat *seat)
{
    const struct stance *stance = &seat->stance;
    struct charge charge = meter_read(&sweep->meter, &seat->claim);
    if (stance->claim == CLAIM_WORK || stance->loss == LOSS_SCHEDULING)
        book_cost(sweep, seat, &charge, LOSS_EVENTS, 0, seat->tracing_ns);
    if (stance->claim == CLAIM_WORK) {
        book_cost(sweep, seat, &charge, LOSS_SCHEDULING, seat->spawn_site, seat->spawning_ns);
        *ledger_work(sweep->ledger, stance->site) += charge.cores_ns;
    } else {
        book_charge(sweep, seat, stance->loss, charge);
    }
    seat->tracing_ns = seat->spawning_ns = 0;

    if (stance->preempted_ppm + stance->asleep_ppm > 0) {
        book_charge(sweep, seat, LOSS_PREEMPTED, meter_read(&sweep->meter, &seat->preempted));
        book_charge(sweep, seat, LOSS_ASLEEP, meter_read(&sweep->meter, &seat->asleep));
    }
    seat->holder_site = 0;
}

static bool is_spinner(const struct stance *stance)
{
    return stance->claim == CLAIM_LOOKING && stance->loss == LOSS_PREEMPTED;
}

static void count_stance(struct sweep *sweep, const struct stance *stance, int32_t change)
{
    if (stance->expecting == EXPECTING_NOTHING)
        return;
    if (stance->expecting == EXPECTING_MESSAGE)
        sweep->meter.receivers += change;
    else
        sweep->expecting_company += (uint32_t)change;
    if (stance->expecting == EXPECTING_PREDECESSOR)
        sweep->meter.blocked += change;
}

G_GNUC_NO_INLINE static void change_stance(struct sweep *sweep, struct seat *seat,
                                           const struct stance *stance)
{
    book_stance(sweep, seat);

    if (is_spinner(&seat->stance))
        g_queue_unlink(&sweep->spinners, &seat->among_spinners);
    if (is_spinner(stance))
        g_queue_push_tail_link(&sweep->spinners, &seat->among_spinners);
    count_stance(sweep, &seat->stance, -1);
    count_stance(sweep, stance, 1);
    if (stance->claim == CLAIM_PREEMPTED && !seat->facts.in_piece && seat->kept_off.time_ns == 0)
        seat->kept_off = meter_moment(&sweep->meter);

    const int32_t preempted = (int32_t)stance->preempted_ppm, asleep = (int32_t)stance->asleep_ppm;
    meter_claim(&sweep->meter, &seat->claim, stance->claim, WHOLE_CORE - preempted - asleep);
    if (preempted + asleep + seat->preempted.weight + seat->asleep.weight > 0) {
        meter_claim(&sweep->meter, &seat->preempted, CLAIM_PREEMPTED, preempted);
        meter_claim(&sweep->meter, &seat->asleep, CLAIM_IO, asleep);
    }
    seat->stance = *stance;
    seat->stance_ns = sweep->meter.now_ns;
}

void seat_take_stance(struct sweep *sweep, struct seat *seat)
{
    static const struct stance stopped = {.claim = CLAIM_GC, .loss = LOSS_GC};
    const struct stance *stance = &seat->wanted;
    if (seat->process->stopped && seat->alive && stance->claim != CLAIM_UNKNOWN &&
        stance->claim != CLAIM_TRACING)
        stance = &stopped;
    if (!stance_equals(stance, &seat->stance))
        change_stance(sweep, seat, stance);
}

void seat_resolve_condition(struct sweep *sweep, struct seat *seat,
                            const struct thread_state *thread, const struct change *event)
{
    if (event == NULL) {
        book_condition(sweep, seat, LOSS_CONDITION);
        return;
    }
    if (event->kind == CHANGE_WAIT_END || event_is_schedulers(event))
        return;
    const struct interval when = seat->condition.when;
    if (seat->wanted.loss == LOSS_CONDITION && seat->wanted.site == seat->condition.site &&
        (double)(thread->now_ns - when.to_ns) <= POLLING_GAP * (double)(when.to_ns - when.from_ns))
        return;

    /* Where wakings are recorded, a wait without one ran out of time. */
    const bool woken = event->kind == CHANGE_AWAIT || event->kind == CHANGE_JOIN ||
                       !(change_among(&seat->process->metadata->info->type_set, CHANGE_BIT(AWAIT)));
    book_condition(sweep, seat, woken ? LOSS_CONDITION : LOSS_SLEEP);
}
