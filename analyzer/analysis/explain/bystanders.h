/* Joins a thread's losses with the samples of the other threads of its process that worked
 * meanwhile. A server may have thousands of threads that all wait at once, so the cost of a loss
 * must not depend on how many threads or samples there are. Each process's samples are listed by
 * time, a loss only notes which part of that list it covers, and the weights are added at the end.
 */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_BYSTANDERS_H
#define ANALYZER_ANALYSIS_EXPLAIN_BYSTANDERS_H

#include "analysis/explain/code.h"

/* All zero is empty. */
struct bystanders {
    /* Private. */
    EMBER_ARRAY(struct bystander_sample)
    samples; /* by process and time; listed at the first loss */
    EMBER_ARRAY(struct bystander_edge) edges;
    bool is_listed;
};

/* Notes that `thread` lost `cores` on average during `when`. `key` says what the loss belongs to.
 */
void bystanders_add(struct bystanders *bystanders, const struct samples *samples, uint32_t key,
                    uint32_t thread, struct interval when, double cores);

/* Adds all that was noted to the weights that `weights_of` gives for each key. */
void bystanders_weigh(struct bystanders *bystanders,
                      struct stack_weights *(*weights_of)(void *user, uint32_t key), void *user);

void bystanders_finish(struct bystanders *bystanders);

#endif
