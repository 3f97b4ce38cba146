/* The summary, for a terminal. */
#ifndef ANALYZER_CLI_STATS_STATS_H
#define ANALYZER_CLI_STATS_STATS_H

#include "analysis/summary/summary.h"

/* Long tables are cut to their largest rows, unless `all`. */
void stats_print(const struct summary *summary, bool all);

#endif
