/* Finds who ended one wait, reading only the chunks near it. */
#ifndef ANALYZER_MODEL_WAIT_ENDING_H
#define ANALYZER_MODEL_WAIT_ENDING_H

#include "model/metadata.h"

enum ending_kind {
    ENDING_UNTOLD,
    ENDING_JOINED,    /* the task that it joined was done */
    ENDING_POSTED,    /* the key that it awaited was posted */
    ENDING_RELEASED,  /* the lock's holder let go */
    ENDING_LAST_TASK, /* it joined many, and this was the last task to end meanwhile */
    ENDING_LAST_ARRIVAL,
};

struct ending {
    enum ending_kind kind;
    int64_t time_ns;
    uint32_t thread; /* an index */
    uint32_t site;   /* or 0 */
    uint64_t task;   /* or 0 */
};

/* `thread` is an index, and `wait` has the times of one of its waits. */
bool ending_find(const struct trace_metadata *metadata, uint32_t thread, struct interval wait,
                 struct ending *ending, const struct progress *progress, GError **error);

#endif
