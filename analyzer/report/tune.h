/* What `emberline tune` has measured, as text and as JSON. */
#ifndef ANALYZER_REPORT_TUNE_H
#define ANALYZER_REPORT_TUNE_H

#include <stdio.h>

#include "analysis/scaling/trial.h"

struct tuning {
    char **program;
    double baseline_s;
    GArray *trials; /* of struct trial, in the order of trial_compare() */
    GArray *unseen; /* of the recorded run, from explain_unseen() */
};

void tune_print(FILE *stream, const struct tuning *tuning);
void tune_print_json(FILE *stream, const struct tuning *tuning);

#endif
