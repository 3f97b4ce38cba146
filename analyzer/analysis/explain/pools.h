/* Finds the threads that share one kind of work, as a pool's workers or a team do.
 *
 * It matters when a thread waits for a signal. If others run the same code, it has merely run out
 * of work, and the shares are uneven. If none does, it is a stage that waits for another stage. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_POOLS_H
#define ANALYZER_ANALYSIS_EXPLAIN_POOLS_H

#include "analysis/explain/samples.h"

enum kinship {
    KIN_NONE,
    KIN_IN_TURN, /* others run the same code, but only before it starts or after it ends */
    KIN_POOL,    /* others do so during its life */
};

/* Returns each thread's kinship, by index. Free it. */
enum kinship *pools_find(const struct model *model, struct samples *samples);

#endif
