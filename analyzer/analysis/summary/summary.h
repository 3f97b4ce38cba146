/* The figures of `stats`, as plain data. A figure that the trace cannot tell is UNKNOWN. */
#ifndef ANALYZER_ANALYSIS_SUMMARY_SUMMARY_H
#define ANALYZER_ANALYSIS_SUMMARY_SUMMARY_H

#include "model/model.h"

enum {

    SUMMARY_MAX_GENERATIONS = 64,
    SUMMARY_SPARK_BINS = 8,
};

enum phase { PHASE_INIT, PHASE_MUT, PHASE_GC, PHASE_EXIT, PHASE_COUNT };

/* Adds to struct model_thread. The kernel's counts are known only for a thread's whole life. */
struct summary_thread {
    int64_t cpu_ns, voluntary_switches, involuntary_switches;
    struct usage usage;
    int64_t collecting_ns; /* in collections of its own, or helping in another's */
};

/* The kernel's counts for several threads together. */
struct summary_usage {
    int64_t cpu_ns, system_ns, page_faults;
};

struct summary_process {
    int64_t elapsed_ns;
    int64_t status; /* as a shell shows it; UNKNOWN unless it was seen to exit by the range's end */
    struct summary_usage usage;
};

/* The processes that ran one program. */
struct summary_program {
    char *name; /* without its folder; empty if unknown */
    uint32_t count, failed;
    int64_t elapsed_ns, longest_ns; /* the sum of the processes' times, and the largest */
    struct summary_usage usage;
};

struct summary_site {
    uint32_t number;
    bool is_span;
    const struct histogram *times; /* the model's */
};

/* The time of a site's tasks that were suspended, or are threads. A task is blocked until it is
 * woken or runs, and ready from when it is woken, yields or, as a thread, is spawned. */
struct summary_blocked {
    uint32_t site;
    double running_ns, ready_ns, blocked_ns[REASON_COUNT];
};

/* The durations from from_ns up to that of the next bin. */
struct summary_bin {
    int64_t from_ns;
    uint64_t count;
    double total_ns;
};

struct summary_heap {
    int64_t allocated_bytes, copied_bytes, max_residency_bytes, max_slop_bytes, max_size_bytes;
};

struct summary_generation {
    uint64_t collections;
    uint64_t parallel; /* known if heap.copied_bytes is */
    struct histogram pauses;
    int64_t longest_pause_at_ns; /* when it began */
};

struct summary {
    struct model *model;
    bool complete;
    uint64_t events;
    const char *scheduler; /* the source of preempted time: the metadata's fact, "mixed", or NULL */

    int64_t elapsed_ns, phase_ns[PHASE_COUNT];
    int64_t cpu_ns, phase_cpu_ns[PHASE_COUNT]; /* the total is measured, the parts shared out */
    int64_t work_ns;                           /* all running time */

    bool has_tasks, has_gc; /* false if they could not have been recorded */
    bool has_sparks;
    struct model_sparks sparks;   /* with ids and without */
    struct histogram spark_times; /* own times of those without ids, if their starts are told */
    struct summary_bin spark_bins[SUMMARY_SPARK_BINS]; /* the same, by powers of ten from 1 us */

    struct summary_generation *generations;
    uint32_t generation_count;
    struct summary_heap heap;
    double work_balance;       /* of parallel collections, from 0 (serial) to 1; or NAN */
    struct histogram stopping; /* from asking for a collection until it starts */
    struct histogram concurrent, concurrent_syncs; /* a concurrent collector's phases and pauses */

    struct summary_blocked *blocked; /* the longest running first; none if no task suspends */
    uint32_t blocked_count;

    struct summary_thread *threads; /* as the model's */
    struct summary_site *sites;     /* the largest total first */
    uint32_t site_count;
    struct model_wait *waits; /* the same */
    uint32_t wait_count;
};

/* The observers in `options` follow the same pass. */
struct summary *summary_create(const struct trace_metadata *metadata,
                               const struct model_options *options, GError **error);
void summary_destroy(struct summary *summary);

/* A figure is known if the threads that lack it hardly lived. */
struct summary_usage summary_usage_of(const struct summary *summary, uint32_t first_thread,
                                      uint32_t thread_count);

/* Sets a process's figures. False if it did not live in the range. */
bool summary_process(const struct summary *summary, uint32_t index,
                     struct summary_process *figures);

/* An array of struct summary_program to unref, with the most CPU time first. */
GArray *summary_programs(const struct summary *summary, bool with_stubs);

/* All of a row's blocked_ns. */
double summary_blocked_ns(const struct summary_blocked *blocked);

#endif
