#include "analysis/scaling/forecast.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/workers.h"

/* The search for enough cores and each prediction are jobs, which run side by side. */
struct forecaster {
    struct forecast *forecast;
    const struct graph *graph;
    struct workers *workers;
    uint32_t taken, done; /* counts of jobs, under the workers' lock */

    const struct progress *progress; /* which only the owner may call */
    pthread_t owner;
    atomic_bool is_cancelled;
};

static bool on_progress(void *user, const char *stage, double share)
{
    struct forecaster *forecaster = user;
    if (pthread_equal(pthread_self(), forecaster->owner) &&
        !progress_report(forecaster->progress, stage, share, NULL))
        forecaster->is_cancelled = true;
    return !forecaster->is_cancelled;
}

static void predict(const struct graph *graph, struct prediction *prediction,
                    const struct progress *progress)
{
    prediction->elapsed_ns = predict_elapsed_ns(graph, prediction->cores, progress, NULL);
    if (prediction->elapsed_ns >= 0)
        predict_order_range(graph, prediction->cores, prediction->elapsed_ns, &prediction->by_order,
                            progress, NULL);
}

/* The search comes first, and then the counts from the last, since the large ones take longest. */
static bool run_job(void *user)
{
    struct forecaster *forecaster = user;
    struct forecast *forecast = forecaster->forecast;
    if (forecaster->taken > forecast->count)
        return false;
    const uint32_t job = forecaster->taken++;
    workers_wake(forecaster->workers);
    workers_unlock(forecaster->workers);
    const struct progress progress = {on_progress, forecaster};
    if (job == 0)
        forecast->enough_cores = predict_enough_cores(forecaster->graph, &progress, NULL);
    else if (!forecaster->is_cancelled)
        predict(forecaster->graph, &forecast->predictions[forecast->count - job], &progress);
    workers_lock(forecaster->workers);
    forecaster->done++;
    return true;
}

bool forecast_make(struct forecast *forecast, const struct graph *graph, const GArray *counts,
                   const struct progress *progress, GError **error)
{
    g_assert(counts->len <= FORECAST_MOST_COUNTS);
    forecast->count = counts->len;
    for (uint32_t i = 0; i < counts->len; i++)
        forecast->predictions[i].cores = g_array_index(counts, uint32_t, i);

    struct workers *workers = workers_create();
    struct forecaster forecaster = {forecast, graph, workers, .progress = progress,
                                    .owner = pthread_self()};
    struct job_source source = {.run_job = run_job, .user = &forecaster};
    workers_add(workers, &source);
    workers_lock(workers);
    while (forecaster.done <= forecast->count)
        workers_help(workers, &source);
    workers_unlock(workers);
    workers_remove(workers, &source);
    workers_destroy(workers);
    return !forecaster.is_cancelled || error_set(error, ERROR_CANCELLED, "cancelled");
}
