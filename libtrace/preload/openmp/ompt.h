/* The tool that libomp calls, through OMPT. Wrappers of a few of its entry points, in kmp.c, tell
 * the callbacks what OMPT leaves out. The callbacks do without if libomp is linked statically. */
#ifndef EMBER_PRELOAD_OPENMP_OMPT_H
#define EMBER_PRELOAD_OPENMP_OMPT_H

#include "preload/openmp/ompt_abi.h"
#include "preload/openmp/team.h"

/* What the wrappers in kmp.c tell the callbacks about the call that this thread is in. */
struct ompt_hints {
    bool spawning;    /* a task that the runtime may defer; cleared once that is reported */
    bool trying;      /* a lock: before version 17, libomp reports a try as it does a wait */
    bool tried;       /* the lock that the thread asked for last was only tried */
    bool dispatching; /* a loop that the wrapper reports */
};

extern THREAD_LOCAL struct ompt_hints ompt_hints;

static inline int ompt_try_lock(int (*try_lock)(void *), void *lock)
{
    ompt_hints.trying = true;
    const int taken = try_lock(lock);
    ompt_hints.trying = false;
    return taken;
}

/* Registers the callbacks: all of them, or those for explicit tasks. */
void ompt_watch(ompt_set_callback set);
void ompt_watch_tasks(ompt_set_callback set);

/* What the callbacks keep in the word of the region that a CONSTRUCT_FORK opened. */
uint64_t ompt_region_word(const struct construct *fork);

void ompt_taskloop(bool begins, const void *code);

void ompt_suspend_untied(const ompt_data *current);

/* Call when a wait ends. An untied task that ran in it may have moved to another thread without a
 * callback, and this suspends it here. `current` is the task that goes on, or NULL. */
static inline void ompt_suspend_departed(const ompt_data *current)
{
    if (UNLIKELY(construct_top()->task & TASK_UNTIED))
        ompt_suspend_untied(current);
}

#endif
