/* emberline compare: the speedup between two runs, and what changed. */
#include <math.h>

#include "analysis/explain/comparison.h"
#include "base/units.h"
#include "cli/explain/explanation.h"

enum { MOST_SITES = 10 };

/* Rows with less than this of the cores' time, in both runs, are left out of the tables. */
#define LEAST_SHARE 0.001

/* With so much of a run preempted, its time says as much of the machine as of the program. */
#define NOISY_SHARE 0.05

struct request {
    char *from[SIDES], *to[SIDES];
    char *fail_above;
    double limit; /* the slowdown that fails, as a share; or INFINITY */
};

static double capacity_ns(const struct explanation *run)
{
    return (double)run->cores * (double)run->elapsed_ns;
}

static bool is_shown(const struct comparison *comparison, double before_ns, double after_ns)
{
    return before_ns > LEAST_SHARE * capacity_ns(comparison->runs[BEFORE]) ||
           after_ns > LEAST_SHARE * capacity_ns(comparison->runs[AFTER]);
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

static void print_text(const struct comparison *comparison)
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
    add_row(table, comparison, "useful", before->useful * capacity_ns(before),
            after->useful * capacity_ns(after));
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        add_row(table, comparison, cause_name(cause), before->losses[cause] * capacity_ns(before),
                after->losses[cause] * capacity_ns(after));
    table_print(table);

    table = begin_table("<the threads' time, by state");
    for (enum state state = 0; state < STATE_COUNT; state++)
        add_row(table, comparison, state_name(state), (double)comparison->state_ns[BEFORE][state],
                (double)comparison->state_ns[AFTER][state]);
    table_print(table);

    table = begin_table("<useful work, by site");
    for (uint32_t i = 0, rows = 0; i < comparison->sites->len && rows < MOST_SITES; i++) {
        const struct site_change *change = &g_array_index(comparison->sites, struct site_change, i);
        const enum side side = change->present[AFTER] ? AFTER : BEFORE;
        if (is_shown(comparison, change->work_ns[BEFORE], change->work_ns[AFTER])) {
            report_site_cell(table, comparison->runs[side]->metadata->trace, change->site[side]);
            add_figures(table, change->work_ns[BEFORE], change->work_ns[AFTER]);
            rows++;
        }
    }
    table_print(table);
}

static void change_json(struct json *json, double before_ns, double after_ns)
{
    json_seconds(json, "before_s", llround(before_ns));
    json_seconds(json, "after_s", llround(after_ns));
    json_object_end(json);
}

static void print_json(const struct comparison *comparison, bool alike)
{
    const struct explanation *before = comparison->runs[BEFORE], *after = comparison->runs[AFTER];
    struct json *json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_number(json, "speedup", comparison->speedup);
    json_bool(json, "same_program", alike);

    json_object_begin(json, "causes");
    json_object_begin(json, "useful");
    change_json(json, before->useful * capacity_ns(before), after->useful * capacity_ns(after));
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        json_object_begin(json, cause_name(cause));
        change_json(json, before->losses[cause] * capacity_ns(before),
                    after->losses[cause] * capacity_ns(after));
    }
    json_object_end(json);

    json_object_begin(json, "states");
    for (enum state state = 0; state < STATE_COUNT; state++) {
        json_object_begin(json, state_name(state));
        change_json(json, (double)comparison->state_ns[BEFORE][state],
                    (double)comparison->state_ns[AFTER][state]);
    }
    json_object_end(json);

    json_array_begin(json, "sites");
    for (uint32_t i = 0; i < comparison->sites->len; i++) {
        const struct site_change *change = &g_array_index(comparison->sites, struct site_change, i);
        const enum side side = change->present[AFTER] ? AFTER : BEFORE;
        json_object_begin(json, NULL);
        report_site_json(json, comparison->runs[side]->metadata->trace, change->site[side]);
        change_json(json, change->work_ns[BEFORE], change->work_ns[AFTER]);
    }
    json_array_end(json);

    summary_write_json(before->summary, json, "before");
    summary_write_json(after->summary, json, "after");
    json_object_end(json);
    json_destroy(json);
}

static bool parse_limit(struct request *request, GError **error)
{
    request->limit = INFINITY;
    if (request->fail_above == NULL)
        return true;
    char *end = NULL;
    const double percent = g_ascii_strtod(request->fail_above, &end);
    if (end == request->fail_above || !isfinite(percent) || percent < 0 ||
        strcmp(g_strstrip(end), "%") != 0)
        return error_set(error, ERROR_USAGE, "--fail-above %s: give a percentage, as in 5%%",
                         request->fail_above);
    request->limit = percent / 100;
    return true;
}

static bool within_limit(const struct comparison *comparison, const struct request *request,
                         GError **error)
{
    if (isinf(request->limit))
        return true;
    const struct explanation *before = comparison->runs[BEFORE], *after = comparison->runs[AFTER];
    if (before->elapsed_ns == 0)
        return error_set(error, ERROR_FAILED, "no time passes in BEFORE, so there is no limit");
    /* A run that was cut short would pass for a fast one. */
    if (!metadata_is_intact(after->metadata))
        return error_set(error, ERROR_FAILED,
                         "AFTER is cut off or damaged, so its time is not known");
    const double slowdown =
        (double)(after->elapsed_ns - before->elapsed_ns) / (double)before->elapsed_ns;
    return slowdown <= request->limit ||
           error_set(error, ERROR_FAILED, "AFTER takes %s longer, which is above the limit of %s",
                     units_share(slowdown).text, request->fail_above);
}

static bool compare(const struct command_line *line, struct request *request, GError **error)
{
    if (line->operand_count != SIDES)
        return error_set(error, ERROR_USAGE, "name two traces: BEFORE and AFTER");
    struct session sessions[SIDES] = {0};
    struct explanation *runs[SIDES] = {0};
    bool done = parse_limit(request, error);
    for (enum side side = BEFORE; done && side < SIDES; side++) {
        done = session_open(&sessions[side], (const char *[]){line->operands[side], NULL},
                            request->from[side] != NULL ? request->from[side] : line->from,
                            request->to[side] != NULL ? request->to[side] : line->to, error) &&
               (runs[side] = report_explain(&sessions[side], line->cores, NULL, error)) != NULL;
    }
    if (done) {
        const bool alike = runs_look_alike(runs[BEFORE], runs[AFTER]);
        if (!alike)
            command_warn("%s and %s look like different programs", sessions[BEFORE].name,
                         sessions[AFTER].name);
        struct comparison comparison;
        comparison_init(&comparison, runs[BEFORE], runs[AFTER]);
        if (line->json)
            print_json(&comparison, alike);
        else
            print_text(&comparison);
        fflush(stdout);
        done = within_limit(&comparison, request, error);
        comparison_finish(&comparison);
    }
    for (enum side side = BEFORE; side < SIDES; side++) {
        explanation_destroy(runs[side]);
        session_close(&sessions[side]);
    }
    return done;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    struct request request = {0};
    const GOptionEntry options[] = {
        {"fail-above", 0, 0, G_OPTION_ARG_FILENAME, &request.fail_above,
         "Exit with 1 if AFTER is slower by more than this", "5%"},
        {"before-from", 0, 0, G_OPTION_ARG_FILENAME, &request.from[BEFORE],
         "As --from, for BEFORE alone", "TIME"},
        {"before-to", 0, 0, G_OPTION_ARG_FILENAME, &request.to[BEFORE], "As --to, for BEFORE alone",
         "TIME"},
        {"after-from", 0, 0, G_OPTION_ARG_FILENAME, &request.from[AFTER],
         "As --from, for AFTER alone", "TIME"},
        {"after-to", 0, 0, G_OPTION_ARG_FILENAME, &request.to[AFTER], "As --to, for AFTER alone",
         "TIME"},
        {0},
    };
    struct command_line line = {0};
    const bool done = command_parse(command, argc, argv, OPTION_JSON | OPTION_RANGE | OPTION_CORES,
                                    options, &line, error) &&
                      compare(&line, &request, error);
    command_line_finish(&line);
    g_free(request.fail_above);
    for (enum side side = BEFORE; side < SIDES; side++) {
        g_free(request.from[side]);
        g_free(request.to[side]);
    }
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command compare_command = {
    .name = "compare",
    .arguments = "BEFORE AFTER",
    .job = "Give the speedup between two runs, and what changed",
    .examples = "  emberline compare before.ember after.ember\n"
                "  emberline compare main.ember branch.ember --from warm --fail-above 5%\n",
    .run = run,
};
