/* Keeps the record of each live task, and retires it into the model's totals when no more can be
 * heard of it. Private to the model. What every task goes through is inline. */
#ifndef ANALYZER_MODEL_TASKS_H
#define ANALYZER_MODEL_TASKS_H

#include "base/task_map.h"
#include "model/interpreter.h"

struct task_table {
    struct task_map live; /* of struct task */
    size_t sweep_at;      /* how many live tasks call for the next sweep */
    bool eager;           /* nothing can follow a task's end, so it is retired there */
    GArray **gap_edges;   /* by process; NULL until it has one. See tasks_lose_track() */
    uint32_t process_count;
    GArray *orphans; /* of struct task: those whose spawns a range may have passed over */
};

struct task_table *tasks_create(const struct model *model);
void tasks_destroy(struct task_table *table);

/* Call this at each end of a thread's gap, in which any suspended task may have run. A suspension
 * counts up to a gap's start, and not at all if it began within the gap. So this adds to the
 * process's gap_edges the time (int64_t) up to which those that are open now will count. */
void tasks_lose_track(const struct thread_state *thread);

void tasks_retire(const struct interpreter *interpreter, struct task *task);
/* Now and then retires the ended tasks that lie well before the watermark. */
void tasks_sweep(const struct interpreter *interpreter, int64_t watermark_ns);
bool tasks_retire_all(const struct interpreter *interpreter, const struct progress *progress,
                      GError **error);

/* This is kept out of the compiler's sight, as gcc would otherwise clear a task with a string
 * instruction that is far slower than a copy. */
extern const struct task task_blank;

/* Finds a task, or starts one of which nothing is known. */
HOT_INLINE struct task *tasks_get(struct task_table *table, uint32_t process, uint64_t id)
{
    struct task *task = task_map_find(&table->live, process, id);
    if (task != NULL)
        return task;
    task = task_map_add(&table->live, process, id);
    *task = task_blank;
    task->id = id;
    task->process = process;
    return task;
}

/* Starts a suspension at the thread's time. The caller sets its reason, and when it is ready. If
 * the task is suspended already, a run is missing, so the earlier suspension counts for nothing. */
static inline struct suspension *tasks_begin_suspension(const struct thread_state *thread,
                                                        struct task *task)
{
    const GArray *edges = thread->interpreter->tasks->gap_edges[task->process];
    if (task->suspension == NULL)
        task->suspension = g_new0(struct suspension, 1);
    task->suspension->over = false;
    task->suspension->begin_ns = thread->now_ns;
    task->suspension->gap_edges = edges != NULL ? edges->len : 0;
    return task->suspension;
}

/* Adds the task's suspension to its totals, and returns it. NULL if the task is not suspended. */
static inline const struct suspension *tasks_end_suspension(const struct interpreter *interpreter,
                                                            struct task *task, int64_t time_ns)
{
    struct suspension *suspension = task->suspension;
    if (suspension == NULL || suspension->over)
        return NULL;
    const GArray *edges = interpreter->tasks->gap_edges[task->process];
    if (edges != NULL && edges->len > suspension->gap_edges)
        time_ns = MIN(time_ns, g_array_index(edges, int64_t, suspension->gap_edges));
    suspension->over = true;
    suspension->known_until_ns = time_ns;
    const int64_t ready_ns = MIN(suspension->ready_ns, time_ns);
    if (ready_ns > suspension->begin_ns)
        suspension->total_blocked_ns[suspension->reason < REASON_COUNT ? suspension->reason : 0] +=
            range_overlap_ns(&interpreter->range, suspension->begin_ns, ready_ns);
    suspension->total_ready_ns += range_overlap_ns(&interpreter->range, ready_ns, time_ns);
    return suspension;
}

static inline bool task_has_ended(const struct task *task)
{
    return task->open_runs == 0 && (task->ran ? task->done : task->fate != FATE_REMAINING);
}

/* Retires a task at once if all of it has been heard. A fizzled spark is kept a while, as the
 * thread that did its work may claim it. */
static inline void tasks_settle(const struct interpreter *interpreter, struct task *task)
{
    if (task->spawned && task_has_ended(task) && interpreter->tasks->eager &&
        (task->ran ? !task->inferred : task->fate != FATE_FIZZLED))
        tasks_retire(interpreter, task);
}

static inline void task_take_spawn(struct task *task, const struct transition *spawn,
                                   uint32_t thread, int64_t time_ns)
{
    task->spawned = true;
    task->spawn_ns = time_ns;
    task->end_ns = MAX(task->end_ns, time_ns);
    task->spawn_thread = thread;
    task->spark = spawn->spark;
    if (!task->renamed)
        task->site = spawn->site;
    if (task->role == EMBER_ROLE_TASK)
        task->role = spawn->role;
}

#endif
