/* How a program's time changes with its number of threads, from several runs at each number. */
#ifndef ANALYZER_ANALYSIS_SCALING_SCALING_H
#define ANALYZER_ANALYSIS_SCALING_SCALING_H

#include "analysis/explain/explain.h"

struct scale_point {
    uint32_t threads;
    uint32_t cpus;                        /* that the median run was allowed */
    int64_t median_ns, least_ns, most_ns; /* of its runs */
    int64_t predicted_ns;                 /* from the first point's graph, or -1 */
    struct explanation *explanation;      /* of the median run; the first point is its baseline */
};

struct scaling {
    uint32_t runs, count;
    struct scale_point *points; /* by rising threads */
    bool limits_cpus; /* the owner sets this if the points' `threads` are numbers of CPUs */
};

/* `threads` is a rising array of uint32_t. `traces` has `runs` traces for the first of these, then
 * as many for the next, and so on. The traces must outlive the result. */
struct scaling *scaling_create(const GArray *threads, uint32_t runs,
                               const struct trace_metadata *const *traces,
                               frame_rule_finder *frame_rules, sample_judge *judge_samples,
                               const struct progress *progress, GError **error);
void scaling_destroy(struct scaling *scaling);

/* Against the first point. */
static inline double scaling_speedup(const struct scaling *scaling, int64_t elapsed_ns)
{
    return (double)scaling->points[0].median_ns / (double)MAX(elapsed_ns, 1);
}

/* The speedup if every added thread gave as much as the first point's did. */
static inline double scaling_ideal(const struct scaling *scaling, const struct scale_point *point)
{
    return (double)point->threads / scaling->points[0].threads;
}

static inline double scaling_efficiency(const struct scaling *scaling,
                                        const struct scale_point *point)
{
    return scaling_speedup(scaling, point->median_ns) / scaling_ideal(scaling, point);
}

/* Half the range of the point's times, as a share of their median. */
static inline double scaling_spread(const struct scale_point *point)
{
    return (double)(point->most_ns - point->least_ns) / 2 / (double)MAX(point->median_ns, 1);
}

#endif
