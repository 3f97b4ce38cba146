#include "analysis/explain/pieces.h"

#include "base/heap.h"

/* Threads that only pass from one barrier to the next do some work too, but far less than this. */
#define ALONE_SHARE 0.05

/* A smaller part of cores x elapsed is not worth sorting a step's pieces for. */
#define LEAST_TAIL_SHARE 1e-6

static double work_beside_ns(const struct piece *piece, struct moment until)
{
    return MAX(until.worked_ns - piece->ready.worked_ns - piece->own_ns, 0);
}

bool piece_is_alone(const struct piece *piece, struct moment until)
{
    return work_beside_ns(piece, until) <= ALONE_SHARE * piece->own_ns;
}

static int compare_lengths(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a < b) - (a > b);
}

/* How long the pieces since this one was ready would have taken, had the longest gone first. Those
 * that were under way by then stay first. */
static double best_order_ns(const struct pieces *pieces, const struct piece *piece)
{
    const int64_t ready_ns = piece->ready.time_ns;
    double lengths[PIECES_REMEMBERED + 1] = {piece->own_ns};
    size_t count = 1;
    struct heap loads = {0};
    for (uint64_t back = 1; back <= MIN(pieces->ended_count, (uint64_t)PIECES_REMEMBERED); back++) {
        const struct ended_piece *other =
            &pieces->ended[(pieces->ended_count - back) % PIECES_REMEMBERED];
        if (other->end_ns <= ready_ns)
            break;
        if (other->begin_ns < ready_ns && loads.count < pieces->meter->cores)
            heap_push(&loads, MIN((int64_t)other->own_ns, other->end_ns - ready_ns), NULL);
        else
            lengths[count++] = other->own_ns;
    }
    qsort(lengths, count, sizeof *lengths, compare_lengths);

    int64_t longest_ns = 0;
    for (size_t i = 0; i < count; i++) {
        const bool full = loads.count > 0 && loads.count >= pieces->meter->cores;
        const int64_t from_ns = full ? heap_pop(&loads).key : 0;
        heap_push(&loads, from_ns + (int64_t)lengths[i], NULL);
    }
    while (loads.count > 0)
        longest_ns = heap_pop(&loads).key;
    free(loads.items);
    return (double)longest_ns;
}

/* The part of what a piece owes that a better order would have saved. */
static double braking_ns(const struct pieces *pieces, const struct piece *piece, double owed_ns)
{
    const struct meter *meter = pieces->meter;
    const double cores = meter->cores, work_ns = piece->end.worked_ns - piece->ready.worked_ns;
    const double late_ns = (double)(piece->begin_ns - piece->ready.time_ns);
    const double capacity_ns = cores * (double)(meter->range.to_ns - meter->range.from_ns);
    if (late_ns <= 0 || owed_ns < LEAST_TAIL_SHARE * capacity_ns ||
        cores * piece->own_ns - work_ns >= owed_ns)
        return 0;
    const double unavoidable_ns = MAX(cores * best_order_ns(pieces, piece) - work_ns, 0);
    return CLAMP(owed_ns - unavoidable_ns, 0, MIN(owed_ns, cores * late_ns));
}

static void book(struct pieces *pieces, struct booking *booking, enum loss_kind loss, uint32_t site,
                 double lost_ns)
{
    if (lost_ns <= 0)
        return;
    booking->loss = loss;
    booking->site = site;
    booking->lost_ns = lost_ns;
    booking->gain_ns = lost_ns / pieces->meter->cores;
    ledger_book(pieces->ledger, booking);
}

void pieces_settle(struct pieces *pieces, struct piece *piece, const struct blame *blame)
{
    const struct range *range = &pieces->meter->range;
    const int64_t end_ns = CLAMP(piece->end.time_ns, range->from_ns, range->to_ns);
    const double length_ns = (double)(piece->end.time_ns - piece->begin_ns);
    const struct slack owed = piece->owed;
    const double all_ns = owed.plain_ns + owed.predecessor_ns + owed.message_ns;
    piece->owed = (struct slack){0};
    struct booking booking = {
        .thread = blame->thread,
        .when = {CLAMP(MAX(piece->begin_ns, end_ns - (int64_t)all_ns), range->from_ns, end_ns),
                 end_ns},
        .own_ns = piece->own_ns,
        .beside_ns = work_beside_ns(piece, piece->end),
        .begin_ns = piece->begin_ns,
        .resumed = piece->resumed,
    };

    /* While the piece was itself the runtime or the recorder, the others waited for those. */
    const double tracing = piece->tracing_ns / MAX(length_ns, piece->own_ns + 1);
    const double spawning = piece->spawning_ns / MAX(length_ns, piece->own_ns + 1);
    const double real = 1 - tracing - spawning;
    book(pieces, &booking, LOSS_EVENTS, 0, all_ns * tracing);
    book(pieces, &booking, LOSS_SCHEDULING, blame->spawn_site, all_ns * spawning);
    if (length_ns < (double)pieces->least_ns && owed.message_ns == 0) {
        book(pieces, &booking, LOSS_SCHEDULING, blame->uneven_site, all_ns * real);
        return;
    }

    booking.times = 1;
    book(pieces, &booking, LOSS_LATE_SENDER, blame->message_site, owed.message_ns * real);
    const double rest_ns = (owed.plain_ns + owed.predecessor_ns) * real;
    if (rest_ns <= 0)
        return;
    const bool alone = piece_is_alone(piece, piece->end);
    const bool movable = blame->uneven == LOSS_UNEVEN_TASKS || blame->uneven == LOSS_UNEVEN_CHUNKS;
    const double late_ns = alone || !movable ? 0 : braking_ns(pieces, piece, rest_ns);
    const double kept = real * (1 - late_ns / rest_ns);
    book(pieces, &booking, LOSS_LATE_TAIL, blame->uneven_site, late_ns);
    book(pieces, &booking, LOSS_PREDECESSOR, blame->uneven_site, owed.predecessor_ns * kept);
    const double excess_ns = (pieces->meter->cores - 1) * piece->own_ns - booking.beside_ns;
    if (!alone && !movable)
        booking.delayed_ns = MAX(owed.plain_ns * kept - MAX(excess_ns, 0), 0);
    book(pieces, &booking, alone ? blame->alone : blame->uneven,
         alone ? blame->alone_site : blame->uneven_site, owed.plain_ns * kept);
}
