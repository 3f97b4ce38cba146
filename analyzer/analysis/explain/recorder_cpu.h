/* `record` runs beside the program. Where the program fills the CPUs, the time that `record` takes
 * from them looks like preemption by some other program, but it is a cost of tracing. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_RECORDER_CPU_H
#define ANALYZER_ANALYSIS_EXPLAIN_RECORDER_CPU_H

#include "analysis/explain/attribution.h"

/* Moves up to that much of the table's LOSS_PREEMPTED to LOSS_RECORDER. */
void attribute_recorder_cpu(struct attribution *table, const struct trace_metadata *metadata);

#endif
