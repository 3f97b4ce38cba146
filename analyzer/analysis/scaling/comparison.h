/* What changed between two runs, by state and by call site. */
#ifndef ANALYZER_ANALYSIS_SCALING_COMPARISON_H
#define ANALYZER_ANALYSIS_SCALING_COMPARISON_H

#include "analysis/explain/site_work.h"

struct comparison {
    const struct explanation *runs[SIDES]; /* not owned */
    double speedup;                        /* NAN if no time passes in either */
    double slowdown;                       /* how much longer AFTER takes, as a share of BEFORE */
    bool same_program;                     /* see runs_look_alike() */
    double useful_ns[SIDES], lost_ns[SIDES][CAUSE_COUNT]; /* of the cores' time */
    int64_t state_ns[SIDES][STATE_COUNT]; /* over all threads that are not dormant */
    GArray *sites;                        /* of site_change, the largest change first */
};

void comparison_init(struct comparison *comparison, const struct explanation *before,
                     const struct explanation *after);
void comparison_finish(struct comparison *comparison);

/* False if their commands and their sites suggest two programs. */
bool runs_look_alike(const struct explanation *one, const struct explanation *other);

#endif
