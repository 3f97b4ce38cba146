/* The state machine of a task: one handler for each event that moves it.
 *
 *       spawn         run, claim           done
 *     ---------> READY ---------> RUNNING ------> DONE
 *                | ^ ^             |   |
 *        discard | | +-------------+   | suspend, to wait for something
 *                | |  suspend, only    v
 *                | |  to give way    BLOCKED ---> RUNNING, if it runs without a recorded wake
 *                v +-------------------+
 *          DISCARDED       wake
 *
 * No order of events is refused. Chunks are read whole, so a task's run may come before its spawn,
 * and a gap may hide any event. Only interpreter.c includes this, so that its loop can inline it.
 */
#ifndef ANALYZER_MODEL_TRANSITIONS_H
#define ANALYZER_MODEL_TRANSITIONS_H

#include "model/activities.h"

/* Starts to describe a transition. Every such event has the task's id as its first field. */
HOT_INLINE struct transition *transition_of(struct change *change)
{
    change->transition.id = change->event->field[0].u;
    change->transition.task = NULL;
    change->transition.suspension = NULL;
    return &change->transition;
}

/* The same, and finds or starts the task's record. NULL if tasks are not matched. */
HOT_INLINE struct task *task_of(const struct thread_state *thread, struct change *change)
{
    struct task_table *tasks = thread->interpreter->tasks;
    struct transition *transition = transition_of(change);
    struct task *task = tasks != NULL ? tasks_get(tasks, thread->process, transition->id) : NULL;
    transition->task = task;
    return task;
}

/* An id that is spawned again names a new task, unless the old one is still running. */
HOT_INLINE void on_task_spawn(struct thread_state *thread, struct change *change)
{
    struct task *task = task_of(thread, change);
    struct transition *spawn = &change->transition;
    spawn->site = (uint32_t)FIELD(TASK_SPAWN_SITE).u;
    spawn->role = (uint8_t)FIELD(TASK_SPAWN_ROLE).u;
    spawn->region = FIELD(TASK_SPAWN_REGION).u;
    spawn->spark = FIELD(TASK_SPAWN_SPARK).u == EMBER_SPARK_TRUE && spawn->role == EMBER_ROLE_TASK;
    if (task == NULL)
        return;
    if (G_UNLIKELY(task->spawned)) {
        if (!task_has_ended(task))
            thread_oddity(thread, ODDITY_RESPAWNED_TASK);
        if (task->open_runs > 0)
            return;
        thread->interpreter->model->ids_recur = true;
        tasks_retire(thread->interpreter, task);
        task = task_of(thread, change);
    }
    task_take_spawn(task, spawn, thread->index, thread->now_ns);
}

static inline void take_first_run(struct task *task, const struct thread_state *thread,
                                  enum fate fate)
{
    task->ran = true;
    task->fate = (uint8_t)fate;
    task->fate_ns = thread->now_ns;
    task->fate_thread = thread->index;
}

/* A run of a task that has already run or been discarded. It may be the earlier one all the same.
 * Returns the suspension that it ends, if any. */
G_GNUC_NO_INLINE static const struct suspension *run_again(const struct thread_state *thread,
                                                           struct task *task, enum fate fate)
{
    /* A thread may claim a spark that was discarded as fizzled, since it does the spark's work. */
    if (!task->ran && task->fate != FATE_REMAINING &&
        !(task->fate == FATE_FIZZLED && fate == FATE_FIZZLED))
        thread_oddity(thread, ODDITY_SECOND_FATE);
    const bool is_earlier =
        thread->now_ns < task->fate_ns ||
        (thread->now_ns == task->fate_ns && task->spawned && task->spawn_thread == thread->index);
    if (!task->ran || task->inferred || is_earlier)
        take_first_run(task, thread, fate);
    thread->interpreter->model->ids_recur |= task->done && !task->inferred;
    task->inferred = false;
    return tasks_end_suspension(thread->interpreter, task, thread->now_ns);
}

/* A task starts or resumes. A claim is a run by a thread that needed the result before any other
 * took the spark, which then counts as fizzled. */
HOT_INLINE void on_task_run_or_claim(struct thread_state *thread, struct change *change)
{
    struct task *task = task_of(thread, change);
    push(thread, change, ACTIVITY_TASK, change->transition.id, 0, 0)->task = thread->task = task;
    thread->state = thread->shown[STATE_RUNNING];
    if (task == NULL)
        return;
    const enum fate fate =
        change->event->type == EMBER_EV_TASK_CLAIM ? FATE_FIZZLED : FATE_CONVERTED;
    if (task->fate == FATE_REMAINING && task->suspension == NULL)
        take_first_run(task, thread, fate);
    else
        change->transition.suspension = run_again(thread, task, fate);
    task->open_runs++;
}

/* Ends the task's run on this thread. Returns its record, or NULL if tasks are not matched. */
HOT_INLINE struct task *stop_run(struct thread_state *thread, struct change *change)
{
    const uint64_t id = transition_of(change)->id;
    close_state(thread, change, top_is(thread, ACTIVITY_TASK) && thread_top(thread)->id == id);
    if (G_UNLIKELY(change->activity == NULL))
        return task_of(thread, change);
    change->transition.task = change->activity->task;
    return change->activity->task;
}

HOT_INLINE void on_task_done(struct thread_state *thread, struct change *change)
{
    struct task *task = stop_run(thread, change);
    if (task == NULL)
        return;
    task->done = true;
    if (G_LIKELY(change->activity != NULL))
        return;
    /* Its run is missing, so only this says that it ran. */
    task->end_ns = MAX(task->end_ns, thread->now_ns);
    if (task->fate == FATE_REMAINING) {
        take_first_run(task, thread, FATE_CONVERTED);
        task->inferred = true;
    }
}

/* An edge, which moves no task. It is here as it is as frequent as the transitions. */
HOT_INLINE void on_task_join(struct thread_state *thread, struct change *change)
{
    change->join.task = FIELD(TASK_JOIN_TASK).u;
    change->join.bytes = FIELD(TASK_JOIN_BYTES).u;
    change->activity = wait_ended_by(thread, change);
}

/* A task leaves its thread, and may resume on any. If it only gave way it is ready at once, and
 * otherwise it is blocked. Where two threads' clocks tie, it may be running elsewhere already, and
 * then the suspension is over as it begins. */
HOT_INLINE void on_task_suspend(struct thread_state *thread, struct change *change)
{
    struct task *task = stop_run(thread, change);
    const uint64_t reason = change->transition.reason = FIELD(TASK_SUSPEND_REASON).u;
    if (task == NULL)
        return;
    struct suspension *suspension = tasks_begin_suspension(thread, task);
    suspension->reason = reason;
    suspension->code = FIELD(TASK_SUSPEND_CODE).u;
    suspension->on = FIELD(TASK_SUSPEND_ON).u;
    suspension->ready_ns = reason_gives_way(reason) ? thread->now_ns : INT64_MAX;
    if (task->open_runs > 0 || task->done)
        tasks_end_suspension(thread->interpreter, task, thread->now_ns);
    else
        change->transition.suspension = suspension;
}

/* What a blocked task waited for has happened, so it is ready: from here until it runs, it lacks
 * only a thread. The event is on the thread that woke it. It does nothing to a task in any other
 * state, and it is no edge of the task graph. With `moved`, a task is only sent to another thread's
 * queue, and stays as it was. */
static void on_task_wake(struct thread_state *thread, struct change *change)
{
    const struct task_table *tasks = thread->interpreter->tasks;
    struct transition *wake = transition_of(change);
    wake->task = tasks != NULL ? task_map_find(&tasks->live, thread->process, wake->id) : NULL;
    if (FIELD(TASK_WAKE_MOVED).u != 0) {
        change->kind = CHANGE_MOVE;
    } else if (wake->task != NULL && task_state(wake->task) == TASK_BLOCKED) {
        wake->task->suspension->ready_ns = thread->now_ns;
        wake->suspension = wake->task->suspension;
    }
}

/* A spark will never run. Of two fates the earlier counts, and a run counts over any discard. */
static void on_task_discard(struct thread_state *thread, struct change *change)
{
    struct task *task = task_of(thread, change);
    const uint64_t code = FIELD(TASK_DISCARD_FATE).u;
    const uint8_t fate = code == EMBER_FATE_FIZZLED      ? FATE_FIZZLED
                         : code == EMBER_FATE_DUD        ? FATE_DUD
                         : code == EMBER_FATE_OVERFLOWED ? FATE_OVERFLOWED
                                                         : FATE_GCD;
    change->transition.fate = fate;
    if (task == NULL)
        return;
    task->end_ns = MAX(task->end_ns, thread->now_ns);
    if (task->fate != FATE_REMAINING && !(task->ran && task->fate == fate))
        thread_oddity(thread, ODDITY_SECOND_FATE);
    if (task->fate == FATE_REMAINING || (!task->ran && thread->now_ns < task->fate_ns)) {
        task->fate = fate;
        task->fate_ns = thread->now_ns;
        task->fate_thread = thread->index;
    }
}

/* A task takes another site, and perhaps another role. Its state stays, and the latest name wins.
 */
static void on_task_name(struct thread_state *thread, struct change *change)
{
    struct task *task = task_of(thread, change);
    change->transition.site = (uint32_t)FIELD(TASK_NAME_SITE).u;
    if (task == NULL)
        return;
    task->end_ns = MAX(task->end_ns, thread->now_ns);
    if (FIELD(TASK_NAME_ROLE).u != EMBER_ROLE_TASK)
        task->role = (uint8_t)FIELD(TASK_NAME_ROLE).u;
    if (task->renamed && thread->now_ns < task->renamed_ns)
        return;
    task->renamed = true;
    task->renamed_ns = thread->now_ns;
    task->site = change->transition.site;
}

#endif
