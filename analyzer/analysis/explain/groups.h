/* Gathers the attribution table's entries so that one fault is one group, and gives each group its
 * line. A fault can show at several lines and as several kinds: a lock is waited for in many
 * places, and work that is cut too fine loses a little in every way. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_GROUPS_H
#define ANALYZER_ANALYSIS_EXPLAIN_GROUPS_H

#include "analysis/explain/attribution.h"

/* A loss of less than this share of the cores' time is no finding, unless it is one of many. */
#define LEAST_PLACE_SHARE 0.03

/* Fewer samples than this could lie anywhere, so they name no line. */
enum { LEAST_CODE_SAMPLES = 5 };

/* Fields that struct finding has too mean the same there. */
struct group {
    const struct attribution_entry *largest;
    enum loss_kind kind;
    double lost_ns, gain_ns, delayed_ns;
    uint64_t count, cpus;
    uint64_t piece_count; /* of regions, threads or messages, if those are too small; else 0 */
    uint32_t places;
    ember_site_info place;
    uint32_t stack, user_stack;
    bool is_at_hot_line;
    struct stack_weights seen, code;
    GArray *entries; /* of struct loss_entry */
};

/* Returns an array of struct group, the costliest first. Unref it. The explanation's `useful` must
 * be set. */
GArray *groups_create(const struct attribution *table, const struct explanation *explanation);

#endif
