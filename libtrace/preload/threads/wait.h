/* The one wait that a thread can have open in a wrapper. */
#ifndef EMBER_PRELOAD_THREADS_WAIT_H
#define EMBER_PRELOAD_THREADS_WAIT_H

#include "preload/threads/common.h"

/* Whether wrappers have anything to do. Edges between threads are in the class of tasks. */
static inline bool wait_recording(void)
{
    return ember_wants(EMBER_CLASS_WAITS | EMBER_CLASS_TASKS) && !ember_inside;
}

/* Whether a wait here would be news: not inside one that the program or another preload announced.
 */
bool wait_is_news(void);

/* The same, and not a runtime's own way to park or wake its threads. It is for what runtimes call.
 * Sleeps and I/O do without, since a task's tail call seems to come from the runtime too. */
bool wait_is_programs(const void *caller);

void wait_begin(uint32_t reason, uintptr_t object, const void *caller);

/* A wait that proved to be one only when it was over. It began at `ticks`. */
void wait_since(uint64_t ticks, uint32_t reason, uintptr_t object, const void *caller);

/* Does nothing unless a wait is open, so it also serves where a thread may have left one by a jump.
 */
void wait_end(void);

/* How many waits this thread has begun. */
extern THREAD_LOCAL uint32_t wait_count;

/* Defines a wrapper whose call is a wait if `blocks` holds. */
#define WRAP_WAIT(type, name, parameters, arguments, blocks, reason, object)                       \
    REAL_EXPORT type name parameters                                                               \
    {                                                                                              \
        __typeof__(&(name)) const real = REAL(name);                                               \
        if (!(blocks) || !wait_is_news())                                                          \
            return real arguments;                                                                 \
        wait_begin(reason, object, REAL_CALLER);                                                   \
        const type result = real arguments;                                                        \
        wait_end();                                                                                \
        return result;                                                                             \
    }

#endif
