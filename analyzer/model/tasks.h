/* Matches what threads say of each task, in whatever order it comes, and retires the task into the
 * model's totals. Private to the model. What every task goes through is inline. */
#ifndef ANALYZER_MODEL_TASKS_H
#define ANALYZER_MODEL_TASKS_H

#include "model/interpreter.h"

struct task_table *tasks_create(const ember_trace *trace, const struct range *range);
void tasks_destroy(struct task_table *table);

void tasks_make_room(struct task_table *table);
void tasks_retire(const struct interpreter *interpreter, struct task *task);
struct task *tasks_respawn(const struct interpreter *interpreter, const struct thread_state *thread,
                           struct task *task);
void tasks_run_again(const struct interpreter *interpreter, struct task *task,
                     const struct thread_state *thread, const ember_event *event, int64_t time_ns);
void tasks_discard(const struct interpreter *interpreter, const struct thread_state *thread,
                   const ember_event *event);
void tasks_name(const struct interpreter *interpreter, const struct thread_state *thread,
                const ember_event *event);
/* A task_done for a task that is not running on the thread. */
void tasks_stray_done(const struct interpreter *interpreter, const struct thread_state *thread,
                      uint64_t id);

/* Now and then retires the ended tasks that lie well before `watermark_ns`. */
void tasks_sweep(const struct interpreter *interpreter, int64_t watermark_ns);
bool tasks_retire_all(const struct interpreter *interpreter, const struct progress *progress,
                      GError **error);

static inline struct task **tasks_bucket(const struct task_table *table, uint32_t process,
                                         uint64_t id)
{
    const uint64_t hash = (id ^ (uint64_t)process << 27) * UINT64_C(0x9e3779b97f4a7c15);
    return &table->buckets[hash >> table->shift];
}

/* Out of the compiler's sight: gcc would clear a task with a string instruction that is far slower
 * than a copy. */
extern const struct task task_blank;

/* Finds a task, or starts one of which nothing is known. */
static inline struct task *tasks_get(struct task_table *table, uint32_t process, uint64_t id)
{
    struct task **bucket = tasks_bucket(table, process, id);
    for (struct task *task = *bucket; task != NULL; task = task->next)
        if (task->id == id && task->process == process)
            return task;
    if (table->spare == NULL) {
        tasks_make_room(table);
        bucket = tasks_bucket(table, process, id);
    }
    struct task *task = table->spare;
    table->spare = task->next;
    *task = task_blank;
    task->id = id;
    task->process = process;
    task->next = *bucket;
    table->count++;
    return *bucket = task;
}

/* A fizzled spark is kept a while, as the thread that did its work may claim it. */
static inline void tasks_settle(const struct interpreter *interpreter, struct task *task)
{
    if (task->spawned && task->open_runs == 0 && interpreter->tasks->eager &&
        (task->ran ? task->done && !task->inferred
                   : task->fate != FATE_REMAINING && task->fate != FATE_FIZZLED))
        tasks_retire(interpreter, task);
}

static inline void task_take_spawn(struct task *task, uint32_t thread, const ember_value *field,
                                   int64_t time_ns)
{
    task->spawned = true;
    task->spawn_ns = time_ns;
    task->end_ns = MAX(task->end_ns, time_ns);
    task->spawn_thread = thread;
    task->spark = field[EMBER_F_TASK_SPAWN_SPARK].u == EMBER_SPARK_TRUE &&
                  field[EMBER_F_TASK_SPAWN_ROLE].u == EMBER_ROLE_TASK;
    if (!task->named)
        task->site = (uint32_t)field[EMBER_F_TASK_SPAWN_SITE].u;
    if (task->role == EMBER_ROLE_TASK)
        task->role = (uint8_t)field[EMBER_F_TASK_SPAWN_ROLE].u;
}

static inline void tasks_spawn(const struct interpreter *interpreter,
                               const struct thread_state *thread, const ember_event *event)
{
    struct task *task =
        tasks_get(interpreter->tasks, thread->process, event->field[EMBER_F_TASK_SPAWN_TASK].u);
    if (task->spawned && (task = tasks_respawn(interpreter, thread, task)) == NULL)
        return;
    task_take_spawn(task, thread->index, event->field, thread->now_ns);
    tasks_settle(interpreter, task);
}

static inline void task_take_first_run(struct task *task, uint32_t thread, uint32_t type,
                                       int64_t time_ns)
{
    task->ran = true;
    task->fate = type == EMBER_EV_TASK_CLAIM ? FATE_FIZZLED : FATE_CONVERTED;
    task->fate_ns = time_ns;
    task->fate_thread = thread;
}

static inline struct task *tasks_run(const struct interpreter *interpreter,
                                     const struct thread_state *thread, const ember_event *event,
                                     int64_t time_ns)
{
    struct task *task = tasks_get(interpreter->tasks, thread->process, event->field[0].u);
    if (task->fate == FATE_REMAINING)
        task_take_first_run(task, thread->index, event->type, time_ns);
    else
        tasks_run_again(interpreter, task, thread, event, time_ns);
    task->open_runs++;
    return task;
}

#endif
