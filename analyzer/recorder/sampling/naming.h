/* Gives a backtrace's addresses their functions and lines, and stores the result in the trace's
 * table of stacks.
 *
 * To read debug information can take as long as a short program runs, on a CPU that the program
 * wants. So the stacks of a run's first seconds are stored as drafts, with the names of symbols
 * alone, and are replaced when that time is over or the program has ended.
 *
 * Any thread may call it, if its stack has SYMBOLS_STACK_BYTES. Calls take turns. */
#ifndef ANALYZER_RECORDER_SAMPLING_NAMING_H
#define ANALYZER_RECORDER_SAMPLING_NAMING_H

#include "read/stacks.h"
#include "recorder/sampling/unwind.h"

struct naming;

/* Both must outlive it. Destroy it before the code cache that its backtraces came from. */
struct naming *naming_create(struct symbols *symbols, struct ember_stacks *stacks, bool may_draft);
void naming_destroy(struct naming *naming);

/* Returns the stack's number. A preload that only calls back into the program is left out. */
uint32_t naming_add_backtrace(struct naming *naming, struct backtrace *backtrace);

/* Replaces the drafts if their time is over, or in any case if `is_urgent`. */
void naming_replace_drafts(struct naming *naming, bool is_urgent);

#endif
