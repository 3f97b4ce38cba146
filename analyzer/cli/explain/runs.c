#include "cli/explain/runs.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/wait.h>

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

bool runs_record(struct session *sessions, char **program, const GArray *counts, uint32_t runs,
                 GError **error)
{
    /* In rounds, so that a slow spell of the machine falls on every count alike. */
    const uint32_t total = counts->len * runs;
    for (uint32_t i = 0; i < total; i++) {
        const uint32_t point = i % counts->len, round = i / counts->len;
        if (!run_once(&sessions[point * runs + round], program,
                      g_array_index(counts, uint32_t, point), error) ||
            !progress_report(command_progress(), "Running", (i + 1.0) / total, error))
            return false;
    }
    return true;
}
