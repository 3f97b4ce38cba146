/* The tasks that are on no thread, as they bear on the division of the cores. One that is ready
 * makes a free core a scheduling loss. One that is suspended may demand a core as a waiting thread
 * would. The model says when a task changes state; this only keeps the counts and the charges. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_BACKLOG_H
#define ANALYZER_ANALYSIS_EXPLAIN_BACKLOG_H

#include "analysis/explain/strands.h"
#include "base/task_map.h"

struct backlog {
    struct division *division;
    struct attribution *table;
    struct task_map pending;   /* tasks that wait for a thread, or for their predecessors */
    struct task_map suspended; /* tasks that have left a thread */
    struct backlog_process *processes;
};

void backlog_init(struct backlog *backlog, struct division *division, struct attribution *table,
                  uint32_t process_count);
void backlog_finish(struct backlog *backlog);

/* A task is spawned. If it is `blocked`, backlog_release() says when its predecessors are done. */
void backlog_add(struct backlog *backlog, uint32_t process, uint64_t id, bool blocked);
void backlog_release(struct backlog *backlog, uint32_t process, uint64_t id);

/* The task starts or is discarded. Returns when it became ready, or now if it was not ready. */
struct moment backlog_take(struct backlog *backlog, uint32_t process, uint64_t id);

/* For a step of CHANGE_SUSPEND, and the strand that it interrupts. */
void backlog_suspend(struct backlog *backlog, uint32_t process, const struct step *step,
                     const struct strand *strand);
void backlog_wake(struct backlog *backlog, uint32_t process, uint64_t id);

/* The task runs again. If it had only given way, `strand` becomes the one that it was in. */
void backlog_resume(struct backlog *backlog, uint32_t process, uint64_t id, struct strand *strand);

/* No longer counts a process's pending tasks: it has ended, or their fates may be missing. */
void backlog_forget(struct backlog *backlog, uint32_t process);

/* At the end, attributes the time of the tasks that are still suspended. */
void backlog_close(struct backlog *backlog);

#endif
