/* Copies a pipe to a file as its bytes arrive, so that it can be followed as a growing file is. */
#ifndef VIEWER_STATE_SPOOL_H
#define VIEWER_STATE_SPOOL_H

#include "base/error.h"

/* The copy has no name in any folder, and lasts as long as the process. */
struct spool {
    char path[32]; /* of the copy; empty if the source needs none */
};

/* Starts a thread that copies `source`, which is a path or "-". A plain or missing file needs no
 * copy, and that is no error. */
bool spool_start(struct spool *spool, const char *source, GError **error);

/* Whether nothing has arrived yet, and something still may. */
bool spool_is_empty_and_open(const struct spool *spool);

#endif
