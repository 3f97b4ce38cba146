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
