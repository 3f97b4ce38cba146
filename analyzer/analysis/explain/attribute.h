/* Step 3 of explain: takes all threads' steps in order of time, has the cores divided between one
 * step and the next, and gives each part of them a cause and a line in the attribution table.
 *
 * attribute.c keeps the clock, and sees to what no single thread knows: world stops, and time in
 * which nothing ran. It leaves the rest to three modules that do not know of each other's state.
 *
 *   charges.h  the cores that a thread was charged for
 *   strands.h  the cores that stood idle while others worked
 *   backlog.h  the tasks that were on no thread */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_ATTRIBUTE_H
#define ANALYZER_ANALYSIS_EXPLAIN_ATTRIBUTE_H

#include "analysis/explain/attribution.h"
#include "analysis/explain/classify.h"
#include "analysis/graph/graph.h"

struct attributor;

/* `model` gives the cores, and need not outlive the call. `kinships` is by thread. The range is
 * that of the table's options. `graph` says when tasks were ready, and may be NULL if none depends
 * on another. */
struct attributor *attributor_create(struct attribution *table, const struct model *model,
                                     const enum kinship *kinships, const struct graph *graph);
void attributor_destroy(struct attributor *attributor);

/* A stage_consumer. Steps must come from the trace's start, even if the range starts later. */
void attribute_steps(void *attributor, const void *steps, size_t size_bytes);

/* Attributes the time from the last step to the end of the range. The table is then complete. */
void attribute_rest(struct attributor *attributor);

#endif
