/* emberline tune: records a program once, and times the settings that the findings point to. */
#include <math.h>

#include "cli/explain/runs.h"
#include "report/explain.h"
#include "report/tune.h"
#include "runtimes/settings.h"

enum { DEFAULT_RUNS = 7, LEAST_RUNS = 3, MOST_RUNS = 1000 };

struct tuner {
    struct tuning tuning;
    uint32_t runs;
    uint32_t baseline_count;
    double baseline_log_seconds; /* their sum */
};

static void clear_trial(void *trial)
{
    g_strfreev(((struct trial *)trial)->settings);
}

static bool choose_trials(struct tuning *tuning, GError **error)
{
    struct session session = {0};
    struct explanation *explanation = NULL;
    if (runs_record_as_it_is(&session, tuning->program, error))
        explanation = session_explain(&session, 0, NULL, error);
    if (explanation != NULL) {
        g_autoptr(GPtrArray) chosen = settings_to_try(explanation);
        for (guint i = 0; i < chosen->len; i++)
            g_array_append_vals(tuning->trials,
                                &(struct trial){.settings = g_strdupv(chosen->pdata[i])}, 1);
        tuning->unseen = explain_unseen(explanation);
        explanation_destroy(explanation);
    }
    session_close(&session);
    return tuning->unseen != NULL;
}

static bool time_baseline(struct tuner *tuner, double *elapsed_s, GError **error)
{
    if (!runs_time(tuner->tuning.program, NULL, elapsed_s, error))
        return false;
    if (isnan(*elapsed_s))
        return error_set(error, ERROR_FAILED,
                         "%s failed on a later run with no setting, so its time says nothing",
                         tuner->tuning.program[0]);
    tuner->baseline_log_seconds += log(*elapsed_s);
    tuner->tuning.baseline_s = exp(tuner->baseline_log_seconds / ++tuner->baseline_count);
    return true;
}

/* Runs the baseline and each trial from `first` on that may still win. The order turns with each
 * round, so that no setting always follows the same one. */
static bool run_round(struct tuner *tuner, guint first, uint32_t round, GError **error)
{
    GArray *const trials = tuner->tuning.trials;
    const guint count = trials->len - first;
    g_autofree double *elapsed_s = g_new0(double, count + 1); /* the baseline's is the last */
    for (guint turn = 0; turn <= count; turn++) {
        const guint i = (turn + round) % (count + 1);
        const struct trial *const trial =
            i < count ? &g_array_index(trials, struct trial, first + i) : NULL;
        if (trial == NULL
                ? !time_baseline(tuner, &elapsed_s[i], error)
                : !trial_is_loser(trial) &&
                      !runs_time(tuner->tuning.program, trial->settings, &elapsed_s[i], error))
            return false;
    }
    for (guint i = 0; i < count; i++) {
        struct trial *const trial = &g_array_index(trials, struct trial, first + i);
        trial->has_failed |= isnan(elapsed_s[i]) != 0;
        if (elapsed_s[i] > 0)
            trial_add_pair(trial, elapsed_s[count], elapsed_s[i]);
    }
    return true;
}

static bool has_hope(const GArray *trials, guint first)
{
    for (guint i = first; i < trials->len; i++)
        if (!trial_is_loser(&g_array_index(trials, struct trial, i)))
            return true;
    return false;
}

static bool run_trials(struct tuner *tuner, guint first, GError **error)
{
    GArray *const trials = tuner->tuning.trials;
    for (uint32_t round = 0; round < tuner->runs && (round == 0 || has_hope(trials, first));
         round++)
        if (!progress_report(command_progress(), "Timing", (double)round / tuner->runs, error) ||
            !run_round(tuner, first, round, error))
            return false;
    g_array_sort(trials, trial_compare);
    return progress_report(command_progress(), "Timing", 1, error);
}

static bool tune(struct tuner *tuner, GError **error)
{
    GArray *const trials = tuner->tuning.trials;
    command_warn("tune runs the program many times, with no input, and hides its output");
    if (!choose_trials(&tuner->tuning, error))
        return false;
    if (trials->len > 0)
        command_warn("trying %u setting%s, in up to %u runs", trials->len,
                     trials->len > 1 ? "s" : "",
                     (trials->len + (trials->len > 1 ? 3 : 1)) * tuner->runs);
    if (!run_trials(tuner, 0, error))
        return false;
    const struct trial together = {
        .settings = trials_combine_winners((const struct trial *)trials->data, trials->len)};
    if (together.settings == NULL)
        return true;
    g_array_append_val(trials, together);
    return run_trials(tuner, trials->len - 1, error);
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    int runs = DEFAULT_RUNS;
    const GOptionEntry options[] = {
        {"runs", 0, 0, G_OPTION_ARG_INT, &runs, "Time each setting this often (7)", "N"},
        {0},
    };
    struct command_line line = {0};
    struct tuner tuner = {.tuning.trials = g_array_new(FALSE, FALSE, sizeof(struct trial))};
    g_array_set_clear_func(tuner.tuning.trials, clear_trial);
    if (command_parse(command, argc, argv, OPTION_JSON | OPTION_PROGRAM, options, &line, error)) {
        tuner.tuning.program = line.operands;
        tuner.runs = (uint32_t)runs;
        if (line.operand_count == 0)
            error_set(error, ERROR_USAGE,
                      "name a program to run, as in: emberline tune -- ./program");
        else if (runs < LEAST_RUNS || runs > MOST_RUNS)
            error_set(error, ERROR_USAGE, "--runs must be from %d to %d", LEAST_RUNS, MOST_RUNS);
        else if (tune(&tuner, error))
            (line.json ? tune_print_json : tune_print)(stdout, &tuner.tuning);
    }
    g_clear_pointer(&tuner.tuning.unseen, g_array_unref);
    g_array_unref(tuner.tuning.trials);
    command_line_finish(&line);
    return STATUS_DONE;
}

const struct command tune_command = {
    .name = "tune",
    .arguments = "-- PROGRAM [ARGUMENT...]",
    .job = "Try the settings that need no rebuild, and measure each",
    .examples = "  emberline tune -- ./solver input.txt\n"
                "  emberline tune --runs 15 --json -- ./program +RTS -N\n",
    .run = run,
};
