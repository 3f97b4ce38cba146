/* emberline check: reads every byte of a trace. */
#include "report/check.h"
#include "cli/command.h"

static bool pass_over(void *user, const struct walk_run *run, GError **error)
{
    (void)user, (void)run, (void)error;
    return true;
}

static int check(const struct session *session, bool as_json, GError **error)
{
    /* A range limits what is listed as odd, but every byte is verified. */
    g_autoptr(GArray) chunks = walk_select(session->trace, UINT64_MAX, 0, INT64_MAX);
    const struct model_options options = {.range = session->range, .progress = command_progress()};
    struct model *model = NULL;
    if (range_is_whole(&session->range, session->trace) ||
        walk(session->trace, chunks, WALK_BY_CHUNK, pass_over, NULL, options.progress, error))
        model = model_create(session->metadata, &options, error);
    if (model == NULL) {
        g_prefix_error(error, "%s: ", session->name);
        return STATUS_FAILED;
    }
    const bool sound = check_print(model, session->name, session->paths, as_json);
    model_destroy(model);
    return sound ? STATUS_DONE : STATUS_FAILED;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    struct command_line line;
    struct session session;
    if (!command_parse(command, argc, argv, OPTION_JSON | OPTION_RANGE, NULL, &line, error))
        return STATUS_USAGE;
    const int status =
        session_open(&session, (const char *const *)line.operands, line.from, line.to, error)
            ? check(&session, line.json, error)
            : STATUS_FAILED;
    session_close(&session);
    command_line_finish(&line);
    return status;
}

const struct command check_command = {
    .name = "check",
    .arguments = "TRACE...",
    .job = "Verify every byte, and list what is damaged, missing or odd",
    .examples = "  emberline check trace.ember\n"
                "  emberline check --json trace.ember | jq .problems\n\n"
                "The status is 1 if the trace is damaged or has no proper end.\n",
    .run = run,
};
