/* emberline record: runs a program, and drains what it and its descendants record into a file. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "base/units.h"
#include "cli/command.h"
#include "import/ghc/launch.h"
#include "recorder/child.h"
#include "recorder/collector.h"
#include "recorder/preload.h"

enum { STATUS_CANNOT_RUN = 126, STATUS_NOT_FOUND = 127 };

struct request {
    char **program;
    const char *output;
    int64_t delay_ns, duration_ns; /* 0 if not given */
    gboolean quiet;
};

/* With no destination, the program runs unrecorded. With no collector, a Haskell program writes an
 * eventlog, and any other writes the file itself. */
struct recording {
    const struct request *request;
    struct destination *destination;
    struct collector *collector;
    struct ghc_launch *haskell;
    int64_t close_ns;
    bool has_told;
};

/* The file as EMBERLINE_TRACE would name it. */
static char *literal_pattern(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    GString *const pattern = g_string_new(absolute);
    g_string_replace(pattern, "%", "%%", 0);
    return g_string_free(pattern, FALSE);
}

static bool has_window(const struct request *request)
{
    return request->delay_ns != 0 || request->duration_ns != 0;
}

static struct ghc_launch *prepare_haskell(const struct request *request,
                                          const struct ember_settings *settings)
{
    g_autofree char *advice = NULL;
    struct ghc_launch *const launch = ghc_launch_create(request->program, &advice);
    if (advice != NULL)
        command_warn("%s", advice);
    if (launch != NULL && (has_window(request) || settings->keep_bytes != 0 ||
                           settings->classes != EMBER_ALL_CLASSES))
        command_warn("a Haskell program is recorded whole: --delay, --duration, EMBERLINE_KEEP and "
                     "EMBERLINE_EVENTS do not apply");
    return launch;
}

/* By way of a scratch file, so that a log which cannot be converted changes nothing. */
static bool convert_haskell(const struct recording *recording, GError **error)
{
    const int fd = output_scratch_fd(error);
    g_autoptr(GMappedFile) trace = fd >= 0 && ghc_launch_convert(recording->haskell, fd, error)
                                       ? g_mapped_file_new_from_fd(fd, FALSE, error)
                                       : NULL;
    if (fd >= 0)
        close(fd);
    if (trace == NULL)
        return false;
    const int code = destination_write(recording->destination,
                                       (const uint8_t *)g_mapped_file_get_contents(trace),
                                       g_mapped_file_get_length(trace));
    return code == 0 || error_set(error, ERROR_FAILED, "cannot write %s: %s",
                                  destination_path(recording->destination), g_strerror(code));
}

/* Returns the program's environment, or NULL if the output path is refused. Nothing else here is a
 * reason not to run the program. */
static char **prepare(struct recording *recording)
{
    const struct request *const request = recording->request;
    g_autoptr(GError) error = NULL;
    struct ember_settings settings;
    ember_settings_read(&settings, command_warn);
    char **envp = g_environ_unsetenv(g_get_environ(), EMBER_TRACE_VARIABLE);
    envp = g_environ_unsetenv(envp, EMBER_RUN_VARIABLE);

    const uint64_t run = ember_random();
    recording->destination = destination_create(request->output, run, &error);
    if (g_error_matches(error, ANALYZER_ERROR, ERROR_REFUSED)) {
        command_warn("%s", error->message);
        g_strfreev(envp);
        return NULL;
    }
    if (error == NULL)
        recording->haskell = prepare_haskell(request, &settings);
    if (recording->haskell != NULL) {
        g_strfreev(envp);
        return g_strdupv(ghc_launch_environment(recording->haskell));
    }
    if (error == NULL && image_memory_is_allowed())
        recording->collector = collector_create(recording->destination, run, &error);
    else if (error == NULL && has_window(request))
        error_set(&error, ERROR_FAILED, "--delay and --duration need `ulimit -f` to allow 256 MiB");
    if (error != NULL) {
        command_warn("not recording: %s", error->message);
        g_clear_pointer(&recording->destination, destination_destroy);
        return envp;
    }

    envp = preload_add(envp);
    if (recording->collector != NULL)
        return g_environ_setenv(envp, EMBER_RECORDER_VARIABLE,
                                collector_address(recording->collector), TRUE);
    g_autofree char *pattern = literal_pattern(destination_path(recording->destination));
    g_autofree char *found = g_find_program_in_path(request->program[0]);
    if (found != NULL)
        destination_hand_over(recording->destination);
    return g_environ_setenv(envp, EMBER_TRACE_VARIABLE, pattern, TRUE);
}

static void tell_of_nothing(const struct recording *recording, struct collector_tally tally)
{
    const struct request *const request = recording->request;
    if (tally.started == 0) {
        g_autofree char *reason = preload_explain(request->program[0]);
        command_warn("nothing was recorded: %s", reason);
    } else if (request->delay_ns != 0) {
        command_warn("nothing was recorded: the program ended within the --delay of %s",
                     units_time((double)request->delay_ns).text);
    } else {
        command_warn("nothing was recorded: the program ended as it was starting");
    }
}

static char *shell_word(const char *text)
{
    return strpbrk(text, " \t\"'\\$`;&|<>()*?[#~") != NULL ? g_shell_quote(text) : g_strdup(text);
}

/* What matches every rank's file, or NULL if they are not named by rank. */
static char *glob_for_ranks(const char *pattern)
{
    g_autoptr(GString) glob = g_string_new(NULL);
    bool has_rank = false;
    for (const char *at = pattern; *at != 0; at++) {
        const int letter = at[0] == '%' && at[1] != 0 && strchr("phr%", at[1]) ? *++at : 0;
        has_rank |= letter == 'r';
        g_autofree char *word = shell_word((char[]){*at, 0});
        g_string_append(glob, letter != 0 && letter != '%' ? "*" : word);
    }
    return has_rank ? g_strdup(glob->str) : NULL;
}

/* Of an MPI job's ranks, the first speaks for all. */
static void tell_next_step(const struct recording *recording, uint64_t size_bytes)
{
    const int64_t rank = ember_launcher_rank();
    g_autofree char *glob = rank >= 0 ? glob_for_ranks(recording->request->output) : NULL;
    g_autofree char *word = shell_word(destination_path(recording->destination));
    if (glob == NULL || rank == 0)
        command_warn("recorded %s%s. Next: emberline explain %s",
                     units_bytes((double)size_bytes).text, glob != NULL ? " on rank 0" : "",
                     glob != NULL ? glob : word);
}

static void tell_outcome(struct recording *recording)
{
    if (recording->has_told || recording->destination == NULL)
        return;
    recording->has_told = true;
    const struct collector_tally tally = recording->collector != NULL
                                             ? collector_tally(recording->collector)
                                             : (struct collector_tally){0};
    const uint64_t size_bytes = destination_size_bytes(recording->destination);
    if (tally.has_failed)
        return;
    if (size_bytes == 0) {
        tell_of_nothing(recording, tally);
        return;
    }
    if (tally.lost_execs != 0)
        command_warn("a program that was started by exec is not in the trace: it is static or "
                     "set-id, or its environment was cleared. Record it directly to learn which");
    if (!recording->request->quiet)
        tell_next_step(recording, size_bytes);
}

/* A window's trace is ready, and is announced, while the program runs on. */
static bool has_window_closed(const struct recording *recording)
{
    return recording->close_ns != 0 && ember_monotonic_ns() >= recording->close_ns &&
           collector_tally(recording->collector).running == 0;
}

static void follow(struct recording *recording, struct child *child)
{
    const struct request *const request = recording->request;
    if (recording->collector != NULL) {
        const int64_t open_ns = ember_monotonic_ns() + request->delay_ns;
        recording->close_ns = request->duration_ns != 0 ? open_ns + request->duration_ns : 0;
        collector_start(recording->collector, child->pid, request->delay_ns != 0 ? open_ns : 0,
                        recording->close_ns);
    }
    while (!child->has_ended) {
        g_main_context_iteration(NULL, TRUE);
        if (has_window_closed(recording))
            tell_outcome(recording);
    }
    if (recording->collector != NULL)
        collector_finish(recording->collector, child->wait_status);
    g_autoptr(GError) error = NULL;
    if (recording->haskell != NULL && !convert_haskell(recording, &error))
        command_warn("nothing was recorded: %s", error->message);
    else
        tell_outcome(recording);
}

static int record(const struct request *request)
{
    struct recording recording = {.request = request};
    g_auto(GStrv) envp = prepare(&recording);
    if (envp == NULL)
        return STATUS_FAILED;
    struct child child;
    const int error = child_start(
        &child, recording.haskell != NULL ? ghc_launch_argv(recording.haskell) : request->program,
        envp);
    if (error == 0)
        follow(&recording, &child);
    g_clear_pointer(&recording.haskell, ghc_launch_destroy);
    collector_destroy(recording.collector);
    destination_destroy(recording.destination);
    if (error == 0)
        return child_finish(&child);

    const char *const name = request->program[0];
    const bool is_local = strchr(name, '/') == NULL && access(name, X_OK) == 0;
    if (error == ENOENT && is_local)
        command_warn("cannot run %s: it is not on PATH. Did you mean ./%s?", name, name);
    else
        command_warn("cannot run %s: %s", name, g_strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static bool parse_time(const char *option, const char *text, int64_t *ns, GError **error)
{
    if (text != NULL && !units_parse_time(text, ns, error)) {
        g_prefix_error(error, "%s: ", option);
        return false;
    }
    *ns = MIN(*ns, INT64_MAX / 4); /* so that two can be added to the clock */
    return true;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    struct request request = {0};
    g_autofree char *output = NULL, *delay = NULL, *duration = NULL;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Where to record (trace.ember); the one before becomes FILE.old", "FILE"},
        {"delay", 0, 0, G_OPTION_ARG_FILENAME, &delay, "Start recording after this long", "TIME"},
        {"duration", 0, 0, G_OPTION_ARG_FILENAME, &duration, "Stop recording after this long",
         "TIME"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &request.quiet, "Print only warnings", NULL},
        {0},
    };
    struct command_line line = {0};
    int status = STATUS_USAGE;
    if (!command_parse(command, argc, argv, OPTION_PROGRAM, options, &line, error) ||
        !parse_time("--delay", delay, &request.delay_ns, error) ||
        !parse_time("--duration", duration, &request.duration_ns, error))
        goto done;
    request.program = line.operands;
    request.output = output != NULL ? output : "trace.ember";
    if (line.operand_count == 0)
        error_set(error, ERROR_USAGE,
                  "name a program to run, as in: emberline record -- ./program");
    else if (duration != NULL && request.duration_ns == 0)
        error_set(error, ERROR_USAGE, "--duration must be more than 0");
    else if (strcmp(request.output, "-") == 0 || request.output[0] == 0)
        error_set(error, ERROR_USAGE,
                  "-o needs a file or a pipe: standard output is the program's");
    else
        status = record(&request);
done:
    command_line_finish(&line);
    return status;
}

const struct command record_command = {
    .name = "record",
    .arguments = "-- PROGRAM [ARGUMENT...]",
    .job = "Run a program, instrumented or not, and record it",
    .examples = "  emberline record -- ./program input.txt\n"
                "  emberline record -o window.ember --delay 30s --duration 2s -- ./server\n"
                "  EMBERLINE_KEEP=10s emberline record -- ./crashes-at-night\n"
                "  mpirun -n 4 emberline record -o run-%r.ember -- ./solver\n",
    .run = run,
};
