/* The events of explicit tasks and of the waits for them, whichever runtime runs them.
 * A read of the clock is most of an event's cost, so events of one instant share a read. */
#ifndef EMBER_PRELOAD_OPENMP_TASK_H
#define EMBER_PRELOAD_OPENMP_TASK_H

#include "preload/openmp/meter.h"
#include "preload/openmp/site.h"

enum { PREFETCH_BYTES = 1024 };

/* The spawn that this thread is in, while the runtime may yet choose to run that task at once. */
struct offer {
    uint64_t task, ticks;
};

extern THREAD_LOCAL struct offer offer;

/* Notes a new child of what runs here. Returns its id, with `bits` and those that it inherits. */
static inline uint64_t task_adopt(ember_task id, uint64_t bits)
{
    struct frame *parent = frame_top();
    if (!parent->brood.exists)
        parent->brood.first = id;
    parent->brood.last = id;
    parent->brood.exists = true;
    parent->brood.away++;
    return id | bits | (UNLIKELY(parent->task & TASK_FINAL) ? TASK_FINAL | TASK_UNDEFERRED : 0);
}

/* Returns the new task's id, with its bits. */
static inline uint64_t task_spawn(uint64_t ticks, ember_site site, uint64_t bits)
{
    const ember_task id = ember_wants(EMBER_CLASS_TASKS) ? ember_spawn_at(ticks, site) : 0;

    /* The runtime's next atomic operation waits for that store, and the ring's lines are in the
     * drainer's cache. So the two that a later task will fill are fetched now. */
    const struct ember_writer_ *writer = __atomic_load_n(&ember_writer_v1, __ATOMIC_RELAXED);
    if (writer != NULL) {
        __builtin_prefetch((const void *)((uintptr_t)writer->next + PREFETCH_BYTES), 1);
        __builtin_prefetch((const void *)((uintptr_t)writer->next + PREFETCH_BYTES + 64), 1);
    }
    return task_adopt(id, bits);
}

/* The same for the first of `count` tasks, whose ids follow each other. */
uint64_t task_spawn_many(uint64_t ticks, ember_site site, uint64_t bits, uint64_t count);

static inline void task_access(uint64_t ticks, uint64_t task, const void *address, uint32_t mode)
{
    if ((task & TASK_ID_MASK) != 0)
        EMBER_EMIT_AT(ticks, TASK_ACCESS, task & TASK_ID_MASK, (uintptr_t)address, mode);
}

/* The runtime does not wait while it has a task to run. So one that runs inside its own spawn, or
 * inside its parent's taskwait with nothing to depend on, starts at the time of the event before.
 * The meter accounts for what lies between. */
static inline __attribute__((always_inline)) void task_begin(uint64_t task, ember_site site)
{
    const struct frame *below = frame_top();
    const ember_task id = task & TASK_ID_MASK;
    const bool at_once = offer.task == task;
    const bool was_ready =
        id != 0 && id >= below->brood.first && id <= below->brood.last && !below->brood.irregular;
    const uint64_t ticks = at_once ? offer.ticks : was_ready ? below->lull_ticks : 0;
    offer.task = 0;

    meter_leave_lull(ticks != 0);
    const bool metered = meter_runs();
    if (metered)
        meter_pause();
    struct frame *frame = frame_push(FRAME_TASK, task, site);
    frame->metered = metered;
    frame->is_child = at_once || was_ready;
    if (LIKELY(id != 0))
        EMBER_EMIT_AT(ticks != 0 ? ticks : ember_now(), TASK_RUN, id);
}

/* Ends the task on top. */
static inline __attribute__((always_inline)) void task_end(void)
{
    const struct frame *frame = frame_top();
    const ember_task id = frame->task & TASK_ID_MASK;
    const uint64_t ticks = ember_now();
    if (LIKELY(id != 0)) {
        EMBER_EMIT_AT(ticks, TASK_DONE, id);
        if (UNLIKELY(frame->task & TASK_UNDEFERRED))
            EMBER_EMIT_AT(ticks, TASK_JOIN, id);
    }
    frame_pop();
    struct frame *below = frame_top();
    below->brood.away -= frame->is_child;
    below->brood.irregular |= frame->brood.irregular || frame->brood.away > 0;
    if (below->lull_ticks != 0) {
        below->lull_ticks = ticks;
        meter_enter_lull();
    } else if (UNLIKELY(frame->metered)) {
        meter_resume();
    }
}

static inline void taskwait_begin(const void *caller)
{
    struct frame *frame = frame_top();
    if (frame->brood.away > 0 || frame->brood.irregular) {
        const ember_site site = site_of_call(caller);
        frame->lull_ticks = ember_now();
        frame_wait(frame, frame->lull_ticks, EMBER_REASON_JOIN, site);
        meter_enter_lull();
    }
}

static inline void taskwait_end(void)
{
    struct frame *frame = frame_top();
    if (!frame->brood.exists && !frame->waiting)
        return;
    const bool ran_all =
        frame->lull_ticks != 0 && frame->brood.away == 0 && !frame->brood.irregular;
    meter_leave_lull(ran_all);
    const uint64_t ticks = ran_all ? frame->lull_ticks : ember_now();
    frame_resume(frame, ticks);
    EMBER_EMIT_AT(ticks, TASK_SYNC, EMBER_SYNC_CHILDREN);
    frame->lull_ticks = 0;
    frame->brood = (struct brood){.irregular = frame->brood.irregular};
}

void taskgroup_begin(ember_site site);
void taskgroup_wait(ember_site site);
void taskgroup_end(void);

/* A wait for the tasks that `depend` clauses name is an empty task with those clauses, as OpenMP
 * defines it. Give its accesses between the two calls. */
ember_task depend_wait_begin(const void *caller);
void depend_wait_end(ember_task task);

#endif
