#include "cli/explain/scaling.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>

#include "analysis/graph/predict.h"

static volatile sig_atomic_t interrupted;

static void note_interruption(int number)
{
    (void)number;
    interrupted = true;
}

/* The program gets the terminal's signals too. This process outlives it, to remove its trace. */
static bool run_to_the_end(char **argv, char **environment, int *wait_status, GError **error)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction before[G_N_ELEMENTS(numbers)];
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        sigaction(numbers[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = note_interruption}, NULL);
    }
    const bool ran = g_spawn_sync(NULL, argv, environment, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                                  NULL, NULL, wait_status, error);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaction(numbers[i], &before[i], NULL);
    return ran && (!interrupted || error_set(error, ERROR_CANCELLED, "interrupted"));
}

static bool record(char **program, uint32_t threads, const char *path, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (self == NULL)
        return false;
    g_autofree char *count = g_strdup_printf("%u", threads);
    g_autoptr(GPtrArray) argv = g_ptr_array_new_with_free_func(g_free);
    const char *const start[] = {self, "record", "--quiet", "-o", path, "--"};
    for (size_t i = 0; i < G_N_ELEMENTS(start); i++)
        g_ptr_array_add(argv, g_strdup(start[i]));
    for (char **word = program; *word != NULL; word++) {
        GString *argument = g_string_new(*word);
        g_string_replace(argument, "{}", count, 0);
        g_ptr_array_add(argv, g_string_free(argument, FALSE));
    }
    g_ptr_array_add(argv, NULL);

    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "OMP_NUM_THREADS", count, TRUE);
    int status = 0;
    if (!run_to_the_end((char **)argv->pdata, environment, &status, error))
        return false;
    return status == 0 ||
           error_set(error, ERROR_FAILED,
                     "%s ended with status %d on %u %s, so its time says nothing", program[0],
                     WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), threads,
                     threads == 1 ? "thread" : "threads");
}

/* The trace is open, and has no name left on the disk. */
static bool run_once(struct session *session, char **program, uint32_t threads, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("emberline-scale-XXXXXX", error);
    if (folder == NULL)
        return false;
    g_autofree char *path = g_build_filename(folder, "run.ember", NULL);
    const bool done = record(program, threads, path, error) &&
                      session_open(session, (const char *[]){path, NULL}, NULL, NULL, error);
    g_unlink(path);
    g_rmdir(folder);
    if (done) {
        g_free(session->name);
        session->name = g_strdup_printf("the run with --threads %u", threads);
    }
    return done;
}

static int64_t elapsed_ns(const struct session *session)
{
    return session->range.to_ns - session->range.from_ns;
}

static int compare_runs(const void *left, const void *right)
{
    return (elapsed_ns(left) > elapsed_ns(right)) - (elapsed_ns(left) < elapsed_ns(right));
}

static void keep_median(struct scale_point *point, struct session *runs, uint32_t count)
{
    qsort(runs, count, sizeof *runs, compare_runs);
    struct session *median = &runs[(count - 1) / 2];
    point->least_ns = elapsed_ns(&runs[0]);
    point->median_ns = elapsed_ns(median);
    point->most_ns = elapsed_ns(&runs[count - 1]);
    point->session = *median;
    *median = (struct session){0};

    point->cpus = point->threads;
    const struct trace_metadata *metadata = point->session.metadata;
    if (metadata->process_count > 0 && metadata->processes[0].cpus > 0)
        point->cpus = (uint32_t)MIN(metadata->processes[0].cpus, (uint64_t)PREDICT_MAX_CORES);
}

/* A graph of threads alone does not say how other threads would share the work. */
static bool predict(struct scaling *scaling, GError **error)
{
    const struct session *first = &scaling->points[0].session;
    struct graph *graph = graph_create(first->metadata, first->range, command_progress(), error);
    bool done = graph != NULL;
    const bool tells = done && graph->exists && !graph->partial && graph->bare_joins == 0 &&
                       graph->tasks + graph->implicit_tasks > 0;
    for (uint32_t i = 0; done && tells && i < scaling->count; i++) {
        struct scale_point *point = &scaling->points[i];
        point->predicted_ns =
            predict_elapsed_ns(graph, MIN(point->threads, point->cpus), command_progress(), error);
        done = point->predicted_ns >= 0;
    }
    graph_destroy(graph);
    return done;
}

bool scaling_measure(struct scaling *scaling, const GArray *counts, GError **error)
{
    scaling->count = counts->len;
    scaling->points = g_new0(struct scale_point, counts->len);
    const uint32_t total = scaling->count * scaling->runs;
    g_autofree struct session *runs = g_new0(struct session, total);

    /* In rounds, so that a slow spell of the machine falls on every count alike. */
    bool done = true;
    for (uint32_t i = 0; done && i < total; i++) {
        const uint32_t point = i % scaling->count, round = i / scaling->count;
        done = run_once(&runs[point * scaling->runs + round], scaling->program,
                        g_array_index(counts, uint32_t, point), error) &&
               progress_report(command_progress(), "Running", (i + 1.0) / total, error);
    }
    for (uint32_t i = 0; done && i < scaling->count; i++) {
        struct scale_point *point = &scaling->points[i];
        point->threads = g_array_index(counts, uint32_t, i);
        point->predicted_ns = -1;
        keep_median(point, &runs[i * scaling->runs], scaling->runs);
        const struct explanation *first = scaling->points[0].explanation;
        point->explanation =
            report_explain(&point->session, 0, first && !first->partial ? first : NULL, error);
        done = point->explanation != NULL;
    }
    for (uint32_t i = 0; i < total; i++)
        session_close(&runs[i]);
    return done && predict(scaling, error);
}

void scaling_finish(struct scaling *scaling)
{
    for (uint32_t i = 0; i < scaling->count; i++) {
        explanation_destroy(scaling->points[i].explanation);
        session_close(&scaling->points[i].session);
    }
    g_free(scaling->points);
}
