/* Joins lost time with the samples of the code that is to blame, and finds the hot lines. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_CODE_H
#define ANALYZER_ANALYSIS_EXPLAIN_CODE_H

#include "analysis/explain/samples.h"

/* Time by call stack. All zero is empty. */
struct stack_weights {
    GHashTable *by_stack; /* of double */
    double total_ns;
    double paging_ns; /* the part of the total that stack_weights_add_sample() found to be paging */
    uint64_t count;   /* of additions */
};

void stack_weights_add(struct stack_weights *weights, uint32_t stack, double time_ns);
void stack_weights_merge(struct stack_weights *to, const struct stack_weights *from);
void stack_weights_clear(struct stack_weights *weights);

/* Whether a sample shows its thread at work, so that others may have been waiting for that code. */
bool sample_shows_work(const struct thread_sample *sample);

/* Its weight is the time that it stands for, times the number of `cores` that were lost meanwhile.
 */
void stack_weights_add_sample(struct stack_weights *weights, const struct thread_sample *sample,
                              double cores);

/* One line of the user's code. Code without lines goes by its function. */
struct hot_line {
    ember_site_info place; /* its strings are the trace's */
    uint32_t stack;        /* the heaviest that passes through it, with the system's frames */
    uint32_t user_stack;   /* the same from this line outwards: the call path */
    double share;          /* of all the weights */
};

/* Fills in at most `most` lines, the hottest first, and returns how many. */
uint32_t stack_weights_hot_lines(const struct stack_weights *weights, struct samples *samples,
                                 struct hot_line *lines, uint32_t most);

/* Finds the innermost call, with its callers, under which over half of the weights lie. Returns
 * false if there is none. */
bool stack_weights_main_call(const struct stack_weights *weights, struct samples *samples,
                             struct hot_line *call);

#endif
