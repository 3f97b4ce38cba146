/* A setting's gain over the baseline, from pairs of runs that were made close together. Pairing
 * cancels the machine's slow spells. */
#ifndef ANALYZER_ANALYSIS_SCALING_TRIAL_H
#define ANALYZER_ANALYSIS_SCALING_TRIAL_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The owner sets `settings`, and the rest starts as 0. */
struct trial {
    char **settings; /* NAME=VALUE, ending with NULL */
    bool has_failed; /* the program did not succeed under them */
    uint32_t pair_count;
    double log_seconds, log_ratios, squared_log_ratios; /* sums over the pairs */
};

void trial_add_pair(struct trial *trial, double baseline_s, double elapsed_s);

/* Geometric means, of a trial that has a pair. */
double trial_elapsed_s(const struct trial *trial);
double trial_speedup(const struct trial *trial);

/* How far below the speedup its 99% confidence interval reaches. NAN with under two pairs. */
double trial_margin(const struct trial *trial);

/* Whether it surely gains 2% or more, and whether it surely does not. */
bool trial_is_winner(const struct trial *trial);
bool trial_is_loser(const struct trial *trial);

/* For sorting: the winners first, each group by speedup, and those that failed last. */
int trial_compare(const void *left, const void *right);

/* The settings of all the winners, of which an earlier one keeps its variables. NULL unless two or
 * more had something to add. Free it with g_strfreev(). */
char **trials_combine_winners(const struct trial *trials, uint32_t count);

#endif
