/* Where the cores' time is booked: useful work by site, and lost time by its kind and site. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_LEDGER_H
#define ANALYZER_ANALYSIS_EXPLAIN_LEDGER_H

#include "analysis/explain/explain.h"
#include "model/spawn_cost.h"

/* One stretch of lost time. */
struct booking {
    enum loss_kind loss;
    uint32_t site, thread;
    uint32_t other_site; /* of a lock: where its holder took it */
    uint32_t times;      /* how many waits, steps or collections it stands for */
    uint64_t cpus;       /* a bit for each CPU, modulo 64, that a preempted thread had run on */
    double lost_ns;      /* of the cores' time */
    double gain_ns;      /* of elapsed time, were it gone */
    struct interval when;

    /* Of a piece of work that others waited for: its length, and that of the work beside it. */
    double own_ns, beside_ns;
    double delayed_ns; /* of lost_ns, what is owed to its being held up, and not to its length */
    int64_t begin_ns;
    bool resumed; /* the piece had given way, so it may have been booked before */
};

struct account {
    struct booking worst;
    struct {
        int64_t begin_ns, from_ns;
        double lost_ns;
    } latest; /* the piece that was booked last, with all its parts */
    double lost_ns, gain_ns, delayed_ns;

    uint64_t times, cpus;
    double *by_process; /* lost_ns by who was booked; NULL with one process */
};

struct ledger {
    const ember_trace *trace;
    GArray *accounts; /* of account */
    GArray *numbers;  /* of uint32_t, by site and loss: one past an account's index, or 0 */
    GArray *work;     /* of double, by site */
    double unknown_ns;
    GArray *pieces; /* of uint64_t, by site: how many tasks were started */
};

void ledger_init(struct ledger *ledger, const ember_trace *trace);
void ledger_finish(struct ledger *ledger);
void ledger_book(struct ledger *ledger, const struct booking *booking);

/* Books a cost that has no place in time, and is far too common for more. */
static inline void ledger_book_cost(struct ledger *ledger, enum loss_kind loss, uint32_t site,
                                    uint32_t thread, double lost_ns, double gain_ns)
{
    const uint32_t index = site * LOSS_KIND_COUNT + loss;
    const uint32_t number =
        index < ledger->numbers->len ? g_array_index(ledger->numbers, uint32_t, index) : 0;
    if (G_UNLIKELY(number == 0)) {
        ledger_book(ledger, &(struct booking){.loss = loss,
                                              .site = site,
                                              .thread = thread,
                                              .lost_ns = lost_ns,
                                              .gain_ns = gain_ns});
        return;
    }
    struct account *account = &g_array_index(ledger->accounts, struct account, number - 1);
    account->lost_ns += lost_ns;
    account->gain_ns += gain_ns;
}

/* Makes room in `work` and `pieces`. */
void ledger_reach(struct ledger *ledger, uint32_t site);

static inline double *ledger_work(struct ledger *ledger, uint32_t site)
{
    if (G_UNLIKELY(site >= ledger->work->len))
        ledger_reach(ledger, site);
    return &g_array_index(ledger->work, double, site);
}

static inline uint64_t *ledger_pieces(struct ledger *ledger, uint32_t site)
{
    if (G_UNLIKELY(site >= ledger->pieces->len))
        ledger_reach(ledger, site);
    return &g_array_index(ledger->pieces, uint64_t, site);
}

/* Moves work that takes longer than in the baseline to LOSS_INFLATION, by site. */
void inflation_book(struct ledger *ledger, uint32_t cores, const struct explanation *baseline);

#endif
