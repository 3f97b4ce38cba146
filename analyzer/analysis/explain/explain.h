/* Divides cores x elapsed among useful work and the causes of lost time, and says what to change.
 */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_EXPLAIN_H
#define ANALYZER_ANALYSIS_EXPLAIN_EXPLAIN_H

#include "analysis/summary/summary.h"

enum cause {
    CAUSE_SERIAL,
    CAUSE_IMBALANCE,
    CAUSE_DEPENDENCY,
    CAUSE_BRAKING,
    CAUSE_CONTENTION,
    CAUSE_OVERHEAD,
    CAUSE_GC,
    CAUSE_IO,
    CAUSE_PREEMPTED,
    CAUSE_INFLATION,
    CAUSE_TRACING,
    CAUSE_UNKNOWN,
    CAUSE_COUNT,
};

/* One cause at one place. Its texts are sentences in UTF-8, safe to show, and not wrapped. */
struct finding {
    enum cause cause;
    double share;         /* of cores x elapsed */
    uint32_t site;        /* the line to look at, or 0 */
    int64_t rank;         /* of the process that held the others up, or -1 */
    int64_t predicted_ns; /* the elapsed time if this alone is fixed */
    char *reason;         /* no sentence, but a clause to follow "because" */
    char *evidence, *advice;

    /* Its costliest unbroken stretch, which is empty if the loss has no place in time. */
    struct interval worst;
    uint32_t worst_thread; /* an index: the thread to look at then */
};

struct explanation {
    uint32_t cores;
    int64_t elapsed_ns;
    double useful, losses[CAUSE_COUNT]; /* shares that add up to 1; all 0 if no time elapsed */
    bool partial;                       /* events are missing, so the shares are lower bounds */

    char *verdict;    /* the answer, in a sentence */
    GArray *findings; /* of finding, largest first; empty if nothing is worth fixing */
    GPtrArray *notes; /* of char *: what the trace cannot tell, and how to record so that it can */

    bool has_baseline;                     /* without one, inflation cannot be told from work */
    struct summary *summary;               /* of the same range */
    const struct trace_metadata *metadata; /* not owned */
    GArray *site_work;                     /* of double, by site: nanoseconds of useful work */
};

struct explain_options {
    struct range range;
    uint32_t cores;                     /* 0: work them out */
    const struct explanation *baseline; /* of the same work, to find inflation; or NULL */
    const struct progress *progress;
};

struct explanation *explanation_create(const struct trace_metadata *metadata,
                                       const struct explain_options *options, GError **error);
void explanation_destroy(struct explanation *explanation);

const char *cause_name(enum cause cause);    /* "serial" */
const char *cause_meaning(enum cause cause); /* "one thread works outside any parallel work" */

#endif
