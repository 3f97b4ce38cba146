#include "analysis/scaling/comparison.h"

#include <math.h>

struct worked_site {
    const ember_site_info *info;
    uint32_t site;
    double work_ns;
    bool paired;
};

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? slash + 1 : path;
}

/* Two checkouts of a program differ in their folders. */
static int compare_files(const struct worked_site *a, const struct worked_site *b)
{
    return strcmp(base_name(a->info->file), base_name(b->info->file));
}

static int compare_names(const struct worked_site *a, const struct worked_site *b)
{
    const int order = compare_files(a, b);
    return order != 0 ? order : strcmp(a->info->name, b->info->name);
}

static int compare_lines(const struct worked_site *a, const struct worked_site *b)
{
    const int order = compare_names(a, b);
    return order != 0 ? order : (a->info->line > b->info->line) - (a->info->line < b->info->line);
}

static int sort_by_line(const void *left, const void *right)
{
    return compare_lines(left, right);
}

static GArray *worked_sites(const struct explanation *run, uint32_t first_site)
{
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct worked_site));
    for (uint32_t site = first_site; site < run->site_work->len; site++) {
        const struct worked_site worked = {ember_trace_site(run->metadata->trace, site), site,
                                           g_array_index(run->site_work, double, site), false};
        if (worked.work_ns > 0)
            g_array_append_vals(sites, &worked, 1);
    }
    g_array_sort(sites, sort_by_line);
    return sites;
}

/* Merges two sorted lists. Returns how many pairs it made, and adds them to `changes` if given. */
static uint32_t pair_up(GArray *const sites[SIDES],
                        int (*compare)(const struct worked_site *, const struct worked_site *),
                        GArray *changes)
{
    uint32_t pairs = 0;
    for (uint32_t i = 0, j = 0; i < sites[BEFORE]->len && j < sites[AFTER]->len;) {
        struct worked_site *a = &g_array_index(sites[BEFORE], struct worked_site, i);
        struct worked_site *b = &g_array_index(sites[AFTER], struct worked_site, j);
        const int order = a->paired ? -1 : b->paired ? 1 : compare(a, b);
        i += order <= 0;
        j += order >= 0;
        pairs += order == 0;
        if (order == 0 && changes != NULL) {
            const struct site_change change = {
                {true, true}, {a->site, b->site}, {a->work_ns, b->work_ns}};
            g_array_append_vals(changes, &change, 1);
            a->paired = b->paired = true;
        }
    }
    return pairs;
}

static int compare_changes(const void *left, const void *right)
{
    const struct site_change *a = left, *b = right;
    const double first = fabs(a->work_ns[AFTER] - a->work_ns[BEFORE]);
    const double second = fabs(b->work_ns[AFTER] - b->work_ns[BEFORE]);
    return (first < second) - (first > second);
}

static void add_unpaired(GArray *changes, const GArray *sites, enum side side)
{
    for (uint32_t i = 0; i < sites->len; i++) {
        const struct worked_site *worked = &g_array_index(sites, struct worked_site, i);
        struct site_change change = {0};
        change.present[side] = true;
        change.site[side] = worked->site;
        change.work_ns[side] = worked->work_ns;
        if (!worked->paired)
            g_array_append_val(changes, change);
    }
}

void comparison_init(struct comparison *comparison, const struct explanation *before,
                     const struct explanation *after)
{
    *comparison = (struct comparison){
        .runs = {before, after},
        .speedup = before->elapsed_ns > 0 && after->elapsed_ns > 0
                       ? (double)before->elapsed_ns / (double)after->elapsed_ns
                       : NAN,
        .slowdown =
            (double)(after->elapsed_ns - before->elapsed_ns) / (double)MAX(before->elapsed_ns, 1),
        .same_program = runs_look_alike(before, after),
        .sites = g_array_new(FALSE, FALSE, sizeof(struct site_change)),
    };
    GArray *const sites[SIDES] = {worked_sites(before, 0), worked_sites(after, 0)};
    pair_up(sites, compare_lines, comparison->sites);
    pair_up(sites, compare_names, comparison->sites);
    for (enum side side = BEFORE; side < SIDES; side++) {
        add_unpaired(comparison->sites, sites[side], side);
        g_array_unref(sites[side]);

        const struct explanation *run = comparison->runs[side];
        comparison->useful_ns[side] = run->useful * explanation_capacity_ns(run);
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
            comparison->lost_ns[side][cause] = run->losses[cause] * explanation_capacity_ns(run);
        const struct model *model = run->summary->model;
        for (uint32_t i = 0; i < model->thread_count; i++) {
            for (uint32_t state = 0; state < STATE_COUNT && !model->threads[i].dormant; state++)
                comparison->state_ns[side][state] += model->threads[i].state_ns[state];
        }
    }
    g_array_sort(comparison->sites, compare_changes);
}

void comparison_finish(struct comparison *comparison)
{
    g_clear_pointer(&comparison->sites, g_array_unref);
}

static char *program_of(const struct explanation *run)
{
    const char *command =
        run->metadata->process_count > 0 ? run->metadata->processes[0].command : "";
    g_autofree char *program = g_strndup(command, strcspn(command, " "));
    return g_strdup(base_name(program));
}

bool runs_look_alike(const struct explanation *one, const struct explanation *other)
{
    g_autofree char *first = program_of(one), *second = program_of(other);
    const bool named_alike = first[0] == '\0' || second[0] == '\0' || strcmp(first, second) == 0;
    g_autoptr(GArray) before = worked_sites(one, 1);
    g_autoptr(GArray) after = worked_sites(other, 1);
    if (before->len == 0 || after->len == 0)
        return named_alike;
    return pair_up((GArray *[]){before, after}, named_alike ? compare_files : compare_names, NULL) >
           0;
}
