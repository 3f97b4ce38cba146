/* The events of explicit tasks and of the waits for them, whichever runtime runs them.
 * A read of the clock is most of an event's cost, so events of one instant share a read. */
#ifndef EMBER_PRELOAD_OPENMP_TASK_H
#define EMBER_PRELOAD_OPENMP_TASK_H

#include "preload/openmp/cost.h"
#include "preload/openmp/site.h"

enum { PREFETCH_BYTES = 1024 };

/* The spawn that this thread is in, while the runtime may yet choose to run that task at once. */
struct open_spawn {
    uint64_t task, ticks;
};

extern THREAD_LOCAL struct open_spawn open_spawn;

/* Notes a new child of `parent`, the top construct. Returns its id, with `bits` and those that it
 * inherits. */
static inline uint64_t task_adopt(struct construct *parent, ember_task id, uint64_t bits)
{
    if (!parent->children.any)
        parent->children.first = id;
    parent->children.last = id;
    parent->children.any = true;
    parent->children.unfinished++;
    return id | bits | (UNLIKELY(parent->task & TASK_FINAL) ? TASK_FINAL | TASK_UNDEFERRED : 0);
}

/* Returns the new task's id, with its bits. */
static inline __attribute__((always_inline)) uint64_t
task_spawn(struct construct *parent, uint64_t ticks, ember_site site, uint64_t bits)
{
    /* The runtime's next atomic operation waits for the event's stores, and the ring's lines are in
     * the drainer's cache. So the two that a later task will fill are fetched now. */
    const struct ember_writer_ *writer = __atomic_load_n(&ember_writer_v1, __ATOMIC_RELAXED);
    if (LIKELY(writer != NULL)) {
        __builtin_prefetch((const void *)((uintptr_t)writer->next + PREFETCH_BYTES), 1);
        __builtin_prefetch((const void *)((uintptr_t)writer->next + PREFETCH_BYTES + 64), 1);
    }
    return task_adopt(parent, ember_spawn_at(ticks, site), bits);
}

/* Spawns `count` tasks with consecutive ids, and returns the first with its bits. */
uint64_t task_spawn_many(uint64_t ticks, ember_site site, uint64_t bits, uint64_t count);

static inline void task_access(uint64_t ticks, uint64_t task, const void *address, uint32_t mode)
{
    if ((task & TASK_ID_MASK) != 0)
        EMBER_EMIT_AT(ticks, TASK_ACCESS, task & TASK_ID_MASK, (uintptr_t)address, mode);
}

/* Starts a task on top of `below`, and returns its construct. The runtime does not wait while it
 * has a task to run. So a task that runs inside its own spawn, or inside its parent's taskwait with
 * nothing to depend on, reuses the time of the event before. The cost timer covers the difference.
 */
static inline __attribute__((always_inline)) struct construct *
task_begin(const struct construct *below, uint64_t task, ember_site site)
{
    const ember_task id = task & TASK_ID_MASK;
    uint64_t ticks = 0;
    bool is_child = true;
    if (open_spawn.task == task)
        ticks = open_spawn.ticks;
    else if (id != 0 && id >= below->children.first && id <= below->children.last &&
             !below->children.irregular)
        ticks = below->gap_ticks;
    else
        is_child = false;
    open_spawn.task = 0;

    struct construct *construct = construct_push(below, CONSTRUCT_TASK, task, site);
    construct->is_child = is_child;
    construct->timed = false;
    if (cost_timer_runs())
        construct->timed = cost_timer_interrupt(ticks != 0);
    if (LIKELY(id != 0))
        EMBER_EMIT_AT(ticks != 0 ? ticks : ember_now(), TASK_RUN, id);
    return construct;
}

/* Ends the task on top. */
static inline __attribute__((always_inline)) void task_end(struct construct *construct)
{
    const ember_task id = construct->task & TASK_ID_MASK;
    const uint64_t ticks = ember_now();
    if (LIKELY(id != 0)) {
        EMBER_EMIT_AT(ticks, TASK_DONE, id);
        if (UNLIKELY(construct->task & TASK_UNDEFERRED))
            EMBER_EMIT_AT(ticks, TASK_JOIN, id);
    }
    struct construct *below = construct_pop(construct);
    below->children.unfinished -= construct->is_child;
    if (UNLIKELY(construct->children.irregular || construct->children.unfinished > 0))
        below->children.irregular = true;
    if (below->gap_ticks != 0) {
        below->gap_ticks = ticks;
        cost_timer_enter_gap();
    } else if (UNLIKELY(construct->timed)) {
        cost_timer_resume();
    }
}

static inline void taskwait_begin(struct construct *construct, const void *caller)
{
    if (construct->children.unfinished > 0 || construct->children.irregular) {
        const ember_site site = site_of_call(caller);
        construct->gap_ticks = ember_now();
        construct_wait(construct, construct->gap_ticks, EMBER_REASON_JOIN, site);
        cost_timer_enter_gap();
    }
}

static inline void taskwait_end(struct construct *construct)
{
    if (!construct->children.any && !construct->waiting)
        return;
    const bool ran_all = construct->gap_ticks != 0 && construct->children.unfinished == 0 &&
                         !construct->children.irregular;
    cost_timer_leave_gap(ran_all);
    const uint64_t ticks = ran_all ? construct->gap_ticks : ember_now();
    construct_resume(construct, ticks);
    EMBER_EMIT_AT(ticks, TASK_SYNC, EMBER_SYNC_CHILDREN);
    construct->gap_ticks = 0;
    construct->children = (struct children){.irregular = construct->children.irregular};
}

void taskgroup_begin(ember_site site);
void taskgroup_wait(ember_site site);
void taskgroup_end(void);

/* A wait for the tasks that `depend` clauses name is an empty task with those clauses, as OpenMP
 * defines it. Give its accesses between the two calls. */
ember_task depend_wait_begin(const void *caller);
void depend_wait_end(ember_task task);

#endif
