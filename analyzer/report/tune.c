#include "report/tune.h"

#include <math.h>
#include <string.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/units.h"
#include "report/unseen.h"

/* A margin this wide could hide a gain that is worth having. */
#define NOISY_MARGIN 0.1

static const struct trial *trial_at(const struct tuning *tuning, guint index)
{
    return &g_array_index(tuning->trials, struct trial, index);
}

static const struct trial *best_trial(const struct tuning *tuning)
{
    return tuning->trials->len > 0 && trial_is_winner(trial_at(tuning, 0)) ? trial_at(tuning, 0)
                                                                           : NULL;
}

static bool is_too_noisy(const struct tuning *tuning)
{
    for (guint i = 0; i < tuning->trials->len; i++)
        if (!trial_is_loser(trial_at(tuning, i)) &&
            !(trial_margin(trial_at(tuning, i)) < NOISY_MARGIN))
            return true;
    return false;
}

/* As a shell would read them back. In an assignment, only the value is quoted. */
static void print_words(FILE *stream, char *const *words, bool are_assignments)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    for (; *words != NULL; words++) {
        const int name_length = are_assignments ? (int)strcspn(*words, "=") + 1 : 0;
        const char *const value = *words + name_length;
        g_autofree char *quoted = value[0] != 0 && value[strspn(value, plain)] == 0
                                      ? g_strdup(value)
                                      : g_shell_quote(value);
        g_autofree char *shown = escape_for_display(quoted);
        fprintf(stream, " %.*s%s", name_length, *words, shown);
    }
}

static void print_verdict(FILE *stream, const struct tuning *tuning)
{
    const struct trial *const best = best_trial(tuning);
    if (best != NULL) {
        fprintf(stream, "This is %.2f times as fast, with a margin of %.2f:\n\n ",
                trial_speedup(best), trial_margin(best));
        print_words(stream, best->settings, true);
        print_words(stream, tuning->program, false);
        fputc('\n', stream);
    } else if (tuning->trials->len == 0) {
        fputs("No finding points to a setting. `emberline explain` says where the time goes.\n",
              stream);
    } else if (is_too_noisy(tuning)) {
        fputs("The runs are too noisy to tell. Try more --runs, or a quieter machine.\n", stream);
    } else {
        fputs("No setting is surely faster.\n", stream);
    }
}

void tune_print(FILE *stream, const struct tuning *tuning)
{
    print_verdict(stream, tuning);
    if (tuning->trials->len == 0)
        return;
    fprintf(stream, "\n  elapsed  speedup  margin  runs  settings\n  %7s %23s (as it is)\n",
            units_time(tuning->baseline_s * 1e9).text, "");
    for (guint i = 0; i < tuning->trials->len; i++) {
        const struct trial *const trial = trial_at(tuning, i);
        if (trial->has_failed)
            fprintf(stream, "  %-31s", "the program failed");
        else
            fprintf(stream, "  %7s  %7.2f  %6.2f  %4u ",
                    units_time(trial_elapsed_s(trial) * 1e9).text, trial_speedup(trial),
                    trial_margin(trial), trial->pair_count);
        print_words(stream, trial->settings, true);
        fputc('\n', stream);
    }
}

static void write_trial(struct json *json, const char *key, const struct trial *trial)
{
    json_object_begin(json, key);
    json_object_begin(json, "settings");
    for (char **setting = trial->settings; *setting != NULL; setting++) {
        g_autofree char *name = g_strndup(*setting, strcspn(*setting, "="));
        json_text(json, name, strchr(*setting, '=') + 1);
    }
    json_object_end(json);
    json_number(json, "elapsed_s", trial->has_failed ? NAN : trial_elapsed_s(trial));
    json_number(json, "speedup", trial->has_failed ? NAN : trial_speedup(trial));
    json_number(json, "margin", trial->has_failed ? NAN : trial_margin(trial));
    json_count(json, "runs", trial->pair_count);
    json_bool(json, "failed", trial->has_failed);
    json_object_end(json);
}

void tune_print_json(FILE *stream, const struct tuning *tuning)
{
    struct json *const json = json_create(stream, true);
    json_object_begin(json, NULL);
    json_number(json, "baseline_s", tuning->baseline_s);
    json_array_begin(json, "trials");
    for (guint i = 0; i < tuning->trials->len; i++)
        write_trial(json, NULL, trial_at(tuning, i));
    json_array_end(json);
    if (best_trial(tuning) != NULL)
        write_trial(json, "best", best_trial(tuning));
    else
        json_null(json, "best");
    json_bool(json, "too_noisy", best_trial(tuning) == NULL && is_too_noisy(tuning));
    unseen_write_json(tuning->unseen, json);
    json_object_end(json);
    json_destroy(json);
}
