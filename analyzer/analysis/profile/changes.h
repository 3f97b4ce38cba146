/* How each function's time changed between two runs' profiles. */
#ifndef ANALYZER_ANALYSIS_PROFILE_CHANGES_H
#define ANALYZER_ANALYSIS_PROFILE_CHANGES_H

#include "analysis/profile/callgraph.h"

/* A function of either run, with its match in the other. */
struct function_change {
    const struct callgraph_symbol *before, *after; /* NULL in a run where it had no sample */
    const struct callgraph_symbol *latest;         /* `after`, or else `before` */
    int64_t change_ns;                             /* of its self time */

    /* Sampling alone would give a larger change than this about one time in twenty. */
    double margin_ns;
};

/* An array of struct function_change to unref, with the largest change first. It points into the
 * graphs. Functions are paired as sites are, by name and file name. */
GArray *function_changes(const struct callgraph *before, const struct callgraph *after);

/* For each node of `graph`, the total time of the same chain of calls in `other`, or 0. Free it. */
int64_t *node_times_in(const struct callgraph *graph, const struct callgraph *other);

#endif
