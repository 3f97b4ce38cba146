/* Reads the Python stack of a thread of another process, which must stand still meanwhile. Other
 * threads may run, so nothing that is read is trusted, and every walk is bounded. */
#ifndef ANALYZER_RECORDER_INTERPRETERS_PYTHON_H
#define ANALYZER_RECORDER_INTERPRETERS_PYTHON_H

#include <emberline/events.h>

#include "recorder/interpreters/exports.h"

struct python;

/* `bias` is added to the exports' addresses. NULL if this CPython is not one that can be read. */
struct python *python_create(const struct interpreter_exports *exports, uint64_t bias,
                             uint32_t tid);
void python_destroy(struct python *python);

/* As in "CPython 3.12.1". The text lasts for ever. */
const char *python_name(const struct python *python);

/* Whether a thread that sleeps on this futex is waiting for the global interpreter lock. */
bool python_owns_futex(const struct python *python, uint64_t address);

/* Is given a stack from its innermost frame outwards. Either function returns false to stop. */
struct python_visitor {
    /* The texts are borrowed, and `module` is NULL. */
    bool (*frame)(void *user, const ember_frame_info *frame);
    /* The frames since the last such call are run by the native call that has a local variable at
     * `address`. */
    bool (*native_call)(void *user, uint64_t address);
    void *user;
};

enum python_walk {
    PYTHON_WALK_WHOLE, /* also for a thread that runs no Python, and if the visitor stopped */
    PYTHON_WALK_BROKEN,
};

/* The thread's native stack lies from `stack_start` to `stack_end`, or further. */
enum python_walk python_walk(struct python *python, uint32_t tid, uint64_t stack_start,
                             uint64_t stack_end, const struct python_visitor *visitor);

#endif
