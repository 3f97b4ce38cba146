/* emberline record: its options, and what it says once the program has run. */
#include <errno.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/units.h"
#include "cli/command.h"
#include "recorder/death.h"
#include "recorder/recording.h"
#include "recorder/sampling/sampler.h"
#include "report/explain.h"
#include "runtimes/runtime.h"

/* The verdict may take this long. A larger trace than this would take longer, so it is not tried.
 */
enum { VERDICT_US = 900000, MOST_VERDICT_BYTES = 32 << 20 };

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

static bool is_in_time(void *deadline_us, const char *stage, double share)
{
    (void)stage, (void)share;
    return g_get_monotonic_time() < *(const int64_t *)deadline_us;
}

/* Says what `explain` would, unless that takes long or fails. */
static void tell_verdict(const struct recording_outcome *outcome)
{
    int64_t deadline_us = g_get_monotonic_time() + VERDICT_US;
    const struct progress progress = {is_in_time, &deadline_us};
    if (outcome->size_bytes > MOST_VERDICT_BYTES ||
        !g_file_test(outcome->path, G_FILE_TEST_IS_REGULAR))
        return;
    ember_error failure;
    ember_trace *trace = ember_trace_open(outcome->path, &failure);
    struct trace_metadata *metadata =
        trace != NULL ? metadata_create(trace, &progress, NULL) : NULL;
    if (metadata != NULL) {
        const struct explain_options options = {.range = range_whole(trace),
                                                .frame_rules = runtimes_frame_rule,
                                                .judge_samples = runtimes_judge_samples,
                                                .progress = &progress};
        struct explanation *explanation = explanation_create(metadata, &options, NULL);
        g_autofree char *verdict = explanation != NULL ? explain_largest_loss(explanation) : NULL;
        if (verdict != NULL)
            command_warn("%s", verdict);
        explanation_destroy(explanation);
        metadata_destroy(metadata);
    }
    ember_trace_close(trace);
}

/* Of an MPI job's ranks, the first speaks for all. */
static void tell_next_step(const struct recording_request *request,
                           const struct recording_outcome *outcome)
{
    const int64_t rank = ember_launcher_rank();
    g_autofree char *glob = rank >= 0 ? glob_for_ranks(request->output) : NULL;
    g_autofree char *word = shell_word(outcome->path);
    if (glob == NULL || rank == 0)
        command_warn("recorded %s%s. Next: emberline explain %s",
                     units_bytes((double)outcome->size_bytes).text,
                     glob != NULL ? " on rank 0" : "", glob != NULL ? glob : word);
}

static void tell_outcome(const struct recording_request *request,
                         const struct recording_outcome *outcome, bool is_quiet)
{
    if (outcome->path == NULL)
        return;
    if (outcome->size_bytes == 0 && request->delay_ns != 0) {
        command_warn("nothing was recorded: the program ended within the --delay of %s",
                     units_time((double)request->delay_ns).text);
    } else if (outcome->size_bytes == 0) {
        command_warn("nothing was recorded: the program did not load the recorder, and `ulimit -f` "
                     "or /proc kept it from being watched");
    } else {
        for (const struct ember_unseen *unseen = outcome->unseen; unseen->what != NULL; unseen++)
            if (unseen->is_missing || !is_quiet)
                command_warn("%s %s", unseen->what, unseen->advice);
        if (!is_quiet)
            tell_next_step(request, outcome);
        if (!is_quiet && ember_launcher_rank() < 0)
            tell_verdict(outcome);
    }
}

/* A shell would have told of the crash, but it sees only `record`'s status. Like a shell, this does
 * not warn of Ctrl+C or a closed pipe. */
static void tell_of_failure(int wait_status, bool is_quiet)
{
    if (wait_status <= 0)
        return;
    const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
    if (signal != 0 && (!is_quiet || (signal != SIGINT && signal != SIGPIPE)))
        command_warn("the program was killed by signal %d (%s)%s", signal, g_strsignal(signal),
                     WCOREDUMP(wait_status) ? ", and dumped core" : "");
    else if (signal == 0 && !is_quiet)
        command_warn("the program failed with status %d", WEXITSTATUS(wait_status));
}

static int record(const struct recording_request *request, bool is_quiet, GError **error)
{
    int launch_error = 0;
    struct recording *const recording = recording_start(request, &launch_error, error);
    if (recording == NULL)
        return launch_error != 0 ? command_refuse_launch(request->program[0], launch_error)
                                 : STATUS_FAILED;
    if (request->program == NULL && request->duration_ns == 0 && !is_quiet)
        command_warn("recording process %u, until it ends or you press Ctrl+C", request->pid);

    const struct recording_outcome outcome = recording_follow(recording);
    int wait_status = -1;
    const bool has_ended = recording_has_program_ended(recording, &wait_status);
    if (has_ended)
        tell_of_failure(wait_status, is_quiet);
    tell_outcome(request, &outcome, is_quiet);
    recording_await_program(recording);
    if (!has_ended && recording_has_program_ended(recording, &wait_status))
        tell_of_failure(wait_status, is_quiet);
    recording_destroy(recording);
    if (request->program != NULL)
        return death_shell_status(wait_status);
    return outcome.size_bytes > 0 ? STATUS_DONE : STATUS_FAILED;
}

static bool parse_pid(const char *text, uint32_t *pid, GError **error)
{
    guint64 number = 0;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, INT32_MAX, &number, NULL))
        return error_set(error, ERROR_USAGE, "--pid takes a process id, as in: --pid 1234");
    *pid = (uint32_t)number;
    return true;
}

static bool parse_rate(const char *text, uint32_t *rate)
{
    guint64 number = 0;
    if (g_ascii_strcasecmp(text, "off") != 0 &&
        !g_ascii_string_to_unsigned(text, 10, 0, SAMPLER_MAX_RATE, &number, NULL))
        return false;
    *rate = (uint32_t)number;
    return true;
}

/* The option outranks the variable. Like the other variables, a bad one only earns a warning. */
static bool parse_samples(const char *option, uint32_t *rate, GError **error)
{
    const char *const variable = g_getenv("EMBERLINE_SAMPLES");
    *rate = SAMPLER_DEFAULT_RATE;
    if (option != NULL)
        return parse_rate(option, rate) ||
               error_set(error, ERROR_USAGE, "--samples takes a rate of up to %d a second, or off",
                         SAMPLER_MAX_RATE);
    if (variable != NULL && variable[0] != 0 && !parse_rate(variable, rate))
        command_warn(
            "ignoring EMBERLINE_SAMPLES=%.80s: expected a rate of up to %d a second, or off",
            variable, SAMPLER_MAX_RATE);
    return true;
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
    struct recording_request request = {.warn = command_warn};
    g_autofree char *output = NULL, *delay = NULL, *duration = NULL, *pid = NULL, *samples = NULL;
    gboolean waits = FALSE, is_quiet = FALSE;
    const GOptionEntry options[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
         "Where to record (trace.ember); the one before becomes FILE.old", "FILE"},
        {"delay", 0, 0, G_OPTION_ARG_FILENAME, &delay, "Start recording after this long", "TIME"},
        {"duration", 0, 0, G_OPTION_ARG_FILENAME, &duration, "Stop recording after this long",
         "TIME"},
        {"samples", 0, 0, G_OPTION_ARG_FILENAME, &samples,
         "Stack samples a second for each running thread (99), or off", "RATE"},
        {"wait", 0, 0, G_OPTION_ARG_NONE, &waits, "Go on until the last descendant has ended",
         NULL},
        {"pid", 0, 0, G_OPTION_ARG_FILENAME, &pid, "Record a running process, from outside", "PID"},
        {"quiet", 'q', 0, G_OPTION_ARG_NONE, &is_quiet, "Print only warnings", NULL},
        {0},
    };
    struct command_line line = {0};
    int status = STATUS_USAGE;
    if (!command_parse(command, argc, argv, OPTION_PROGRAM, options, &line, error) ||
        !parse_time("--delay", delay, &request.delay_ns, error) ||
        !parse_time("--duration", duration, &request.duration_ns, error) ||
        !parse_samples(samples, &request.sample_rate, error) ||
        !parse_pid(pid, &request.pid, error))
        goto done;
    request.program = line.operand_count > 0 ? line.operands : NULL;
    request.waits_for_descendants = waits;
    request.output = output != NULL ? output : "trace.ember";
    if (pid != NULL && request.program != NULL)
        error_set(error, ERROR_USAGE, "give --pid or a program to run, not both");
    else if (pid == NULL && request.program == NULL)
        error_set(error, ERROR_USAGE,
                  "name a program to run, as in: emberline record -- ./program");
    else if (duration != NULL && request.duration_ns == 0)
        error_set(error, ERROR_USAGE, "--duration must be more than 0");
    else if (strcmp(request.output, "-") == 0 || request.output[0] == 0)
        error_set(error, ERROR_USAGE,
                  "-o needs a file or a pipe: standard output is the program's");
    else
        status = record(&request, is_quiet, error);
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
                "  emberline record --pid 1234 --duration 5s\n"
                "  EMBERLINE_KEEP=10s emberline record -- ./crashes-at-night\n"
                "  mpirun -n 4 emberline record -o run-%r.ember -- ./solver\n",
    .run = run,
};
