#include "analysis/explain/site_work.h"

static GArray *worked_sites(const struct explanation *run)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t site = 0; site < run->site_work->len; site++)
        if (g_array_index(run->site_work, double, site) > 0)
            g_array_append_val(sites, site);
    return sites;
}

static double work_at(const struct explanation *run, uint32_t site)
{
    return site != NO_SITE ? g_array_index(run->site_work, double, site) : 0;
}

GArray *site_changes(const struct explanation *before, const struct explanation *after,
                     enum likeness loosest)
{
    g_autoptr(GArray) old_sites = worked_sites(before);
    g_autoptr(GArray) new_sites = worked_sites(after);
    g_autoptr(GArray) pairs =
        sites_match(before->metadata->trace, old_sites, after->metadata->trace, new_sites, loosest);
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(struct site_change));
    for (uint32_t i = 0; i < pairs->len; i++) {
        const struct site_pair pair = g_array_index(pairs, struct site_pair, i);
        const struct site_change change = {{pair.one, pair.other},
                                           {work_at(before, pair.one), work_at(after, pair.other)}};
        g_array_append_vals(changes, &change, 1);
    }
    return changes;
}

void attribute_inflation(struct attribution *table, const struct explanation *baseline,
                         const struct explanation *run)
{
    g_autoptr(GArray) changes = site_changes(baseline, run, SAME_NAME);
    const struct site_change *all = (const struct site_change *)changes->data;
    double before_ns = 0, net_ns = 0, grown_ns = 0;
    for (uint32_t i = 0; i < changes->len; i++) {
        before_ns += all[i].work_ns[BEFORE];
        net_ns += all[i].work_ns[AFTER] - all[i].work_ns[BEFORE];
        grown_ns += MAX(all[i].work_ns[AFTER] - all[i].work_ns[BEFORE], 0);
    }
    /* Work may move between sites with the number of threads, so only the net growth is lost. */
    for (uint32_t i = 0; i < changes->len && net_ns > 0 && before_ns > 0; i++) {
        const double lost_ns = (all[i].work_ns[AFTER] - all[i].work_ns[BEFORE]) * net_ns / grown_ns;
        if (lost_ns <= 0)
            continue;
        const struct loss loss = {.kind = LOSS_INFLATION,
                                  .site = all[i].site[AFTER],
                                  .lost_ns = lost_ns,
                                  .gain_ns = lost_ns / run->cores,
                                  .own_ns = all[i].work_ns[AFTER],
                                  .beside_ns = all[i].work_ns[BEFORE]};
        attribution_add(table, &loss, NULL);
        *attribution_work(table, loss.site) -= lost_ns;
    }
}
