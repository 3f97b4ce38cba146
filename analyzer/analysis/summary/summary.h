/* The figures of `stats`, as plain data. A figure that the trace cannot tell is UNKNOWN. */
#ifndef ANALYZER_ANALYSIS_SUMMARY_SUMMARY_H
#define ANALYZER_ANALYSIS_SUMMARY_SUMMARY_H

#include "base/json.h"
#include "model/model.h"

enum { UNKNOWN = -1, SUMMARY_MAX_GENERATIONS = 64 };

enum phase { PHASE_INIT, PHASE_MUT, PHASE_GC, PHASE_EXIT, PHASE_COUNT };

/* What the model's thread lacks. The kernel's counts are known only for a whole life. */
struct summary_thread {
    int64_t cpu_ns, voluntary_switches, involuntary_switches;
    int64_t collecting_ns; /* in collections of its own, or helping in another's */
};

struct summary_site {
    uint32_t number;
    bool is_span;
    const struct histogram *times; /* the model's */
};

struct summary_generation {
    uint64_t collections, parallel;
    struct histogram pauses;
    int64_t longest_pause_at_ns; /* when it began */
};

struct summary {
    struct model *model;
    bool complete;
    uint64_t events;

    int64_t elapsed_ns, phase_ns[PHASE_COUNT];
    int64_t cpu_ns, phase_cpu_ns[PHASE_COUNT]; /* the total is measured, the parts shared out */
    int64_t work_ns;                           /* all running time */

    bool has_tasks, has_gc; /* false if that class of event was not recorded */
    struct model_sparks sparks;

    struct summary_generation *generations;
    uint32_t generation_count;

    struct summary_thread *threads; /* as the model's */
    struct summary_site *sites;     /* the largest total first */
    uint32_t site_count;
};

/* The observers in `options` follow the same fold. */
struct summary *summary_create(const struct survey *survey, const struct model_options *options,
                               GError **error);
void summary_destroy(struct summary *summary);

/* The object that `stats --json` prints. */
void summary_write_json(const struct summary *summary, struct json *json, const char *key);

#endif
