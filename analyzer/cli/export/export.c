/* emberline export: writes traces, or a range of them, in another form. */
#include "export/export.h"
#include "base/output.h"
#include "cli/profile_filters.h"
#include "export/tables/tables.h"

/* Graphviz lays out this many nodes in about a second, and a person can still read them. */
enum { DEFAULT_FOLD_ABOVE = 300 };

struct choices {
    char *path, *table;
    gint fold_above;
    gboolean redacts;
    struct profile_filters filters;
};

static bool check_choices(const struct choices *choices, const struct exporter *form,
                          GError **error)
{
    enum table table = TABLE_COUNT;
    if (choices->table != NULL && !g_str_equal(form->extension, ".csv"))
        return error_set(error, ERROR_USAGE, "--table is for a .csv file only");
    if (choices->fold_above != DEFAULT_FOLD_ABOVE && !g_str_equal(form->extension, ".dot"))
        return error_set(error, ERROR_USAGE, "--fold-above is for a .dot file only");
    const struct profile_filters *filters = &choices->filters;
    if ((filters->state != NULL || filters->cause != NULL || filters->inside != NULL) &&
        form->write != export_folded && form->write != export_pprof)
        return error_set(error, ERROR_USAGE,
                         "--state, --cause and --in are for a .folded or .pb.gz file only");
    if (choices->fold_above < 0)
        return error_set(error, ERROR_USAGE, "--fold-above takes a number of nodes, 0 or more");
    return choices->table == NULL || table_find(choices->table, &table, error);
}

static bool export_to(const struct choices *choices, const struct command_line *line,
                      GError **error)
{
    const char *path = choices->path;
    if (line->operand_count == 0)
        return error_set(error, ERROR_USAGE, "name a trace to export");
    if (path == NULL)
        return error_set(error, ERROR_USAGE, "name the file to write, with -o FILE");
    const struct exporter *form = exporter_for(path, error);
    struct profile_options filters;
    if (form == NULL || !check_choices(choices, form, error) ||
        !profile_filters_parse(&choices->filters, &filters, error))
        return false;
    const struct output_rules rules = {.recognizes = form->recognizes,
                                       .inputs = (const char *const *)line->operands,
                                       .is_private = form->write == export_ember};
    struct output *output = output_create(path, &rules, error);
    if (output == NULL)
        return false;

    struct session session = {0};
    bool done =
        session_open(&session, (const char *const *)line->operands, line->from, line->to, error);
    if (done) {
        const struct export_job job = {
            session.metadata, session.range,      choices->table, (uint32_t)choices->fold_above,
            choices->redacts, command_progress(), filters};
        done = export_write(form, &job, output_stream(output), error);
        if (!done)
            g_prefix_error(error, "%s: ", path);
    }
    done = done && output_commit(output, error);
    if (done)
        session_warn(&session);
    session_close(&session);
    output_destroy(output);
    return done;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    struct choices choices = {.fold_above = DEFAULT_FOLD_ABOVE};
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, (gpointer)&choices.path,
         "The file to write; its extension picks the form", "FILE"},
        {"table", 0, 0, G_OPTION_ARG_FILENAME, (gpointer)&choices.table,
         "For .csv: write one table, such as tasks or edges", "NAME"},
        {"fold-above", 0, 0, G_OPTION_ARG_INT, &choices.fold_above,
         "For .dot: fold by site above N nodes (300)", "N"},
        {"redact", 0, 0, G_OPTION_ARG_NONE, &choices.redacts,
         "Leave out arguments, host names and folders", NULL},
        PROFILE_FILTER_OPTIONS(&choices.filters),
        {0},
    };
    struct command_line line = {0};
    const bool done = command_parse(command, argc, argv, OPTION_RANGE, options, &line, error) &&
                      export_to(&choices, &line, error);
    command_line_finish(&line);
    g_free(choices.path);
    g_free(choices.table);
    profile_filters_finish(&choices.filters);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command export_command = {
    .name = "export",
    .arguments = "TRACE... -o FILE",
    .job = "Convert, cut, merge or repair traces, or write another form",
    .examples = "Forms:\n"
                "  .ember    a trace: converted, cut, merged or repaired\n"
                "  .pftrace  a timeline for Perfetto\n"
                "  .json     a timeline in Chrome's trace event format\n"
                "  .sqlite   tables of threads, states, tasks, spans, edges and more\n"
                "  .csv      the same tables, together or one at a time\n"
                "  .dot      the task graph, for Graphviz\n"
                "  .folded   call stacks with their times, for flame graph tools\n"
                "  .pb.gz    the same profile, for pprof\n"
                "\n"
                "Examples:\n"
                "  emberline export trace.ember --from 2s --to 2.1s -o short.ember\n"
                "  emberline export trace.ember --redact -o to-share.ember\n"
                "  emberline export run-*.ember -o job.pftrace\n"
                "  emberline export trace.ember --table sites -o sites.csv\n",
    .run = run,
};
