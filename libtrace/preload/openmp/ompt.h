/* The tool that libomp calls, through OMPT. Wrappers of a few of its entry points, in kmp.c, tell
 * the callbacks what OMPT leaves out. The callbacks do without if libomp is linked statically. */
#ifndef EMBER_PRELOAD_OPENMP_OMPT_H
#define EMBER_PRELOAD_OPENMP_OMPT_H

#include "preload/openmp/ompt_abi.h"
#include "preload/openmp/team.h"

/* The wrapped call that this thread is in. */
struct ompt_hints {
    bool offering;    /* a task that the runtime may defer; cleared once that is reported */
    bool trying;      /* a lock: before version 17, libomp reports a try as it does a wait */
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

void ompt_watch_tasks(ompt_set_callback set);
void ompt_taskloop(bool begins, const void *code);

void ompt_drop_untied(const ompt_data *current);

/* Call when a wait ends, in case a task that ran in it left without a word. */
static inline void ompt_drop_vanished(const ompt_data *current)
{
    if (UNLIKELY(frame_top()->task & TASK_UNTIED))
        ompt_drop_untied(current);
}

#endif
