#include "analysis/scaling/scaling.h"

#include "analysis/graph/predict.h"
#include "read/array.h"

static int64_t elapsed_ns(const struct trace_metadata *run)
{
    const struct range whole = range_whole(run->trace);
    return whole.to_ns - whole.from_ns;
}

static int by_elapsed(const void *left, const void *right)
{
    const struct trace_metadata *const *a = left, *const *b = right;
    return EMBER_ORDER(elapsed_ns(*a), elapsed_ns(*b));
}

/* Sets the point's times and CPUs, and returns its median run. */
static const struct trace_metadata *
take_median(struct scale_point *point, const struct trace_metadata *const *runs, uint32_t count)
{
    g_autofree const struct trace_metadata **sorted = g_memdup2(runs, count * sizeof(void *));
    qsort(sorted, count, sizeof(void *), by_elapsed);
    const struct trace_metadata *median = sorted[(count - 1) / 2];
    point->least_ns = elapsed_ns(sorted[0]);
    point->median_ns = elapsed_ns(median);
    point->most_ns = elapsed_ns(sorted[count - 1]);
    point->cpus = point->threads;
    if (median->process_count > 0 && median->processes[0].cpus > 0)
        point->cpus = (uint32_t)MIN(median->processes[0].cpus, (uint64_t)PREDICT_MAX_CORES);
    return median;
}

/* A graph of threads alone does not say how other threads would share the work. */
static bool predict(const struct scaling *scaling, const struct progress *progress, GError **error)
{
    const struct trace_metadata *first = scaling->points[0].explanation->metadata;
    struct graph *graph = graph_create(first, range_whole(first->trace), progress, error);
    bool done = graph != NULL;
    const bool tells = done && graph->exists && !graph->partial && graph->bare_joins == 0 &&
                       graph->tasks + graph->implicit_tasks > 0;
    for (uint32_t i = 0; done && tells && i < scaling->count; i++) {
        struct scale_point *point = &scaling->points[i];
        point->predicted_ns =
            predict_elapsed_ns(graph, MIN(point->threads, point->cpus), progress, error);
        done = point->predicted_ns >= 0;
    }
    graph_destroy(graph);
    return done;
}

struct scaling *scaling_create(const GArray *threads, uint32_t runs,
                               const struct trace_metadata *const *traces,
                               frame_rule_finder *frame_rules, sample_judge *judge_samples,
                               const struct progress *progress, GError **error)
{
    g_assert(threads->len > 0 && runs > 0);
    struct scaling *scaling = g_new(struct scaling, 1);
    *scaling = (struct scaling){
        .runs = runs, .count = threads->len, .points = g_new0(struct scale_point, threads->len)};
    bool done = true;
    for (uint32_t i = 0; done && i < scaling->count; i++) {
        struct scale_point *point = &scaling->points[i];
        point->threads = g_array_index(threads, uint32_t, i);
        point->predicted_ns = -1;
        const struct trace_metadata *median = take_median(point, &traces[(size_t)i * runs], runs);
        const struct explanation *first = scaling->points[0].explanation;
        const struct explain_options options = {
            .range = range_whole(median->trace),
            .baseline = first != NULL && !first->partial ? first : NULL,
            .frame_rules = frame_rules,
            .judge_samples = judge_samples,
            .progress = progress,
        };
        point->explanation = explanation_create(median, &options, error);
        done = point->explanation != NULL;
    }
    if (done && predict(scaling, progress, error))
        return scaling;
    scaling_destroy(scaling);
    return NULL;
}

void scaling_destroy(struct scaling *scaling)
{
    if (scaling == NULL)
        return;
    for (uint32_t i = 0; i < scaling->count; i++)
        explanation_destroy(scaling->points[i].explanation);
    g_free(scaling->points);
    g_free(scaling);
}
