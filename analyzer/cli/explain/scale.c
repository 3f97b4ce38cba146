/* emberline scale: runs a program at several thread counts, and compares the runs. */
#include "report/scale.h"
#include "base/output.h"
#include "cli/explain/runs.h"
#include "runtimes/runtime.h"

enum { DEFAULT_RUNS = 3, MOST_RUNS = 25, MOST_THREADS = 65536 };

struct request {
    char *threads, *plot;
    gint runs;
};

/* The powers of two below the number of CPUs, and that number. */
static GArray *default_counts(void)
{
    GArray *counts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const uint32_t cpus = g_get_num_processors();
    for (uint32_t count = 1; count < cpus; count *= 2)
        g_array_append_val(counts, count);
    return g_array_append_vals(counts, &cpus, 1);
}

static void warn_if_count_is_ignored(const struct scaling *scaling, const char *program)
{
    const struct scale_point *first = &scaling->points[0], *last = first + scaling->count - 1;
    if (first != last && last->explanation->summary->model->thread_count ==
                             first->explanation->summary->model->thread_count)
        command_warn(
            "%s used as many threads at every count; put {} in its arguments where the count goes",
            program);
}

static bool check_request(const struct command_line *line, const struct request *request,
                          GError **error)
{
    if (line->operand_count == 0)
        return error_set(error, ERROR_USAGE, "name a program to run, after --");
    if (request->runs < 1 || request->runs > MOST_RUNS)
        return error_set(error, ERROR_USAGE, "--runs %d: give a number from 1 to %d", request->runs,
                         MOST_RUNS);
    g_autofree char *plot = g_ascii_strdown(request->plot != NULL ? request->plot : ".svg", -1);
    return g_str_has_suffix(plot, ".svg") ||
           error_set(error, ERROR_USAGE, "--plot %s: a plot is an .svg file", request->plot);
}

static bool report(const struct command_line *line, const struct session *sessions,
                   const GArray *counts, uint32_t runs, bool limits_cpus, struct output *plot,
                   GError **error)
{
    const uint32_t total = counts->len * runs;
    g_autofree const struct trace_metadata **traces = g_new(const struct trace_metadata *, total);
    for (uint32_t i = 0; i < total; i++)
        traces[i] = sessions[i].metadata;
    struct scaling *scaling = scaling_create(counts, runs, traces, runtimes_frame_rule,
                                             runtimes_judge_samples, command_progress(), error);
    if (scaling == NULL)
        return false;
    scaling->limits_cpus = limits_cpus;
    for (uint32_t i = 0; i < total; i++)
        if (traces[i] == scaling->points[i / runs].explanation->metadata)
            session_warn(&sessions[i]);
    if (!limits_cpus)
        warn_if_count_is_ignored(scaling, line->operands[0]);
    (line->json ? scale_print_json : scale_print)(scaling);
    g_autofree char *title = g_strjoinv(" ", line->operands);
    if (plot != NULL)
        scale_plot(scaling, title, output_stream(plot));
    scaling_destroy(scaling);
    return plot == NULL || output_commit(plot, error);
}

static bool scale(const struct command_line *line, const struct request *request, GError **error)
{
    if (!check_request(line, request, error))
        return false;
    g_autoptr(GArray) counts =
        request->threads != NULL
            ? command_parse_counts("--threads", request->threads, MOST_THREADS, error)
            : default_counts();
    /* The title is the command line, so the plot is for its owner alone, as the traces are. */
    const struct output_rules rules = {.recognizes = output_has_mark, .is_private = true};
    struct output *plot = NULL;
    if (counts == NULL ||
        (request->plot != NULL && (plot = output_create(request->plot, &rules, error)) == NULL))
        return false;

    const uint32_t runs = (uint32_t)request->runs, total = counts->len * runs;
    g_autofree struct session *sessions = g_new0(struct session, total);
    bool limits_cpus = false;
    const bool done = runs_record(sessions, line->operands, counts, runs, &limits_cpus, error) &&
                      report(line, sessions, counts, runs, limits_cpus, plot, error);
    g_clear_pointer(&plot, output_destroy);
    for (uint32_t i = 0; i < total; i++)
        session_close(&sessions[i]);
    return done;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    struct request request = {.runs = DEFAULT_RUNS};
    const GOptionEntry options[] = {
        {"threads", 0, 0, G_OPTION_ARG_FILENAME, &request.threads,
         "The thread counts; by default, doubling up to the CPUs", "1,2,4"},
        {"runs", 0, 0, G_OPTION_ARG_INT, &request.runs, "How often to run at each; 3 by default",
         "N"},
        {"plot", 0, 0, G_OPTION_ARG_FILENAME, &request.plot, "Also draw the result", "FILE.svg"},
        {0},
    };
    struct command_line line = {0};
    const bool done =
        command_parse(command, argc, argv, OPTION_JSON | OPTION_PROGRAM, options, &line, error) &&
        scale(&line, &request, error);
    command_line_finish(&line);
    g_free(request.threads);
    g_free(request.plot);
    return done ? STATUS_DONE : STATUS_FAILED;
}

const struct command scale_command = {
    .name = "scale",
    .arguments = "-- PROGRAM...",
    .job = "Run a program at several thread counts, and compare",
    .examples = "  emberline scale -- ./program\n"
                "  emberline scale --threads 1,2,4 --plot scale.svg -- ./program -j {}\n",
    .run = run,
};
