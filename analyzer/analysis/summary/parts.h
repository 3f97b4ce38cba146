/* How the summary's files call each other. */
#ifndef ANALYZER_ANALYSIS_SUMMARY_PARTS_H
#define ANALYZER_ANALYSIS_SUMMARY_PARTS_H

#include "analysis/summary/summary.h"

/* A part of the summary that follows the fold. Its observer's `user` is its own state, which
 * `finish`, if any, frees once it has set its figures. The summary has no model if the fold failed.
 */
struct part {
    struct observer (*start)(struct summary *summary, const struct trace_metadata *metadata,
                             const struct range *range);
    void (*finish)(void *user);
};

extern const struct part blocked_part, collections_part, cpu_part, heap_part, sparks_part;

static inline bool metadata_has(const struct trace_metadata *metadata, uint64_t types)
{
    return (ember_trace_describe(metadata->trace)->types & types) != 0;
}

/* A trace may hold any number, so sums stop at the largest figure. */
static inline int64_t add_capped(int64_t total, uint64_t more)
{
    return total + (int64_t)MIN(more, (uint64_t)(INT64_MAX - total));
}

/* Makes the summary list that generation. */
static inline struct summary_generation *generation_at(struct summary *summary, uint64_t number)
{
    const uint32_t index = (uint32_t)MIN(number, SUMMARY_MAX_GENERATIONS - 1);
    summary->generation_count = MAX(summary->generation_count, index + 1);
    return &summary->generations[index];
}

/* By name, file and line, as the sites' numbers depend on the order in which they were read. */
int site_order(const ember_trace *trace, uint32_t a, uint32_t b);

/* What a part keeps for a task starts with this, and is its own key in a task_notes_create() table.
 */
struct task_key {
    uint64_t id;
    uint32_t process;
};

GHashTable *task_notes_create(void); /* which frees its entries */

/* Sets phase_ns, and gives the stretch between INIT and EXIT, within the range. */
bool phases_measure(struct summary *summary, struct interval *middle, GError **error);

/* Sets cpu_ns and phase_cpu_ns from the threads' totals. */
bool cpu_share_out(struct summary *summary, struct interval middle, GError **error);

#endif
