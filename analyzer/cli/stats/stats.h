/* The summary, for a terminal. */
#ifndef ANALYZER_CLI_STATS_STATS_H
#define ANALYZER_CLI_STATS_STATS_H

#include "analysis/summary/summary.h"
#include "base/units.h"

/* Long tables are cut to their largest rows, unless `all`. */
void stats_print(const struct summary *summary, bool all);

/* For its files. */
struct quantity stats_time(int64_t ns); /* a dash for UNKNOWN */
void stats_print_gc(const struct summary *summary);

#endif
