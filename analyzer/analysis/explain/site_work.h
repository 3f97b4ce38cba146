/* Compares the useful work of two runs, site by site. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_SITE_WORK_H
#define ANALYZER_ANALYSIS_EXPLAIN_SITE_WORK_H

#include "analysis/explain/attribution.h"
#include "model/sites.h"

enum side { BEFORE, AFTER, SIDES };

/* A site of either run, with its like in the other. */
struct site_change {
    uint32_t site[SIDES]; /* NO_SITE if that run lacks it; 0 stands for the work that has no site */
    double work_ns[SIDES];
};

/* An array of site_change for all the sites that did any work. Unref it. */
GArray *site_changes(const struct explanation *before, const struct explanation *after,
                     enum likeness loosest);

#endif
