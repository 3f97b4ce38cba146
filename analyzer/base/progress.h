/* How a long job tells of its progress, and is cancelled. */
#ifndef ANALYZER_BASE_PROGRESS_H
#define ANALYZER_BASE_PROGRESS_H

#include "base/error.h"

struct progress {
    /* Called often, on the job's thread, with a share from 0 to 1. Returns false to cancel. */
    bool (*report)(void *user, const char *stage, double share);
    void *user;
};

/* False, with ERROR_CANCELLED, if the job is to stop. `progress` may be NULL. */
static inline bool progress_report(const struct progress *progress, const char *stage, double share,
                                   GError **error)
{
    if (progress == NULL || progress->report(progress->user, stage, share))
        return true;
    return error_set(error, ERROR_CANCELLED, "cancelled");
}

#endif
