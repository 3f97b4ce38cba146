#include "analysis/explain/ledger.h"

void ledger_init(struct ledger *ledger, const ember_trace *trace)
{
    *ledger = (struct ledger){
        .trace = trace,
        .accounts = g_array_new(FALSE, TRUE, sizeof(struct account)),
        .numbers = g_array_new(FALSE, TRUE, sizeof(uint32_t)),
        .work = g_array_new(FALSE, TRUE, sizeof(double)),
        .pieces = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
    };
}

void ledger_finish(struct ledger *ledger)
{
    for (uint32_t i = 0; i < ledger->accounts->len; i++)
        g_free(g_array_index(ledger->accounts, struct account, i).by_process);
    g_array_unref(ledger->accounts);
    g_array_unref(ledger->numbers);
    g_array_unref(ledger->work);
    g_array_unref(ledger->pieces);
}

void ledger_reach(struct ledger *ledger, uint32_t site)
{
    g_array_set_size(ledger->work, site + 1);
    g_array_set_size(ledger->pieces, site + 1);
}

static struct account *account_of(struct ledger *ledger, const struct booking *booking)
{
    const uint32_t index = booking->site * LOSS_KIND_COUNT + booking->loss;
    if (G_UNLIKELY(index >= ledger->numbers->len))
        g_array_set_size(ledger->numbers, index + 1);
    uint32_t *number = &g_array_index(ledger->numbers, uint32_t, index);
    if (G_UNLIKELY(*number == 0)) {
        const uint32_t processes = ember_trace_describe(ledger->trace)->process_count;
        const struct account account = {
            .worst = *booking,
            .by_process = processes > 1 ? g_new0(double, processes) : NULL,
        };
        *number = g_array_append_vals(ledger->accounts, &account, 1)->len;
    }
    return &g_array_index(ledger->accounts, struct account, *number - 1);
}

void ledger_book(struct ledger *ledger, const struct booking *booking)
{
    struct account *account = account_of(ledger, booking);
    account->lost_ns += booking->lost_ns;
    account->gain_ns += booking->gain_ns;
    account->delayed_ns += booking->delayed_ns;
    account->cpus |= booking->cpus;
    if (booking->resumed && account->times > 0 && booking->begin_ns == account->latest.begin_ns) {
        account->latest.lost_ns += booking->lost_ns;
    } else {
        account->times += booking->times;
        account->latest.begin_ns = booking->begin_ns;
        account->latest.from_ns = booking->when.from_ns;
        account->latest.lost_ns = booking->lost_ns;
    }
    if (account->latest.lost_ns > account->worst.lost_ns) {
        account->worst = *booking;
        account->worst.lost_ns = account->latest.lost_ns;
        account->worst.when.from_ns = CLAMP(booking->when.to_ns - (int64_t)account->latest.lost_ns,
                                            account->latest.from_ns, booking->when.from_ns);
    }
    if (account->by_process != NULL)
        account->by_process[ember_trace_thread(ledger->trace, booking->thread)->process] +=
            booking->lost_ns;
}
