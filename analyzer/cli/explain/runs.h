/* Records a program several times at each of several thread counts, for `scale`. */
#ifndef ANALYZER_CLI_EXPLAIN_RUNS_H
#define ANALYZER_CLI_EXPLAIN_RUNS_H

#include "cli/command.h"

/* Fills `sessions` with `runs` traces for the first of `counts` (uint32_t), then as many for the
 * next, and so on. Close them all, even if this fails. `program` ends with NULL. */
bool runs_record(struct session *sessions, char **program, const GArray *counts, uint32_t runs,
                 GError **error);

#endif
