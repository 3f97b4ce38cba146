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
    uint32_t index; /* NO_SITE once it is paired */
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

static struct candidate *sorted_candidates(const GArray *places)
{
    struct candidate *all = g_new(struct candidate, places->len + 1);
    for (uint32_t i = 0; i < places->len; i++) {
        const ember_site_info *info = &g_array_index(places, ember_site_info, i);
        const char *slash = strrchr(info->file, '/');
        all[i] = (struct candidate){info, slash != NULL ? slash + 1 : info->file, i};
    }
    qsort(all, places->len, sizeof *all, by_place);
    return all;
}

static void add_pair(GArray *pairs, uint32_t one, uint32_t other)
{
    if (one != NO_SITE || other != NO_SITE)
        g_array_append_vals(pairs, &(struct site_pair){one, other}, 1);
}

GArray *places_match(const GArray *one, const GArray *other, enum likeness loosest)
{
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct site_pair));
    g_autofree struct candidate *a = sorted_candidates(one);
    g_autofree struct candidate *b = sorted_candidates(other);
    for (enum likeness likeness = SAME_LINE; likeness <= loosest; likeness++) {
        for (uint32_t i = 0, j = 0; i < one->len && j < other->len;) {
            const int order = a[i].index == NO_SITE   ? -1
                              : b[j].index == NO_SITE ? 1
                                                      : compare_sites(&a[i], &b[j], likeness);
            if (order == 0) {
                add_pair(pairs, a[i].index, b[j].index);
                a[i].index = b[j].index = NO_SITE;
            }
            i += order <= 0;
            j += order >= 0;
        }
    }
    for (uint32_t i = 0; i < one->len; i++)
        add_pair(pairs, a[i].index, NO_SITE);
    for (uint32_t j = 0; j < other->len; j++)
        add_pair(pairs, NO_SITE, b[j].index);
    return pairs;
}

static GArray *places_of(const ember_trace *trace, const GArray *sites)
{
    GArray *places = g_array_sized_new(FALSE, FALSE, sizeof(ember_site_info), sites->len);
    for (uint32_t i = 0; i < sites->len; i++)
        g_array_append_vals(places, ember_trace_site(trace, g_array_index(sites, uint32_t, i)), 1);
    return places;
}

static uint32_t site_at(const GArray *sites, uint32_t index)
{
    return index != NO_SITE ? g_array_index(sites, uint32_t, index) : NO_SITE;
}

GArray *sites_match(const ember_trace *one, const GArray *one_sites, const ember_trace *other,
                    const GArray *other_sites, enum likeness loosest)
{
    g_autoptr(GArray) one_places = places_of(one, one_sites);
    g_autoptr(GArray) other_places = places_of(other, other_sites);
    GArray *pairs = places_match(one_places, other_places, loosest);
    for (uint32_t i = 0; i < pairs->len; i++) {
        struct site_pair *pair = &g_array_index(pairs, struct site_pair, i);
        *pair =
            (struct site_pair){site_at(one_sites, pair->one), site_at(other_sites, pair->other)};
    }
    return pairs;
}
