/* Launches the program as if `record` were not there: with the signals, descriptors and limits that
 * `record` was given. */
#ifndef ANALYZER_RECORDER_CHILD_H
#define ANALYZER_RECORDER_CHILD_H

#include "recorder/signals.h"

/* Returns the child's pid, or -1 with errno set to why the program could not be run. */
pid_t child_launch(char *const *argv, char *const *envp, const struct given_signals *given);

#endif
