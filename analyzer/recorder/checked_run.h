/* Runs a program that is linked with the race detector, and gives it a folder for its logs. */
#ifndef ANALYZER_RECORDER_CHECKED_RUN_H
#define ANALYZER_RECORDER_CHECKED_RUN_H

#include "base/error.h"
#include "recorder/signals.h"

/* All zero has not run. */
struct checked_run {
    char *folder;
    int launch_error; /* an errno, if the program could not be run */
    int wait_status;
    struct signals signals;
    bool has_ended;
};

/* Whether the program, found as a shell would, holds or loads the compiler's sanitizer runtime. */
bool checked_run_has_sanitizer(const char *program);

/* Returns when the program has ended. It fails with `error` or `launch_error` set. If it
 * `diverts_output`, the program's standard output goes to standard error. */
bool checked_run(struct checked_run *run, char *const *argv, bool diverts_output, GError **error);

/* Removes the folder. If Ctrl+C killed the program, this process then dies the same way. */
void checked_run_finish(struct checked_run *run);

#endif
