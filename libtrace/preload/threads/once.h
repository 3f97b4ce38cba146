/* pthread_once() and call_once(). A thread that finds another running the routine waits for that
 * thread's work, as at a join. */
#ifndef EMBER_PRELOAD_THREADS_ONCE_H
#define EMBER_PRELOAD_THREADS_ONCE_H

#include <stdbool.h>

/* A call that may be the one to run its routine. */
struct once_call {
    const void *control;
    void (*routine)(void);
    const void *caller;
    struct once_call *outer; /* one that a signal interrupted on the way to its routine */
    bool has_run;
};

/* Call from the constructor. */
void once_start(void);

#endif
