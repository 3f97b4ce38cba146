/* The times that a task graph predicts on other numbers of cores. */
#ifndef ANALYZER_ANALYSIS_SCALING_FORECAST_H
#define ANALYZER_ANALYSIS_SCALING_FORECAST_H

#include "analysis/graph/predict.h"

enum { FORECAST_MOST_COUNTS = 32 };

struct forecast {
    struct prediction {
        uint32_t cores;
        int64_t elapsed_ns;
        struct interval by_order; /* as predict_order_range() sets it */
    } predictions[FORECAST_MOST_COUNTS];
    uint32_t count;
    uint32_t enough_cores; /* more than these would gain little */
};

/* `counts` is an array of uint32_t. The graph must exist, and must not be pruned. */
bool forecast_make(struct forecast *forecast, const struct graph *graph, const GArray *counts,
                   const struct progress *progress, GError **error);

#endif
