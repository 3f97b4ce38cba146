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
struct quantity stats_time(int64_t ns);                  /* a dash for UNKNOWN */
struct quantity stats_count(int64_t count);              /* the same */
void stats_print_rest(uint32_t count, const char *verb); /* how many rows were left out */
void stats_print_gc(const struct summary *summary);
void stats_print_kernel(const struct summary *summary);
void stats_print_programs(const struct summary *summary, bool all);
void stats_print_waits(const struct summary *summary, bool all);

#endif
