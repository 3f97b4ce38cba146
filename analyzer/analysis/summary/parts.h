/* How the summary's files call each other. */
#ifndef ANALYZER_ANALYSIS_SUMMARY_PARTS_H
#define ANALYZER_ANALYSIS_SUMMARY_PARTS_H

#include "analysis/summary/summary.h"

/* Sets phase_ns, and gives the stretch between INIT and EXIT, within the range. */
bool phases_measure(struct summary *summary, struct interval *middle, GError **error);

/* Sets cpu_ns and phase_cpu_ns from the threads' totals. */
bool cpu_share_out(struct summary *summary, struct interval middle, GError **error);

#endif
