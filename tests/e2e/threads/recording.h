/* Records a program, and looks at the waits and edges in its trace. */
#ifndef TESTS_THREADS_RECORDING_H
#define TESTS_THREADS_RECORDING_H

#include "support.h"

#define BUILT "$BUILD/tests/e2e/threads/"
#define PROGRAMS "$SOURCE/tests/e2e/threads/programs/"

struct happening {
    uint32_t type;
    uint32_t thread; /* an index */
    int64_t time_ns;
    ember_value field[4];
    ember_site_info site; /* of its site field, or empty */

    /* Of a wait or a collection. */
    int64_t duration_ns;             /* -1 if it never ended */
    const struct happening *holder;  /* its lock_holder, or NULL */
    const struct happening *awaited; /* the await that comes next after its end, or NULL */
};

/* Records a command into trace.ember, and returns its output. The command must succeed, and the
 * trace must pass `check`. The calls below look at the latest recording, and at its first process
 * alone. */
const char *record(const char *command);

/* The events of a type, at the line that a comment in `file` marks with @`marker`. Both are NULL
 * for any line. The list ends with NULL. */
const struct happening *const *happenings(uint32_t type, const char *file, const char *marker);
size_t count_of(const struct happening *const *list);

/* There must be exactly one. */
const struct happening *the_one(uint32_t type, const char *file, const char *marker);
const struct happening *the_wait(const char *file, const char *marker, uint32_t reason);

/* The post that a wait's await names. There must be one, and no later than the await. */
const struct happening *waker_of(const struct happening *wait);

/* "" if it has none. */
const char *name_of_thread(uint32_t index);
uint32_t number_of_thread(uint32_t index);

#endif
