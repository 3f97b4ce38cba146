/* Numbers call stacks and their frames from 1, in the order in which an export first meets them. A
 * trace's own numbers depend on the order in which its chunks were read, and so differ from run to
 * run. A stack that is empty or not whole gets the frames that `profile` shows for it. */
#ifndef ANALYZER_EXPORT_STACK_TABLE_H
#define ANALYZER_EXPORT_STACK_TABLE_H

#include "analysis/profile/callgraph.h"
#include "base/task_map.h"

struct stack_table {
    EMBER_ARRAY(ember_frame_info) frames; /* frame n is at n - 1, and its name is never empty */
    EMBER_ARRAY(uint64_t) path;           /* see stack_table_trace() */

    /* Private. */
    const ember_trace *trace;
    struct task_map stack_numbers, frame_numbers;
};

void stack_table_init(struct stack_table *table, const ember_trace *trace);
void stack_table_finish(struct stack_table *table);

/* A stack's number. `is_new` says whether this is the first time that it was asked for. */
uint32_t stack_table_number(struct stack_table *table, uint32_t stack, bool *is_new);

/* Sets `path` to the numbers of a stack's frames, innermost first, and appends new ones to
 * `frames`. The path is never empty. */
void stack_table_trace(struct stack_table *table, const struct weighted_stack *stack);

#endif
