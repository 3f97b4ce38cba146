#include "analysis/scaling/forecast.h"

bool forecast_make(struct forecast *forecast, const struct graph *graph, const GArray *counts,
                   const struct progress *progress, GError **error)
{
    g_assert(counts->len <= FORECAST_MOST_COUNTS);
    for (forecast->count = 0; forecast->count < counts->len; forecast->count++) {
        struct prediction *prediction = &forecast->predictions[forecast->count];
        prediction->cores = g_array_index(counts, uint32_t, forecast->count);
        prediction->elapsed_ns = predict_elapsed_ns(graph, prediction->cores, progress, error);
        if (prediction->elapsed_ns < 0 ||
            !predict_order_range(graph, prediction->cores, prediction->elapsed_ns,
                                 &prediction->by_order, progress, error))
            return false;
    }
    forecast->enough_cores = predict_enough_cores(graph, progress, error);
    return forecast->enough_cores > 0;
}
