/* Where the threads' time went, by code. The result is numbers only: report/profile.h puts it into
 * words. Exports and the viewer take its entries or its call graph.
 *
 * Running time is that of the samples. Waiting time is exact: it is that of the recorded waits,
 * with their stacks, and of the samples of threads that slept outside any wait. */
#ifndef ANALYZER_ANALYSIS_PROFILE_PROFILE_H
#define ANALYZER_ANALYSIS_PROFILE_PROFILE_H

#include "analysis/explain/cause.h"
#include "analysis/profile/sample_table.h"
#include "model/range.h"
#include "model/stacks.h"

enum profile_state { PROFILE_RUNNING, PROFILE_WAITING };

struct profile_options {
    struct range range;
    enum profile_state state;

    /* Keeps only the time in which cores were lost to `cause`. This takes a run of `explain`. */
    bool by_cause;
    enum cause cause;
    uint32_t cores; /* for that; 0: work them out */

    /* Keeps only the time in a task, region or span that has this name or FILE:LINE; or NULL. */
    const char *inside;

    const bool *threads; /* by index, whether to keep each thread; or NULL for all */

    /* With this, running time needs no reading of the trace, unless it is by cause or inside a
     * site. The entries then tell only stacks: they have no thread, owner or call, and no page
     * faults. */
    const struct sample_table *samples;

    const struct progress *progress;
};

/* All the time that one thread spent with one stack, in the same call and the same owners. */
struct profile_entry {
    struct weighted_stack stack;
    uint32_t thread;                   /* an index */
    uint32_t owners[OWNER_KIND_COUNT]; /* sites, or 0 */
    const char *call;                  /* a system call's name or a wait's reason, or "" */
};

struct profile {
    const struct trace_metadata *metadata; /* not owned */
    struct profile_options options;        /* without its last three; `inside` is a copy */
    struct sampling sampling;

    EMBER_ARRAY(struct profile_entry) entries; /* by thread, and then in no useful order */
    struct callgraph *graph;                   /* of all the entries; it has the totals */

    /* The time in which threads had a CPU in the range, whatever was kept; or UNKNOWN. */
    int64_t on_cpu_ns;
    GStringChunk *texts;
};

/* Whether a trace has anything at all to make such a profile from. */
bool profile_is_possible(const struct trace_metadata *metadata, enum profile_state state);

struct profile *profile_create(const struct trace_metadata *metadata,
                               const struct profile_options *options, GError **error);
void profile_destroy(struct profile *profile);

enum profile_grouping { GROUP_BY_THREAD, GROUP_BY_PROCESS, GROUP_BY_OWNER, GROUP_BY_CALL };

struct profile_group {
    uint32_t number;            /* a thread's or a process's index, or an owner's site */
    enum owner_kind owner_kind; /* of an owner */
    const char *call;           /* of a call */
    struct weight weight;
    ember_frame_info top; /* the user's function that most of it is charged to; its line is 0 */
    int64_t top_ns;
};

/* An array of struct profile_group to unref, with the largest first. An entry counts for each of
 * its owners, and entries without an owner or a call are in no such group. */
GArray *profile_groups(const struct profile *profile, enum profile_grouping grouping);

#endif
