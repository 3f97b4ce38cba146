/* The one wait that a thread can have open in a wrapper. */
#ifndef EMBER_PRELOAD_THREADS_WAIT_H
#define EMBER_PRELOAD_THREADS_WAIT_H

#include "preload/threads/self.h"

/* Whether wrappers have anything to record. Edges between threads are in the class of tasks. When
 * this is true, `self` exists. */
static inline bool wait_recording(void)
{
    return ember_wants(EMBER_CLASS_WAITS | EMBER_CLASS_TASKS) && !ember_inside && self_ensure();
}

/* Whether to record a wait that begins now. It is not recorded inside another wait, such as one
 * that the program or another preload announced. */
bool wait_is_wanted(void);

/* The same, and also false if the caller is a runtime that parks or wakes its own threads. Sleeps
 * and I/O do not use this test, since a task's tail call seems to come from the runtime too. */
bool wait_is_programs(const void *caller);

/* These two need wait_is_wanted() to have been true. */
void wait_begin(uint32_t reason, uintptr_t object, const void *caller);
void wait_begin_labelled(struct wait_label label);

/* A wait that proved to be one only when it was over. It began at `ticks`. */
void wait_since(uint64_t ticks, uint32_t reason, uintptr_t object, const void *caller);

/* Does nothing unless a wait is open, so it also serves where a thread may have left one by a jump.
 */
void wait_end(void);

/* Defines a wrapper whose call is a wait if `blocks` holds. */
#define WRAP_WAIT(type, name, parameters, arguments, blocks, reason, object)                       \
    REAL_EXPORT type name parameters                                                               \
    {                                                                                              \
        __typeof__(&(name)) const real = REAL(name);                                               \
        if (!(blocks) || !wait_is_wanted())                                                        \
            return real arguments;                                                                 \
        wait_begin(reason, object, REAL_CALLER);                                                   \
        const type result = real arguments;                                                        \
        wait_end();                                                                                \
        return result;                                                                             \
    }

#endif
