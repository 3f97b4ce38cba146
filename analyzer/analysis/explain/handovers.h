/* Rules for the samples of threads that start, wake and wait for each other. See samples.h. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_HANDOVERS_H
#define ANALYZER_ANALYSIS_EXPLAIN_HANDOVERS_H

#include "analysis/explain/samples.h"

/* Time in the calls that start or wake a thread, or that hand out a chunk of a loop, is overhead.
 */
void handovers_mark(struct samples *samples);

#endif
