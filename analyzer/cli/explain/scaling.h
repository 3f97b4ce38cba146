/* The result of running a program at several thread counts: scaling.c measures it, and scale.c and
 * plot.c show it. */
#ifndef ANALYZER_CLI_EXPLAIN_SCALING_H
#define ANALYZER_CLI_EXPLAIN_SCALING_H

#include "cli/explain/explanation.h"

struct scale_point {
    uint32_t threads;
    uint32_t cpus;                        /* that the run was allowed */
    int64_t median_ns, least_ns, most_ns; /* of its runs */
    int64_t predicted_ns;                 /* from the first point's graph, or -1 */
    struct session session;               /* the median run */
    struct explanation *explanation;      /* of that run, with the first point as its baseline */
};

struct scaling {
    char **program; /* not owned; ends with NULL */
    uint32_t runs, count;
    struct scale_point *points; /* by rising threads */
};

/* Runs the program `runs` times for each of `counts` (uint32_t). Finish it even if this fails. */
bool scaling_measure(struct scaling *scaling, const GArray *counts, GError **error);
void scaling_finish(struct scaling *scaling);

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

/* Writes an SVG picture. */
void scaling_plot(const struct scaling *scaling, FILE *stream);

#endif
