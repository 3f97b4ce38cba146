/* What changed between two runs, by cause, by state, by call site and by function. */
#ifndef ANALYZER_ANALYSIS_SCALING_COMPARISON_H
#define ANALYZER_ANALYSIS_SCALING_COMPARISON_H

#include "analysis/explain/site_work.h"
#include "analysis/profile/changes.h"
#include "analysis/profile/profile.h"

struct comparison {
    const struct explanation *runs[SIDES]; /* not owned */
    double speedup;                        /* NAN if no time passes in either */
    double slowdown;                       /* how much longer AFTER takes, as a share of BEFORE */
    bool same_program;                     /* see runs_look_alike() */
    double useful_ns[SIDES], lost_ns[SIDES][CAUSE_COUNT]; /* of the cores' time */
    double state_ns[SIDES][STATE_COUNT];                  /* over all threads but helpers */
    GArray *sites; /* of site_change, the largest change first */

    /* These are NULL unless both runs have samples. */
    struct profile *profiles[SIDES];
    GArray *functions; /* of function_change */
};

void comparison_init(struct comparison *comparison, const struct explanation *before,
                     const struct explanation *after);

/* Profiles both runs and fills in `functions`, if both have samples. It reads the traces again. */
bool comparison_add_functions(struct comparison *comparison, const struct progress *progress,
                              GError **error);
void comparison_finish(struct comparison *comparison);

/* False if their commands and their sites suggest two programs. */
bool runs_look_alike(const struct explanation *one, const struct explanation *other);

#endif
