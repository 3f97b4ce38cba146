/* emberline scale: runs a program at several thread counts, and compares the runs. */
#include <math.h>

#include "base/output.h"
#include "base/units.h"
#include "cli/explain/scaling.h"

enum {
    DEFAULT_RUNS = 3,
    MOST_RUNS = 25,
    MOST_THREADS = 65536,
    BAR_COLUMNS = 48,
    CAUSE_COLUMNS = 29
};

/* The least share of the cores' time that the table names as a cause. */
#define LEAST_CAUSE_SHARE 0.02

struct request {
    char *threads, *plot;
    gint runs;
};

static double speedup_of(const struct scaling *scaling, const struct scale_point *point)
{
    return scaling_speedup(scaling, point->median_ns);
}

static double efficiency_of(const struct scaling *scaling, const struct scale_point *point)
{
    return speedup_of(scaling, point) / scaling_ideal(scaling, point);
}

static double spread_of(const struct scale_point *point)
{
    return (double)(point->most_ns - point->least_ns) / 2 / (double)MAX(point->median_ns, 1);
}

/* The largest causes, as many as fit. */
static void add_causes(struct table *table, const struct explanation *explanation)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (double below = INFINITY;;) {
        enum cause next = CAUSE_COUNT;
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
            const double share = explanation->losses[cause];
            if (share >= LEAST_CAUSE_SHARE && share < below &&
                (next == CAUSE_COUNT || share > explanation->losses[next]))
                next = cause;
        }
        if (next == CAUSE_COUNT)
            break;
        below = explanation->losses[next];
        g_autofree char *part = g_strdup_printf("%s%s %.0f%%", text->len > 0 ? ", " : "",
                                                cause_name(next), below * 100);
        if (text->len + strlen(part) > CAUSE_COLUMNS)
            break;
        g_string_append(text, part);
    }
    table_cell(table, "%s", text->len > 0 ? text->str : "-");
}

static void print_table(const struct scaling *scaling)
{
    struct table *table = report_table((const char *[]){"threads", "time", "spread", "predicted",
                                                        "speedup", "effic.", "<lost to", NULL});
    for (uint32_t i = 0; i < scaling->count; i++) {
        const struct scale_point *point = &scaling->points[i];
        table_cell(table, "%u", point->threads);
        table_cell(table, "%s", units_time((double)point->median_ns).text);
        table_cell(table, "%s", scaling->runs > 1 ? units_share(spread_of(point)).text : "-");
        table_cell(table, "%s",
                   point->predicted_ns >= 0 ? units_time((double)point->predicted_ns).text : "-");
        table_cell(table, "%.2f", speedup_of(scaling, point));
        table_cell(table, "%.0f%%", efficiency_of(scaling, point) * 100);
        add_causes(table, point->explanation);
    }
    table_print(table);
}

static void print_bars(const struct scaling *scaling)
{
    double most = 1;
    for (uint32_t i = 0; i < scaling->count; i++)
        most = MAX(most, MAX(speedup_of(scaling, &scaling->points[i]),
                             scaling_ideal(scaling, &scaling->points[i])));
    report_heading("%7s  %s", "threads", "speedup: # measured, . short of ideal");
    for (uint32_t i = 0; i < scaling->count; i++) {
        const struct scale_point *point = &scaling->points[i];
        const int64_t measured = llround(speedup_of(scaling, point) / most * BAR_COLUMNS);
        const int64_t ideal = llround(scaling_ideal(scaling, point) / most * BAR_COLUMNS);
        printf("%7u  ", point->threads);
        for (int64_t column = 0; column < MAX(measured, ideal); column++)
            putchar(column < measured ? '#' : '.');
        putchar('\n');
    }
}

static void print_text(const struct scaling *scaling)
{
    const struct scale_point *first = &scaling->points[0], *best = first;
    for (uint32_t i = 1; i < scaling->count; i++)
        best = scaling->points[i].median_ns < best->median_ns ? &scaling->points[i] : best;
    if (best == first)
        report_answer("It is fastest on %u %s, at %s.", best->threads,
                      best->threads == 1 ? "thread" : "threads",
                      units_time((double)best->median_ns).text);
    else
        report_answer("It is fastest on %u threads: %.2f times as fast as on %u.", best->threads,
                      speedup_of(scaling, best), first->threads);
    print_table(scaling);
    print_bars(scaling);

    /* Past the CPUs, the machine is the limit and not the program. */
    const struct scale_point *last = &scaling->points[scaling->count - 1], *told = last;
    while (told > first && told->threads > told->cpus)
        told--;
    report_heading("On %u %s", told->threads, told->threads == 1 ? "thread" : "threads");
    report_paragraph("  ", "%s", told->explanation->verdict);
    if (told->explanation->findings->len > 0)
        report_paragraph("  ", "%s",
                         g_array_index(told->explanation->findings, struct finding, 0).advice);
    if (last->threads > last->cpus)
        report_paragraph("  ", "The runs had %u %s, so more threads than that only take turns.",
                         last->cpus, last->cpus == 1 ? "CPU" : "CPUs");
}

static void print_json(const struct scaling *scaling)
{
    struct json *json = json_create(stdout, true);
    json_object_begin(json, NULL);
    json_count(json, "runs", scaling->runs);
    json_array_begin(json, "points");
    for (uint32_t i = 0; i < scaling->count; i++) {
        const struct scale_point *point = &scaling->points[i];
        json_object_begin(json, NULL);
        json_count(json, "threads", point->threads);
        json_count(json, "cores", point->explanation->cores);
        json_seconds(json, "elapsed_s", point->median_ns);
        json_seconds(json, "min_s", point->least_ns);
        json_seconds(json, "max_s", point->most_ns);
        json_seconds(json, "predicted_elapsed_s", point->predicted_ns);
        json_number(json, "speedup", speedup_of(scaling, point));
        json_number(json, "efficiency", efficiency_of(scaling, point));
        report_shares_json(json, point->explanation);
        report_findings_json(json, point->explanation);
        json_object_end(json);
    }
    json_array_end(json);
    json_object_end(json);
    json_destroy(json);
}

/* The powers of two below the number of CPUs, and that number. */
static GArray *default_counts(void)
{
    GArray *counts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const uint32_t cpus = g_get_num_processors();
    for (uint32_t count = 1; count < cpus; count *= 2)
        g_array_append_val(counts, count);
    return g_array_append_vals(counts, &cpus, 1);
}

static void warn_if_deaf(const struct scaling *scaling)
{
    const struct scale_point *first = &scaling->points[0], *last = first + scaling->count - 1;
    if (first != last && last->explanation->summary->model->thread_count ==
                             first->explanation->summary->model->thread_count)
        command_warn(
            "%s used as many threads at every count; put {} in its arguments where the count goes",
            scaling->program[0]);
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

static bool scale(const struct command_line *line, const struct request *request, GError **error)
{
    if (!check_request(line, request, error))
        return false;
    g_autoptr(GArray) counts =
        request->threads != NULL
            ? report_parse_counts("--threads", request->threads, MOST_THREADS, error)
            : default_counts();
    struct output *plot = NULL;
    if (counts == NULL ||
        (request->plot != NULL && (plot = output_create(request->plot, error)) == NULL))
        return false;

    struct scaling scaling = {.program = line->operands, .runs = (uint32_t)request->runs};
    bool done = scaling_measure(&scaling, counts, error);
    if (done) {
        warn_if_deaf(&scaling);
        (line->json ? print_json : print_text)(&scaling);
    }
    if (done && plot != NULL) {
        scaling_plot(&scaling, output_stream(plot));
        done = output_commit(plot, error);
    }
    g_clear_pointer(&plot, output_destroy);
    scaling_finish(&scaling);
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
    .examples = "  emberline scale -- ./openmp-program\n"
                "  emberline scale --threads 1,2,4 --plot scale.svg -- ./program -j {}\n",
    .run = run,
};
