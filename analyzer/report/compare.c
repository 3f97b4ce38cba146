#include "report/compare.h"

#include <math.h>

#include "report/layout.h"
#include "report/place.h"
#include "report/stats.h"
#include "report/unseen.h"

enum { MOST_SITES = 10, MOST_FUNCTIONS = 10 };

/* Rows with less than this of the cores' time, in both runs, are left out of the tables. */
#define LEAST_SHARE 0.001

/* With so much of a run preempted, its time says as much of the machine as of the program. */
#define NOISY_SHARE 0.05

static GArray *unseen_of(const struct comparison *comparison)
{
    GArray *unseen = unseen_list(comparison->runs[BEFORE]->metadata);
    unseen_list_merge(unseen, comparison->runs[AFTER]->metadata);
    const bool before_has_samples =
        profile_is_possible(comparison->runs[BEFORE]->metadata, PROFILE_RUNNING);
    if (before_has_samples !=
        profile_is_possible(comparison->runs[AFTER]->metadata, PROFILE_RUNNING))
        unseen_list_add(unseen,
                        before_has_samples
                            ? "AFTER has no stack samples, so functions cannot be compared."
                            : "BEFORE has no stack samples, so functions cannot be compared.",
                        "`emberline profile` on that trace says how to get them.", false);
    return unseen;
}

static bool is_shown(const struct comparison *comparison, double before_ns, double after_ns)
{
    return before_ns > LEAST_SHARE * explanation_capacity_ns(comparison->runs[BEFORE]) ||
           after_ns > LEAST_SHARE * explanation_capacity_ns(comparison->runs[AFTER]);
}

static void add_figures(struct table *table, double before_ns, double after_ns)
{
    const double change_ns = round(after_ns) - round(before_ns);
    table_cell(table, "%s", units_time(before_ns).text);
    table_cell(table, "%s", units_time(after_ns).text);
    table_cell(table, "%s%s",
               change_ns > 0   ? "+"
               : change_ns < 0 ? "-"
                               : "",
               units_time(fabs(change_ns)).text);
}

static void add_row(struct table *table, const struct comparison *comparison, const char *name,
                    double before_ns, double after_ns)
{
    if (is_shown(comparison, before_ns, after_ns)) {
        table_cell(table, "%s", name);
        add_figures(table, before_ns, after_ns);
    }
}

static struct table *begin_table(const char *title)
{
    return report_table((const char *[]){title, "before", "after", "change", NULL});
}

static void print_answer(const struct comparison *comparison)
{
    const struct explanation *before = comparison->runs[BEFORE], *after = comparison->runs[AFTER];
    g_autofree char *times = g_strdup_printf(
        "%s on %u %s before, %s on %u after", units_time((double)before->elapsed_ns).text,
        before->cores, before->cores == 1 ? "core" : "cores",
        units_time((double)after->elapsed_ns).text, after->cores);
    if (isnan(comparison->speedup))
        report_answer("There is no speedup to tell: %s.", times);
    else if (comparison->speedup >= 1)
        report_answer("The speedup is %.2f: %s.", comparison->speedup, times);
    else
        report_answer("The speedup is %.2f, so it takes %s longer: %s.", comparison->speedup,
                      units_share(1 / comparison->speedup - 1).text, times);
}

static double self_ns(const struct callgraph_symbol *function)
{
    return function != NULL ? (double)function->self.time_ns : 0;
}

static void print_functions(const struct comparison *comparison)
{
    struct table *table = NULL;
    uint32_t rows = 0;
    for (uint32_t i = 0; i < comparison->functions->len && rows < MOST_FUNCTIONS; i++) {
        const struct function_change *change =
            &g_array_index(comparison->functions, struct function_change, i);
        if (fabs((double)change->change_ns) <= change->margin_ns)
            continue;
        table = table != NULL ? table : begin_table("<CPU time, by function");
        const struct callgraph_symbol *function = change->latest;
        g_autofree char *file = g_path_get_basename(function->file);
        if (function->file[0] != '\0')
            table_cell(table, "%s (%s)", function->name, file);
        else
            table_cell(table, "%s", function->name);
        add_figures(table, self_ns(change->before), self_ns(change->after));
        rows++;
    }
    if (table != NULL)
        table_print(table);
    else
        puts("\nNo function's CPU time changed by more than the sampling error.");
}

void compare_print(const struct comparison *comparison)
{
    const struct explanation *before = comparison->runs[BEFORE], *after = comparison->runs[AFTER];
    print_answer(comparison);
    if (MAX(before->losses[CAUSE_PREEMPTED], after->losses[CAUSE_PREEMPTED]) > NOISY_SHARE)
        report_paragraph("",
                         "Threads had no CPU for %s of the cores' time before, and %s after. If "
                         "other programs took it, measure again on a quiet machine.",
                         units_share(before->losses[CAUSE_PREEMPTED]).text,
                         units_share(after->losses[CAUSE_PREEMPTED]).text);

    struct table *table = begin_table("<the cores' time, by cause");
    add_row(table, comparison, "useful", comparison->useful_ns[BEFORE],
            comparison->useful_ns[AFTER]);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        add_row(table, comparison, cause_name(cause), comparison->lost_ns[BEFORE][cause],
                comparison->lost_ns[AFTER][cause]);
    table_print(table);

    table = begin_table("<the threads' time, by state");
    for (enum state state = 0; state < STATE_COUNT; state++)
        add_row(table, comparison, state_name(state), comparison->state_ns[BEFORE][state],
                comparison->state_ns[AFTER][state]);
    table_print(table);

    table = begin_table("<useful work, by site");
    for (uint32_t i = 0, rows = 0; i < comparison->sites->len && rows < MOST_SITES; i++) {
        const struct site_change *change = &g_array_index(comparison->sites, struct site_change, i);
        const enum side side = change->site[AFTER] != NO_SITE ? AFTER : BEFORE;
        if (is_shown(comparison, change->work_ns[BEFORE], change->work_ns[AFTER])) {
            place_cell(table, comparison->runs[side]->metadata->trace, change->site[side]);
            add_figures(table, change->work_ns[BEFORE], change->work_ns[AFTER]);
            rows++;
        }
    }
    table_print(table);
    if (comparison->functions != NULL)
        print_functions(comparison);
    g_autoptr(GArray) unseen = unseen_of(comparison);
    unseen_print_section(unseen);
}

static void change_json(struct json *json, double before_ns, double after_ns)
{
    json_seconds(json, "before_s", llround(before_ns));
    json_seconds(json, "after_s", llround(after_ns));
    json_object_end(json);
}

static void write_functions(const GArray *changes, struct json *json)
{
    if (changes == NULL) {
        json_null(json, "functions");
        return;
    }
    json_array_begin(json, "functions");
    for (uint32_t i = 0; i < changes->len; i++) {
        const struct function_change *change = &g_array_index(changes, struct function_change, i);
        const struct callgraph_symbol *function = change->latest;
        json_object_begin(json, NULL);
        json_text(json, "name", function->name);
        json_text(json, "file", function->file[0] != '\0' ? function->file : NULL);
        json_text(json, "module", function->module[0] != '\0' ? function->module : NULL);
        json_seconds(json, "before_s", change->before != NULL ? change->before->self.time_ns : 0);
        json_seconds(json, "after_s", change->after != NULL ? change->after->self.time_ns : 0);
        json_seconds(json, "before_total_s", change->before != NULL ? change->before->total_ns : 0);
        json_seconds(json, "after_total_s", change->after != NULL ? change->after->total_ns : 0);
        json_number(json, "margin_s", change->margin_ns / 1e9);
        json_object_end(json);
    }
    json_array_end(json);
}

void compare_print_json(const struct comparison *comparison)
{
    const struct explanation *before = comparison->runs[BEFORE], *after = comparison->runs[AFTER];
    struct json *json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_number(json, "speedup", comparison->speedup);
    json_bool(json, "same_program", comparison->same_program);

    json_object_begin(json, "causes");
    json_object_begin(json, "useful");
    change_json(json, comparison->useful_ns[BEFORE], comparison->useful_ns[AFTER]);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        json_object_begin(json, cause_name(cause));
        change_json(json, comparison->lost_ns[BEFORE][cause], comparison->lost_ns[AFTER][cause]);
    }
    json_object_end(json);

    json_object_begin(json, "states");
    for (enum state state = 0; state < STATE_COUNT; state++) {
        json_object_begin(json, state_name(state));
        change_json(json, comparison->state_ns[BEFORE][state], comparison->state_ns[AFTER][state]);
    }
    json_object_end(json);

    json_array_begin(json, "sites");
    for (uint32_t i = 0; i < comparison->sites->len; i++) {
        const struct site_change *change = &g_array_index(comparison->sites, struct site_change, i);
        const enum side side = change->site[AFTER] != NO_SITE ? AFTER : BEFORE;
        json_object_begin(json, NULL);
        place_write_json(json, comparison->runs[side]->metadata->trace, change->site[side]);
        change_json(json, change->work_ns[BEFORE], change->work_ns[AFTER]);
    }
    json_array_end(json);
    write_functions(comparison->functions, json);

    stats_write_json(before->summary, json, "before");
    stats_write_json(after->summary, json, "after");
    g_autoptr(GArray) unseen = unseen_of(comparison);
    unseen_write_json(unseen, json);
    json_object_end(json);
    json_destroy(json);
}
