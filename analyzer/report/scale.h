/* The report of `scale`. */
#ifndef ANALYZER_REPORT_SCALE_H
#define ANALYZER_REPORT_SCALE_H

#include <stdio.h>

#include "analysis/scaling/scaling.h"

void scale_print(const struct scaling *scaling);
void scale_print_json(const struct scaling *scaling);

/* Writes an SVG picture. `command` is its title. */
void scale_plot(const struct scaling *scaling, const char *command, FILE *stream);

/* What a point counts: threads, or CPUs. */
const char *scale_noun(const struct scaling *scaling, uint32_t count);

#endif
