/* Says so when the recorded program, or one of its child processes, came to a bad end. */
#ifndef ANALYZER_REPORT_FAILURE_H
#define ANALYZER_REPORT_FAILURE_H

#include "model/metadata.h"

/* A sentence to free if the run's first process was killed or exited with an error; else NULL. */
char *failure_of_program(const struct trace_metadata *metadata);

/* A sentence to free if any other process crashed; else NULL. An error status is not enough, as
 * scripts and builds expect those. */
char *failure_of_children(const struct trace_metadata *metadata);

#endif
