/* The report of `check`. */
#ifndef ANALYZER_REPORT_CHECK_H
#define ANALYZER_REPORT_CHECK_H

#include "model/model.h"

/* Prints what is wrong with the trace that `model` has read from `paths`, which ends with NULL.
 * Returns whether the trace is sound: no byte is damaged, and every process has its end. */
bool check_print(const struct model *model, const char *name, char *const *paths, bool as_json);

#endif
