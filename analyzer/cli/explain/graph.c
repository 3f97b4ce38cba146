/* emberline graph: work, span, the critical path, bytes on edges, and predicted times. */
#include "report/graph.h"
#include "cli/command.h"

static bool report_graph(const struct command_line *line, const char *predict, GError **error)
{
    if (line->operand_count == 0)
        return error_set(error, ERROR_USAGE, "name a trace");
    g_autoptr(GArray) counts = NULL;
    if (predict != NULL &&
        (counts = command_parse_counts("--predict", predict, PREDICT_MAX_CORES, error)) == NULL)
        return false;

    struct session session = {0};
    struct graph *graph = NULL;
    struct forecast forecast = {0};
    const bool done =
        session_open(&session, (const char *const *)line->operands, line->from, line->to, error) &&
        (graph = (counts != NULL ? graph_create : graph_create_pruned)(
             session.metadata, session.range, command_progress(), error)) != NULL &&
        (counts == NULL || !graph->exists ||
         forecast_make(&forecast, graph, counts, command_progress(), error));
    if (done) {
        session_warn(&session);
        if (graph->cycles + graph->unknown_edges > 0)
            command_warn("%s: edges left out: %" G_GUINT64_FORMAT
                         " that close a cycle, %" G_GUINT64_FORMAT
                         " that name an unknown task or key",
                         session.name, graph->cycles, graph->unknown_edges);
        (line->json ? graph_print_json : graph_print)(graph, &forecast);
    }
    graph_destroy(graph);
    session_close(&session);
    return done;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *predict = NULL;
    const GOptionEntry options[] = {
        {"predict", 0, 0, G_OPTION_ARG_FILENAME, &predict,
         "Predict the time on these numbers of cores", "2,4,64"},
        {0},
    };
    struct command_line line = {0};
    const bool done =
        command_parse(command, argc, argv, OPTION_JSON | OPTION_RANGE, options, &line, error) &&
        report_graph(&line, predict, error);
    command_line_finish(&line);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command graph_command = {
    .name = "graph",
    .arguments = "TRACE...",
    .job = "Measure the task graph: work, span and the critical path",
    .examples = "  emberline graph trace.ember\n"
                "  emberline graph trace.ember --predict 2,4,64\n",
    .run = run,
};
