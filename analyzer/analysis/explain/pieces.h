/* Finds whom the idle cores were waiting for, and why.
 *
 * A piece is work that one thread does without meeting the others: a task, a chunk, a share of a
 * parallel region, or what lies between two joins. Cores that nobody claims are owed by the piece,
 * of those under way, that ends last. When it ends, what went on beside it tells the cause. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_PIECES_H
#define ANALYZER_ANALYSIS_EXPLAIN_PIECES_H

#include "analysis/explain/ledger.h"
#include "analysis/explain/pool.h"

/* A piece that is held up, by a lock or by I/O, owes cores only while no other is working. */
enum effort { ACTIVITY_WORKING, ACTIVITY_HELD_UP, ACTIVITY_NONE };

struct piece {
    struct moment ready; /* from when it could have started */
    int64_t begin_ns;
    struct moment end;
    double own_ns;
    double spawning_ns, tracing_ns; /* the calibrated costs within own_ns */
    struct slack owed;
    bool resumed;
};

/* A thread's place among the pieces under way, which are listed from the oldest. */
struct runner {
    struct piece piece;
    enum effort activity;
    struct slack since; /* from its entering the list until the next one's */
    struct runner *older, *newer;
};

enum { PIECES_REMEMBERED = 4096 };

struct pieces {
    struct meter *meter;
    struct ledger *ledger;
    int64_t least_ns; /* a shorter piece is too fine to be worth a thread's waking; or 0 */
    struct runner *oldest[ACTIVITY_NONE], *newest[ACTIVITY_NONE];

    struct ended_piece {
        int64_t begin_ns;
        double own_ns;
        int64_t end_ns; /* apart from begin_ns, or gcc loads the two as one and stalls */
    } ended[PIECES_REMEMBERED];
    uint64_t ended_count;
};

/* How to book what a piece owes, for each cause that it may prove to have. */
struct blame {
    uint32_t thread;
    enum loss_kind alone, uneven; /* if nothing went on beside it, and if something did */
    uint32_t alone_site, uneven_site, message_site, spawn_site;
};

static inline void slack_move(struct slack *to, struct slack *from)
{
    to->plain_ns += from->plain_ns;
    to->predecessor_ns += from->predecessor_ns;
    to->message_ns += from->message_ns;
    *from = (struct slack){0};
}

G_ALWAYS_INLINE static inline void pieces_set_activity(struct pieces *pieces, struct runner *runner,
                                                       enum effort activity)
{
    const enum effort before = runner->activity;
    if (before == activity)
        return;
    if (before != ACTIVITY_NONE) {
        /* An older piece that is still under way has outlasted this one. */
        slack_move(runner->older != NULL ? &runner->older->since : &runner->piece.owed,
                   &runner->since);
        *(runner->older != NULL ? &runner->older->newer : &pieces->oldest[before]) = runner->newer;
        *(runner->newer != NULL ? &runner->newer->older : &pieces->newest[before]) = runner->older;
    }
    runner->activity = activity;
    if (activity != ACTIVITY_NONE) {
        runner->older = pieces->newest[activity];
        runner->newer = NULL;
        *(runner->older != NULL ? &runner->older->newer : &pieces->oldest[activity]) = runner;
        pieces->newest[activity] = runner;
    }
    struct runner *newest = pieces->newest[ACTIVITY_WORKING] != NULL
                                ? pieces->newest[ACTIVITY_WORKING]
                                : pieces->newest[ACTIVITY_HELD_UP];
    pieces->meter->slack = newest != NULL ? &newest->since : NULL;
}

/* Whether the work beside the piece, since it was ready, is too little to call it parallel. */
bool piece_is_alone(const struct piece *piece, struct moment until);

static inline bool piece_owes(const struct piece *piece)
{
    return piece->owed.plain_ns + piece->owed.predecessor_ns + piece->owed.message_ns > 0;
}

/* Books what a piece owes, once it has its end. */
void pieces_settle(struct pieces *pieces, struct piece *piece, const struct blame *blame);

/* Notes a piece that has just ended, as one that could have been run in another order. */
static inline void pieces_remember(struct pieces *pieces, const struct piece *piece)
{
    pieces->ended[pieces->ended_count++ % PIECES_REMEMBERED] =
        (struct ended_piece){piece->begin_ns, piece->own_ns, pieces->meter->now_ns};
}

#endif
