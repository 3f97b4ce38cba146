/* The report of `graph`. A forecast that is all zero has no predictions. */
#ifndef ANALYZER_REPORT_GRAPH_H
#define ANALYZER_REPORT_GRAPH_H

#include "analysis/scaling/forecast.h"

void graph_print(const struct graph *graph, const struct forecast *forecast);
void graph_print_json(const struct graph *graph, const struct forecast *forecast);

#endif
