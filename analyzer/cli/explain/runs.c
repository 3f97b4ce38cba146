#include "cli/explain/runs.h"

#include <glib/gstdio.h>
#include <math.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

enum { MOST_CPUS = 8192 };

struct cpus {
    cpu_set_t set[MOST_CPUS / CPU_SETSIZE];
};

static volatile sig_atomic_t interrupted;

static void note_interruption(int number)
{
    (void)number;
    interrupted = true;
}

static bool is_first_of_its_core(size_t cpu)
{
    g_autofree char *path =
        g_strdup_printf("/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list", cpu);
    g_autofree char *siblings = NULL;
    return !g_file_get_contents(path, &siblings, NULL, NULL) ||
           g_ascii_strtoull(siblings, NULL, 10) == cpu;
}

/* Up to `count` of this process's CPUs, with no two on one core unless all cores are taken. */
static bool choose_cpus(struct cpus *chosen, uint32_t count, GError **error)
{
    struct cpus allowed;
    if (sched_getaffinity(0, sizeof allowed.set, allowed.set) != 0)
        return error_set(error, ERROR_FAILED, "cannot list the CPUs: %s", g_strerror(errno));
    CPU_ZERO_S(sizeof chosen->set, chosen->set);
    for (int takes_any = 0; takes_any <= 1; takes_any++) {
        for (size_t cpu = 0; cpu < MOST_CPUS && count > 0; cpu++) {
            if (CPU_ISSET_S(cpu, sizeof allowed.set, allowed.set) &&
                !CPU_ISSET_S(cpu, sizeof chosen->set, chosen->set) &&
                (takes_any || is_first_of_its_core(cpu))) {
                CPU_SET_S(cpu, sizeof chosen->set, chosen->set);
                count--;
            }
        }
    }
    return true;
}

/* `record` itself is confined, as a run's CPUs are those that it was allowed too. */
static void confine_child(void *user)
{
    const struct cpus *cpus = user;
    if (sched_setaffinity(0, sizeof cpus->set, cpus->set) != 0)
        _exit(STATUS_FAILED);
}

/* The program gets the terminal's signals too. This process outlives it, to remove its trace. */
static bool run_to_the_end(char **argv, char **environment, GSpawnFlags flags, struct cpus *cpus,
                           int *wait_status, GError **error)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction before[G_N_ELEMENTS(numbers)];
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        sigaction(numbers[i], NULL, &before[i]);
        if (before[i].sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = note_interruption}, NULL);
    }
    const bool ran =
        g_spawn_sync(NULL, argv, environment, flags | G_SPAWN_STDOUT_TO_DEV_NULL,
                     cpus != NULL ? confine_child : NULL, cpus, NULL, NULL, wait_status, error);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaction(numbers[i], &before[i], NULL);
    return ran && (!interrupted || error_set(error, ERROR_CANCELLED, "interrupted"));
}

/* With `threads` 0, the program is told no count. */
static bool record(char **program, uint32_t threads, bool limits_cpus, const char *path,
                   GError **error)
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
        if (threads > 0)
            g_string_replace(argument, "{}", count, 0);
        g_ptr_array_add(argv, g_string_free(argument, FALSE));
    }
    g_ptr_array_add(argv, NULL);

    g_auto(GStrv) environment = g_get_environ();
    if (threads > 0)
        environment = g_environ_setenv(environment, "OMP_NUM_THREADS", count, TRUE);
    int status = 0;
    struct cpus cpus;
    if ((limits_cpus && !choose_cpus(&cpus, threads, error)) ||
        !run_to_the_end((char **)argv->pdata, environment, G_SPAWN_DEFAULT,
                        limits_cpus ? &cpus : NULL, &status, error))
        return false;
    g_autofree char *on_threads =
        threads > 0 ? g_strdup_printf(" on %u thread%s", threads, threads > 1 ? "s" : "")
                    : g_strdup("");
    return status == 0 ||
           error_set(error, ERROR_FAILED, "%s ended with status %d%s, so its time says nothing",
                     program[0], WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                     on_threads);
}

/* The trace is open, and has no name left on the disk. */
static bool run_once(struct session *session, char **program, uint32_t threads, bool limits_cpus,
                     GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("emberline-scale-XXXXXX", error);
    if (folder == NULL)
        return false;
    g_autofree char *path = g_build_filename(folder, "run.ember", NULL);
    const bool done = record(program, threads, limits_cpus, path, error) &&
                      session_open(session, (const char *[]){path, NULL}, NULL, NULL, error);
    g_unlink(path);
    g_rmdir(folder);
    if (done && threads > 0) {
        g_free(session->name);
        session->name = g_strdup_printf("the run with --threads %u", threads);
    }
    return done;
}

static bool takes_count(char **program)
{
    for (char **word = program; *word != NULL; word++)
        if (strstr(*word, "{}") != NULL)
            return true;
    return false;
}

bool runs_record(struct session *sessions, char **program, const GArray *counts, uint32_t runs,
                 bool *limits_cpus, GError **error)
{
    /* Only a run can show whether the program uses OpenMP. If not, that run does not count. */
    if (!run_once(&sessions[0], program, g_array_index(counts, uint32_t, 0), false, error))
        return false;
    *limits_cpus = !takes_count(program) && !metadata_can(sessions[0].metadata, CAN_REGIONS);
    if (*limits_cpus) {
        session_close(&sessions[0]);
        sessions[0] = (struct session){0};
    }

    /* In rounds, so that a slow spell of the machine falls on every count alike. */
    const uint32_t total = counts->len * runs;
    for (uint32_t i = *limits_cpus ? 0 : 1; i < total; i++) {
        const uint32_t point = i % counts->len, round = i / counts->len;
        if (!run_once(&sessions[point * runs + round], program,
                      g_array_index(counts, uint32_t, point), *limits_cpus, error) ||
            !progress_report(command_progress(), "Running", (i + 1.0) / total, error))
            return false;
    }
    return true;
}

bool runs_record_as_it_is(struct session *session, char **program, GError **error)
{
    return run_once(session, program, 0, false, error);
}

bool runs_time(char **program, char *const *settings, double *elapsed_s, GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    for (; settings != NULL && *settings != NULL; settings++) {
        g_auto(GStrv) parts = g_strsplit(*settings, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
    }
    int status = 0;
    const int64_t start_us = g_get_monotonic_time();
    if (!run_to_the_end(program, environment, G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL,
                        NULL, &status, error))
        return false;
    *elapsed_s = status == 0 ? (double)MAX(g_get_monotonic_time() - start_us, 1) / 1e6 : NAN;
    return true;
}
