#include "analysis/scaling/trial.h"

#include <math.h>
#include <string.h>

#include "read/array.h"

#define LEAST_GAIN 1.02
/* So slow a setting is not worth the runs that it would take to be sure. */
#define HOPELESS_SPEEDUP 0.7

/* Student's t for a two-sided 99% interval. Past the table, its last value errs on the safe side.
 */
static double student_t(uint32_t degrees_of_freedom)
{
    static const double table[] = {63.66, 9.925, 5.841, 4.604, 4.032, 3.707, 3.499, 3.355,
                                   3.250, 3.169, 3.106, 3.055, 3.012, 2.977, 2.947};
    return table[MIN(degrees_of_freedom, G_N_ELEMENTS(table)) - 1];
}

void trial_add_pair(struct trial *trial, double baseline_s, double elapsed_s)
{
    const double log_ratio = log(baseline_s / elapsed_s);
    trial->pair_count++;
    trial->log_seconds += log(elapsed_s);
    trial->log_ratios += log_ratio;
    trial->squared_log_ratios += log_ratio * log_ratio;
}

double trial_elapsed_s(const struct trial *trial)
{
    return exp(trial->log_seconds / trial->pair_count);
}

double trial_speedup(const struct trial *trial)
{
    return exp(trial->log_ratios / trial->pair_count);
}

/* The interval runs from the speedup divided by this to the speedup times this. */
static double error_factor(const struct trial *trial)
{
    if (trial->pair_count < 2)
        return NAN;
    const double count = trial->pair_count;
    const double variance =
        (trial->squared_log_ratios - trial->log_ratios * trial->log_ratios / count) / (count - 1);
    return exp(student_t(trial->pair_count - 1) * sqrt(MAX(variance, 0) / count));
}

double trial_margin(const struct trial *trial)
{
    return trial_speedup(trial) * (1 - 1 / error_factor(trial));
}

bool trial_is_winner(const struct trial *trial)
{
    return !trial->has_failed && trial_speedup(trial) / error_factor(trial) >= LEAST_GAIN;
}

bool trial_is_loser(const struct trial *trial)
{
    return trial->has_failed ||
           (trial->pair_count >= 2 && (trial_speedup(trial) < HOPELESS_SPEEDUP ||
                                       trial_speedup(trial) * error_factor(trial) < LEAST_GAIN));
}

int trial_compare(const void *left, const void *right)
{
    const struct trial *const a = left, *const b = right;
    if (a->has_failed || b->has_failed)
        return EMBER_ORDER(a->has_failed, b->has_failed);
    if (trial_is_winner(a) != trial_is_winner(b))
        return trial_is_winner(a) ? -1 : 1;
    return EMBER_ORDER(trial_speedup(b), trial_speedup(a));
}

static bool shares_a_variable(const GPtrArray *taken, char *const *settings)
{
    for (; *settings != NULL; settings++)
        for (guint i = 0; i < taken->len; i++)
            if (strncmp(taken->pdata[i], *settings, strcspn(*settings, "=") + 1) == 0)
                return true;
    return false;
}

char **trials_combine_winners(const struct trial *trials, uint32_t count)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    uint32_t winner_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!trial_is_winner(&trials[i]) || shares_a_variable(taken, trials[i].settings))
            continue;
        winner_count++;
        for (char **setting = trials[i].settings; *setting != NULL; setting++)
            g_ptr_array_add(taken, *setting);
    }
    g_ptr_array_add(taken, NULL);
    return winner_count >= 2 ? g_strdupv((char **)taken->pdata) : NULL;
}
