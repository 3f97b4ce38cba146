/* Works out why a process has no recorder inside it, and what the user could do about that. */
#ifndef ANALYZER_RECORDER_OBSTACLE_H
#define ANALYZER_RECORDER_OBSTACLE_H

#include "record/drain/drain.h"

struct obstacle {
    struct ember_unseen unseen; /* its texts are interned */
    bool is_certain;            /* if not, the recorder may only be slow to load */
};

/* `name` is what to call the program. `program` is its name on a command line, or NULL; it is used
 * when the process has ended. */
struct obstacle obstacle_find(uint32_t pid, const char *name, const char *program);

/* For a reason that the caller knows: a clause that follows the name, and a sentence of advice. */
struct obstacle obstacle_known(const char *name, const char *reason, const char *advice);

#endif
