/* Copies a recorded trace, with each Haskell process as its eventlog tells it. import/ghc/outside.h
 * says how the two views of such a process are joined. */
#ifndef ANALYZER_RECORDER_LOG_MERGE_H
#define ANALYZER_RECORDER_LOG_MERGE_H

#include <stdint.h>

#include "base/error.h"

struct haskell_process {
    uint32_t pid;
    uint64_t wall_ns;   /* about when its runtime started, as a pid can have several programs */
    int log_fd;         /* or -1 */
    char *log_path;     /* if the log is a file of the user's, or NULL */
    const char *remedy; /* what would have let it write a log, or NULL if it was told to */
};

/* Takes over `trace_fd`. `processes` are of haskell_process. One with no whole log stays as it was
 * recorded, with an `unseen` event, which is also appended to `unseen`, of ember_unseen. */
bool log_merge(int trace_fd, const GArray *processes, int out_fd, GArray *unseen, GError **error);

#endif
