/* The rules for a runtime that schedules tasks on its own threads and writes no events, as oneTBB,
 * rayon and Go do. All that is known of its tasks is in the stacks of samples, by the roles that
 * its frame rules give.
 *
 *   - A thread that searches for a task is idle, unless tasks are so small that making them is a
 *     large part of the work. The search is then one more cost of that.
 *   - Cores that stand empty while a thread runs a task are lost to that task's length. If the
 *     thread runs anything else, that code is serial. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_SCHEDULERS_H
#define ANALYZER_ANALYSIS_EXPLAIN_SCHEDULERS_H

#include "analysis/explain/hidden.h"

/* Sets the meanings that depend on other samples, each running sample's `awaited`, and the
 * process's entry in samples->schedulers. */
void schedulers_mark(const struct process_samples *process, uint32_t index);

/* Fills in the hottest of the user's lines that call a function with that role, in samples that are
 * asleep or not. Returns how many there are. */
uint32_t schedulers_hot_calls(struct samples *samples, uint32_t process, enum frame_role role,
                              bool asleep, struct hot_line *lines, uint32_t most);

#endif
