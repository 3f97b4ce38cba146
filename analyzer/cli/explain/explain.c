/* emberline explain: where the cores' time went, and what to change. */
#include "report/explain.h"
#include "analysis/scaling/comparison.h"
#include "base/units.h"
#include "cli/command.h"

/* A time means another part of a run that goes at another speed, but a mark does not. */
static bool is_time(const char *bound)
{
    int64_t ns = 0;
    return bound != NULL && units_parse_time(bound, &ns, NULL);
}

static bool explain(const struct command_line *line, const char *baseline_path, GError **error)
{
    if (line->operand_count == 0)
        return error_set(error, ERROR_USAGE, "name a trace to explain");
    if (baseline_path != NULL && (is_time(line->from) || is_time(line->to)))
        return error_set(error, ERROR_USAGE,
                         "with --baseline, give --from and --to as marks, so that they mean the "
                         "same work in both traces");

    struct session session = {0}, base = {0};
    struct explanation *explanation = NULL, *baseline = NULL;
    if (!session_open(&session, (const char *const *)line->operands, line->from, line->to, error))
        goto done;
    if (baseline_path != NULL &&
        (!session_open(&base, (const char *[]){baseline_path, NULL}, line->from, line->to, error) ||
         (baseline = session_explain(&base, 0, NULL, error)) == NULL))
        goto done;
    if (baseline != NULL && baseline->partial)
        command_warn("%s lacks some of its work, so it cannot serve as a baseline", base.name);
    explanation = session_explain(&session, line->cores,
                                  baseline && !baseline->partial ? baseline : NULL, error);
    if (explanation == NULL)
        goto done;
    if (baseline != NULL && !runs_look_alike(baseline, explanation))
        command_warn("%s and %s look like different programs, and then inflation means nothing",
                     session.name, base.name);
    (line->json ? explain_print_json : explain_print)(explanation);
done:;
    const bool printed = explanation != NULL;
    explanation_destroy(explanation);
    explanation_destroy(baseline);
    session_close(&session);
    session_close(&base);
    return printed;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *baseline = NULL;
    const GOptionEntry options[] = {
        {"baseline", 0, 0, G_OPTION_ARG_FILENAME, &baseline,
         "The same work on one thread, to find inflation", "TRACE"},
        {0},
    };
    struct command_line line = {0};
    const bool done = command_parse(command, argc, argv, OPTION_JSON | OPTION_RANGE | OPTION_CORES,
                                    options, &line, error) &&
                      explain(&line, baseline, error);
    command_line_finish(&line);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command explain_command = {
    .name = "explain",
    .arguments = "TRACE...",
    .job = "Say where the cores' time went, and what to change",
    .examples = "  emberline explain trace.ember\n"
                "  emberline explain all.ember --baseline one.ember\n",
    .run = run,
};
