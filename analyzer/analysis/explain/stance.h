/* What a thread's present state means for the cores: what it claims, and on whose account. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_STANCE_H
#define ANALYZER_ANALYSIS_EXPLAIN_STANCE_H

#include "analysis/explain/pieces.h"

/* What a thread that claims nothing of its own is waiting for. */
enum expecting {
    EXPECTING_NOTHING,
    EXPECTING_COMPANY,     /* at a join or a barrier */
    EXPECTING_PREDECESSOR, /* at a join, in a task that has spawned nothing */
    EXPECTING_MESSAGE,
};

struct stance {
    enum claim_kind claim;
    enum loss_kind loss;
    uint32_t site;
    enum effort activity;
    enum expecting expecting;
    uint32_t preempted_ppm, asleep_ppm;
};

/* What the thread does not show. */
struct stance_facts {
    const struct trace_metadata *metadata;
    const struct model_thread *thread;
    bool helper;      /* it hardly works, so the end of its waits would fill no core */
    int64_t spawn_ns; /* its latest spawn, or -1 */
    bool in_piece;
};

/* Sets `helper`, for which it reads as much of the thread as it takes to be sure. */
bool stance_find_helper(struct stance_facts *facts, ember_batch *batch, GError **error);

/* In place: to copy a stance that was just written field by field stalls the processor. */
void stance_find(struct stance *stance, const struct thread_state *thread,
                 const struct stance_facts *facts);

static inline bool stance_equals(const struct stance *a, const struct stance *b)
{
    return a->claim == b->claim && a->loss == b->loss && a->site == b->site &&
           a->activity == b->activity && a->expecting == b->expecting &&
           a->preempted_ppm == b->preempted_ppm && a->asleep_ppm == b->asleep_ppm;
}

/* The claim and the loss of a wait, or of a task's suspension, for that reason. */
struct stance stance_of_reason(uint64_t reason);

/* As thread_task(), without a call when the task is on top. */
static inline const struct activity *thread_open_task(const struct thread_state *thread)
{
    const struct activity *top = thread_top(thread);
    return top == NULL || top->kind == ACTIVITY_TASK ? top : thread_task(thread);
}

/* The model's record of the innermost open task, or NULL. */
static inline const struct task *thread_task_record(const struct thread_state *thread)
{
    const struct activity *frame = thread_open_task(thread);
    return frame != NULL ? frame->task : NULL;
}

/* The innermost open region, if it is the running task's own; else NULL. */
const struct activity *thread_own_region(const struct thread_state *thread);

#endif
