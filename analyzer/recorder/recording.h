/* One run of `emberline record`: launches a program, or attaches to one, and records it and all its
 * descendants into a file. It takes over the process's signals and the default main loop, so a
 * process makes one recording at most, and before it starts any thread. */
#ifndef ANALYZER_RECORDER_RECORDING_H
#define ANALYZER_RECORDER_RECORDING_H

#include "base/error.h"
#include "record/drain/drain.h"

struct recording_request {
    char **program; /* NULL to record the running process `pid` */
    uint32_t pid;
    const char *output;            /* a path, with %p and the like */
    int64_t delay_ns, duration_ns; /* 0 if not given */
    uint32_t sample_rate;          /* 0 for no samples */
    bool waits_for_descendants;
    void (*warn)(const char *format, ...);
};

struct recording_outcome {
    /* NULL if no trace could be written, which a warning has explained. */
    const char *path;
    uint64_t size_bytes; /* 0 if the program ended before the recording began */

    /* What the trace lacks, or shows only from outside. The array ends with a NULL `what`. */
    const struct ember_unseen *unseen;
};

struct recording;

/* Starts the program. It runs even if it cannot be recorded, and a warning then says why. NULL if
 * it was not run: `launch_error` is then an errno from the exec, or else 0 with `error` set. */
struct recording *recording_start(const struct recording_request *request, int *launch_error,
                                  GError **error);

/* Returns once the trace is whole. After a --duration, the program is still running then. */
struct recording_outcome recording_follow(struct recording *recording);

/* Whether the program has ended, and its status as from waitpid(), or -1. The second waits for a
 * program that was launched. */
bool recording_has_program_ended(const struct recording *recording, int *wait_status);
void recording_await_program(struct recording *recording);

/* Does not return after a Ctrl+C that killed the program, but dies the same way. */
void recording_destroy(struct recording *recording);

#endif
