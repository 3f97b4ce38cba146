/* A file of races to leave out. Each line is KIND:PATTERN, and docs/races.md lists the kinds. */
#ifndef ANALYZER_ANALYSIS_RACES_SUPPRESSIONS_H
#define ANALYZER_ANALYSIS_RACES_SUPPRESSIONS_H

#include "analysis/races/races.h"

/* Fails with ERROR_USAGE, and the number of the line, if one is bad. */
struct suppressions *suppressions_read(const char *path, GError **error);
void suppressions_destroy(struct suppressions *suppressions);

/* NULL matches nothing. */
bool suppressions_match(const struct suppressions *suppressions, const struct race *race);

#endif
