/* How the summary's files call each other. */
#ifndef ANALYZER_ANALYSIS_SUMMARY_PARTS_H
#define ANALYZER_ANALYSIS_SUMMARY_PARTS_H

#include "analysis/summary/summary.h"
#include "base/task_map.h"

/* What the summary keeps while it follows the model. It is the `user` of the callbacks below. */
struct gathering {
    struct summary *summary;
    const struct trace_metadata *metadata;
    struct range range;

    /* For gc.c. */
    int64_t *requested_ns; /* by thread: when it asked for its next collection, or UNKNOWN */
    uint64_t declared_generations;
    int64_t max_slop_bytes[SUMMARY_MAX_GENERATIONS];
    double copied_bytes, balanced_bytes, busiest_bytes; /* by the parallel collections */
    uint64_t most_threads;
    bool lacks_balanced;

    /* For tasks.c. */
    struct task_map running_sparks; /* by the task that runs each */
    struct task_map blocked;        /* of summary_blocked, by site */
};

#define SUMMARY_UNKNOWN_THREAD                                                                     \
    ((struct summary_thread){UNKNOWN, UNKNOWN, UNKNOWN, {UNKNOWN, UNKNOWN, UNKNOWN}, 0})

/* Each `start` gives an observer. Each `finish` sets the figures, if the summary has a model, and
 * frees what its `start` made. */
struct observer summary_start_gc(struct gathering *gathering);
void summary_finish_gc(struct gathering *gathering);
struct observer summary_start_tasks(struct gathering *gathering);
void summary_finish_tasks(struct gathering *gathering);
struct observer summary_start_cpu(struct gathering *gathering);

/* Sets phase_ns, and gives the interval between INIT and EXIT, within the range. */
bool summary_measure_phases(struct summary *summary, struct interval *middle, GError **error);

/* Sets cpu_ns and phase_cpu_ns from the threads' totals. */
bool summary_share_out_cpu(struct summary *summary, struct interval middle, GError **error);

#endif
