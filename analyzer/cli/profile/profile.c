/* emberline profile: where the time went, by code. */
#include "report/profile.h"
#include "cli/profile_filters.h"

struct request {
    struct profile_filters filters;
    char *rows;
    gboolean all;
};

static bool report(const struct command_line *line, const struct request *request, GError **error)
{
    static const char *const row_names[ROWS_COUNT + 1] = {
        [ROWS_FUNCTION] = "function", [ROWS_LINE] = "line", [ROWS_THREAD] = "thread",
        [ROWS_PROCESS] = "process",   [ROWS_SITE] = "site",
    };
    uint32_t rows = ROWS_FUNCTION;
    struct profile_options options;
    struct session session;
    if (!command_parse_choice("--by", request->rows, row_names, &rows, error) ||
        !profile_filters_parse(&request->filters, &options, error) ||
        !session_open(&session, (const char *const *)line->operands, line->from, line->to, error))
        return false;
    options.cores = line->cores;
    struct profile *profile = session_profile(&session, options, error);
    const bool done = profile != NULL;
    if (done && line->json)
        profile_print_json(profile);
    else if (done)
        profile_print(profile, rows, request->all);
    profile_destroy(profile);
    session_close(&session);
    return done;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    struct request request = {0};
    const GOptionEntry options[] = {
        {"by", 0, 0, G_OPTION_ARG_FILENAME, &request.rows,
         "function, line, thread, process or site", "WHAT"},
        PROFILE_FILTER_OPTIONS(&request.filters),
        {"all", 0, 0, G_OPTION_ARG_NONE, &request.all, "List every row", NULL},
        {0},
    };
    struct command_line line = {0};
    const bool done = command_parse(command, argc, argv, OPTION_JSON | OPTION_RANGE | OPTION_CORES,
                                    options, &line, error) &&
                      report(&line, &request, error);
    command_line_finish(&line);
    profile_filters_finish(&request.filters);
    g_free(request.rows);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command profile_command = {
    .name = "profile",
    .arguments = "TRACE...",
    .job = "Say which functions and lines took the time",
    .examples = "  emberline profile trace.ember\n"
                "  emberline profile trace.ember --cause serial --by line\n"
                "  emberline profile trace.ember --state waiting --from 2s --to 3s\n",
    .run = run,
};
