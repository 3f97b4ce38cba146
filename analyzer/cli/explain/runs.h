/* Runs a program again and again, recorded or not, for `scale` and `tune`. */
#ifndef ANALYZER_CLI_EXPLAIN_RUNS_H
#define ANALYZER_CLI_EXPLAIN_RUNS_H

#include "cli/command.h"

/* Fills `sessions` with `runs` traces for the first of `counts` (uint32_t), then as many for the
 * next, and so on. Close them all, even if this fails. `program` ends with NULL.
 *
 * A program that has no {} in its arguments and does not use OpenMP cannot be told the count. It is
 * given so many CPUs instead, and `limits_cpus` is set. */
bool runs_record(struct session *sessions, char **program, const GArray *counts, uint32_t runs,
                 bool *limits_cpus, GError **error);

/* Records the program once. Close the session, even if this fails. */
bool runs_record_as_it_is(struct session *session, char **program, GError **error);

/* Times it unrecorded and silenced, with `settings` (NAME=VALUE; may be NULL) in its environment.
 * `elapsed_s` is NAN if the program failed. */
bool runs_time(char **program, char *const *settings, double *elapsed_s, GError **error);

#endif
