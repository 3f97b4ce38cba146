#include "analysis/scaling/comparison.h"

#include <math.h>

static int by_falling_change(const void *left, const void *right)
{
    const struct site_change *a = left, *b = right;
    const double first = fabs(a->work_ns[AFTER] - a->work_ns[BEFORE]);
    const double second = fabs(b->work_ns[AFTER] - b->work_ns[BEFORE]);
    return (first < second) - (first > second);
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
        .sites = site_changes(before, after, SAME_NAME),
    };
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct explanation *run = comparison->runs[side];
        comparison->useful_ns[side] = run->useful * explanation_capacity_ns(run);
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
            comparison->lost_ns[side][cause] = run->losses[cause] * explanation_capacity_ns(run);
        const struct model *model = run->summary->model;
        for (uint32_t i = 0; i < model->thread_count; i++) {
            for (uint32_t state = 0;
                 state < STATE_COUNT && model->threads[i].purpose != PURPOSE_HELP; state++)
                comparison->state_ns[side][state] += (double)model->threads[i].state_ns[state];
        }
    }
    g_array_sort(comparison->sites, by_falling_change);
}

bool comparison_add_functions(struct comparison *comparison, const struct progress *progress,
                              GError **error)
{
    if (!profile_is_possible(comparison->runs[BEFORE]->metadata, PROFILE_RUNNING) ||
        !profile_is_possible(comparison->runs[AFTER]->metadata, PROFILE_RUNNING))
        return true;
    for (enum side side = BEFORE; side < SIDES; side++) {
        const struct explanation *run = comparison->runs[side];
        const struct profile_options options = {
            .range = run->summary->model->range, .state = PROFILE_RUNNING, .progress = progress};
        comparison->profiles[side] = profile_create(run->metadata, &options, error);
        if (comparison->profiles[side] == NULL)
            return false;
    }
    comparison->functions =
        function_changes(comparison->profiles[BEFORE]->graph, comparison->profiles[AFTER]->graph);
    return true;
}

void comparison_finish(struct comparison *comparison)
{
    g_clear_pointer(&comparison->functions, g_array_unref);
    for (enum side side = BEFORE; side < SIDES; side++)
        g_clear_pointer(&comparison->profiles[side], profile_destroy);
    g_clear_pointer(&comparison->sites, g_array_unref);
}

static char *program_of(const struct explanation *run)
{
    return command_program(
        run->metadata->process_count > 0 ? run->metadata->processes[0].command : "", NULL);
}

bool runs_look_alike(const struct explanation *one, const struct explanation *other)
{
    g_autofree char *first = program_of(one), *second = program_of(other);
    const bool named_alike = first[0] == '\0' || second[0] == '\0' || strcmp(first, second) == 0;
    g_autoptr(GArray) changes = site_changes(one, other, named_alike ? SAME_FILE : SAME_NAME);
    bool has_sites[SIDES] = {false, false};
    for (uint32_t i = 0; i < changes->len; i++) {
        const uint32_t *site = g_array_index(changes, struct site_change, i).site;
        const bool before = site[BEFORE] != 0 && site[BEFORE] != NO_SITE;
        const bool after = site[AFTER] != 0 && site[AFTER] != NO_SITE;
        if (before && after)
            return true;
        has_sites[BEFORE] |= before;
        has_sites[AFTER] |= after;
    }
    return named_alike && !(has_sites[BEFORE] && has_sites[AFTER]);
}
