/* emberline compare: the speedup between two runs, and what changed. */
#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "cli/command.h"
#include "report/compare.h"

struct request {
    char *from[SIDES], *to[SIDES];
    char *fail_above;
    double limit; /* the slowdown that fails, as a share; or INFINITY */
};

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
    const double slowdown = comparison->slowdown;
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
               (runs[side] = session_explain(&sessions[side], line->cores, NULL, error)) != NULL;
    }
    if (done) {
        struct comparison comparison;
        comparison_init(&comparison, runs[BEFORE], runs[AFTER]);
        if (!comparison.same_program)
            command_warn("%s and %s look like different programs", sessions[BEFORE].name,
                         sessions[AFTER].name);
        done = comparison_add_functions(&comparison, command_progress(), error);
        if (done)
            (line->json ? compare_print_json : compare_print)(&comparison);
        fflush(stdout);
        done = done && within_limit(&comparison, request, error);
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
