/* The report of `stats`. */
#ifndef ANALYZER_REPORT_STATS_H
#define ANALYZER_REPORT_STATS_H

#include "analysis/summary/summary.h"
#include "base/json.h"
#include "base/units.h"

/* Long tables are cut to their largest rows, unless `all`. */
void stats_print(const struct summary *summary, bool all);

/* The object that `stats --json` prints. */
void stats_write_json(const struct summary *summary, struct json *json, const char *key);

/* Shared by this report's files. */
struct quantity stats_time(int64_t ns); /* a dash for UNKNOWN */
void stats_print_gc(const struct summary *summary);

#endif
