#include "model/sites.h"

#include "base/array.h"

int site_order(const ember_trace *trace, uint32_t a, uint32_t b)
{
    const ember_site_info *x = ember_trace_site(trace, a), *y = ember_trace_site(trace, b);
    int order = strcmp(x->name, y->name);
    order = order != 0 ? order : strcmp(x->file, y->file);
    return order != 0 ? order : EMBER_ORDER(x->line, y->line);
}

struct candidate {
    const ember_site_info *info;
    const char *base_name;
    uint32_t site; /* NO_SITE once it is paired */
};

static int compare_sites(const struct candidate *a, const struct candidate *b,
                         enum likeness likeness)
{
    int order = strcmp(a->base_name, b->base_name);
    order = order != 0 || likeness == SAME_FILE ? order : strcmp(a->info->name, b->info->name);
    return order != 0 || likeness != SAME_LINE ? order : EMBER_ORDER(a->info->line, b->info->line);
}

static int by_place(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    const int order = compare_sites(a, b, SAME_LINE);
    return order != 0 ? order : strcmp(a->info->file, b->info->file);
}

static struct candidate *sorted_candidates(const ember_trace *trace, const GArray *sites)
{
    struct candidate *all = g_new(struct candidate, sites->len + 1);
    for (uint32_t i = 0; i < sites->len; i++) {
        const uint32_t site = g_array_index(sites, uint32_t, i);
        const ember_site_info *info = ember_trace_site(trace, site);
        const char *slash = strrchr(info->file, '/');
        all[i] = (struct candidate){info, slash != NULL ? slash + 1 : info->file, site};
    }
    qsort(all, sites->len, sizeof *all, by_place);
    return all;
}

static void add_pair(GArray *pairs, uint32_t one, uint32_t other)
{
    if (one != NO_SITE || other != NO_SITE)
        g_array_append_vals(pairs, &(struct site_pair){one, other}, 1);
}

GArray *sites_match(const ember_trace *one, const GArray *one_sites, const ember_trace *other,
                    const GArray *other_sites, enum likeness loosest)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct site_pair));
    g_autofree struct candidate *a = sorted_candidates(one, one_sites);
    g_autofree struct candidate *b = sorted_candidates(other, other_sites);
    for (enum likeness likeness = SAME_LINE; likeness <= loosest; likeness++) {
        for (uint32_t i = 0, j = 0; i < one_sites->len && j < other_sites->len;) {
            const int order = a[i].site == NO_SITE   ? -1
                              : b[j].site == NO_SITE ? 1
                                                     : compare_sites(&a[i], &b[j], likeness);
            if (order == 0) {
                add_pair(pairs, a[i].site, b[j].site);
                a[i].site = b[j].site = NO_SITE;
            }
            i += order <= 0;
            j += order >= 0;
        }
    }
    for (uint32_t i = 0; i < one_sites->len; i++)
        add_pair(pairs, a[i].site, NO_SITE);
    for (uint32_t j = 0; j < other_sites->len; j++)
        add_pair(pairs, NO_SITE, b[j].site);
    return pairs;
}
