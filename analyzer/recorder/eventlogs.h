/* The GHC eventlogs of a run. Any Haskell process of the tree asks for one as its runtime starts,
 * and is recorded like every other process meanwhile. So a trace is whole without its logs, which
 * take the place of their processes' threads once the run is over. */
#ifndef ANALYZER_RECORDER_EVENTLOGS_H
#define ANALYZER_RECORDER_EVENTLOGS_H

#include "recorder/destination.h"

struct eventlogs;

struct eventlogs *eventlogs_create(void (*warn)(const char *format, ...));
void eventlogs_destroy(struct eventlogs *logs);

/* Looks at the program that `record` is about to launch. If it is to write a log, returns the
 * arguments to launch it with, which the caller frees. */
char **eventlogs_prepare(struct eventlogs *logs, char *const *argv);

/* Tells which process that program became. */
void eventlogs_note_launch(struct eventlogs *logs, uint32_t pid);

/* From now on no log is made. `advice` says what would allow one. */
void eventlogs_refuse(struct eventlogs *logs, const char *advice);

/* Answers a process that has sent EMBER_EVENTLOG_REQUEST. */
void eventlogs_answer(struct eventlogs *logs, uint32_t pid, int connection);

/* Rewrites the finished trace with the logs in it. If that fails, a warning says why, and the trace
 * stays as it was. Appends to `unseen`, of ember_unseen, what is said of processes without one. */
void eventlogs_merge(struct eventlogs *logs, struct destination *destination, GArray *unseen);

#endif
