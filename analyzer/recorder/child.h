/* Runs the program as if `record` were not there: with the signals, descriptors and limits that
 * `record` was given. Signals sent to `record` alone are passed on to it. */
#ifndef ANALYZER_RECORDER_CHILD_H
#define ANALYZER_RECORDER_CHILD_H

#include <sys/types.h>

#include "base/error.h"

struct child {
    pid_t pid;
    bool has_ended;
    int wait_status;
    bool was_interrupted; /* by Ctrl+C */
    int signal_fd;
    guint source;
};

/* Call it before any thread is made: it leaves signals blocked for good. Returns 0, or why the
 * program could not be run. The default main loop then sets `has_ended`. */
int child_start(struct child *child, char **argv, char **envp);

/* Returns the status to exit with. After a Ctrl+C that killed the program it does not return, but
 * dies the same way, which is what makes a shell leave its loop. */
int child_finish(struct child *child);

#endif
