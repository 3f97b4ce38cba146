/* emberline stats: the run's totals. */
#include "report/stats.h"
#include "cli/command.h"

static void report(const struct session *session, const struct command_line *line, bool all,
                   GError **error)
{
    const struct model_options options = {
        .range = session->range, .cores = line->cores, .progress = command_progress()};
    struct summary *summary = summary_create(session->metadata, &options, error);
    if (summary == NULL) {
        g_prefix_error(error, "%s: ", session->name);
        return;
    }
    if (line->json) {
        struct json *json = json_create(stdout, true);
        stats_write_json(summary, json, NULL);
        json_destroy(json);
    } else {
        stats_print(summary, all);
    }
    session_warn(session);
    summary_destroy(summary);
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    gboolean all = FALSE;
    const GOptionEntry own[] = {
        {"all", 0, 0, G_OPTION_ARG_NONE, &all, "List every thread and site", NULL},
        {0},
    };
    struct command_line line;
    struct session session;
    if (!command_parse(command, argc, argv, OPTION_JSON | OPTION_RANGE | OPTION_CORES, own, &line,
                       error))
        return STATUS_USAGE;
    if (session_open(&session, (const char *const *)line.operands, line.from, line.to, error))
        report(&session, &line, all, error);
    session_close(&session);
    command_line_finish(&line);
    return STATUS_DONE;
}

const struct command stats_command = {
    .name = "stats",
    .arguments = "TRACE...",
    .job = "Summarize sparks, times, GC, each thread and each call site",
    .examples = "  emberline stats trace.ember\n"
                "  emberline stats --from 1.5s --to 2s trace.ember\n"
                "  emberline stats --json program.eventlog | jq .sparks\n",
    .run = run,
};
