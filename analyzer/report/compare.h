/* The report of `compare`. */
#ifndef ANALYZER_REPORT_COMPARE_H
#define ANALYZER_REPORT_COMPARE_H

#include "analysis/scaling/comparison.h"

void compare_print(const struct comparison *comparison);
void compare_print_json(const struct comparison *comparison);

#endif
