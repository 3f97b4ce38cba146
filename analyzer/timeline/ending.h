/* What ended a wait. */
#ifndef ANALYZER_TIMELINE_ENDING_H
#define ANALYZER_TIMELINE_ENDING_H

#include "timeline/index.h"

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

bool ending_find(ember_trace *trace, const struct bar *wait, struct ending *ending,
                 const struct progress *progress, GError **error);

#endif
