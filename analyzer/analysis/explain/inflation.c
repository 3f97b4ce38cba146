/* Finds work that takes longer than the same work did in a baseline run. */
#include "analysis/explain/ledger.h"
#include "analysis/explain/place.h"

struct growth {
    uint32_t site; /* of those at this place, the one with the most work */
    double now_ns, before_ns;
};

static struct growth *growth_at(GHashTable *places, const ember_trace *trace, uint32_t site)
{
    char *key = place_key(trace, site);
    struct growth *growth = g_hash_table_lookup(places, key);
    if (growth == NULL)
        g_hash_table_insert(places, key, growth = g_new0(struct growth, 1));
    else
        g_free(key);
    return growth;
}

/* Takes the same share from every site at a place, which leaves each with its useful work. */
static void deflate(struct ledger *ledger, GHashTable *places, double share_of_growth)
{
    for (uint32_t site = 0; site < ledger->work->len; site++) {
        const struct growth *growth = growth_at(places, ledger->trace, site);
        if (growth->now_ns > growth->before_ns)
            *ledger_work(ledger, site) *=
                1 - share_of_growth * (1 - growth->before_ns / growth->now_ns);
    }
}

void inflation_book(struct ledger *ledger, uint32_t cores, const struct explanation *baseline)
{
    g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    double now_ns = 0, before_ns = 0;
    for (uint32_t site = 0; site < ledger->work->len; site++) {
        const double work_ns = *ledger_work(ledger, site);
        struct growth *growth = growth_at(places, ledger->trace, site);
        if (work_ns > growth->now_ns)
            growth->site = site;
        growth->now_ns += work_ns;
        now_ns += work_ns;
    }
    for (uint32_t site = 0; site < baseline->site_work->len; site++) {
        const double work_ns = g_array_index(baseline->site_work, double, site);
        growth_at(places, baseline->metadata->trace, site)->before_ns += work_ns;
        before_ns += work_ns;
    }
    if (now_ns <= before_ns || before_ns <= 0)
        return;

    /* Work may move between sites with the number of threads, so only the net growth is lost. */
    g_autoptr(GList) growths = g_hash_table_get_values(places);
    double grown_ns = 0;
    for (const GList *link = growths; link != NULL; link = link->next) {
        const struct growth *growth = link->data;
        grown_ns += MAX(growth->now_ns - growth->before_ns, 0);
    }
    const double share = (now_ns - before_ns) / grown_ns;
    for (const GList *link = growths; link != NULL; link = link->next) {
        const struct growth *growth = link->data;
        const double lost_ns = (growth->now_ns - growth->before_ns) * share;
        if (lost_ns > 0)
            ledger_book(ledger, &(struct booking){.loss = LOSS_INFLATION,
                                                  .site = growth->site,
                                                  .lost_ns = lost_ns,
                                                  .gain_ns = lost_ns / cores,
                                                  .own_ns = growth->now_ns,
                                                  .beside_ns = growth->before_ns});
    }
    deflate(ledger, places, share);
}
