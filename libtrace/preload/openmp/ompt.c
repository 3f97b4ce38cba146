/* OMPT's callbacks for regions, waits and locks. */
#include "preload/openmp/ompt.h"

#include "preload/openmp/lock.h"
#include "preload/openmp/task.h"

/* A region's word has its id in the low bits, its site above, and the top bit set. */
enum { REGION_BITS = 39 };
#define REGION_KNOWN (UINT64_C(1) << 63)

THREAD_LOCAL struct ompt_hints ompt_hints;

uint64_t ompt_region_word(const struct construct *fork)
{
    return REGION_KNOWN | (uint64_t)fork->site << REGION_BITS | fork->fork.region;
}

static void on_parallel_begin(ompt_data *task, const void *task_frame, ompt_data *region,
                              unsigned requested, int flags, const void *code)
{
    (void)task, (void)task_frame, (void)requested, (void)flags;
    fork_begin(site_of_next(construct_top(), code), code);
    region->value = ompt_region_word(construct_top());
}

static void on_parallel_end(ompt_data *region, ompt_data *task, int flags, const void *code)
{
    (void)region, (void)task, (void)flags, (void)code;
    ompt_suspend_departed(NULL);
    fork_end();
}

static void on_implicit_task(int endpoint, ompt_data *region, ompt_data *task, unsigned threads,
                             unsigned index, int flags)
{
    (void)task, (void)flags;
    if (endpoint == OMPT_SCOPE_BEGIN && region != NULL && region->value != 0) {
        const uint64_t word = region->value & ~REGION_KNOWN;
        implicit_task_begin(word & ((UINT64_C(1) << REGION_BITS) - 1),
                            (ember_site)(word >> REGION_BITS), threads, index == 0);
    } else if (endpoint == OMPT_SCOPE_END && index != 0) {
        ompt_suspend_departed(NULL);
        if (construct_top()->kind == CONSTRUCT_IMPLICIT_TASK && construct_top()->implicit.pooled)
            implicit_task_end();
    }
}

/* Older versions have one kind for all implicit barriers. A region's last has the region's own
 * address on the thread that opened it, and none on the others. */
static bool is_last_barrier(int kind, const void *code)
{
    const struct construct *below = construct_top()->below;
    if (kind != OMPT_SYNC_BARRIER_IMPLICIT)
        return kind == OMPT_SYNC_BARRIER_PARALLEL || kind == OMPT_SYNC_BARRIER_TEAMS;
    return code == NULL ||
           (below != NULL && below->kind == CONSTRUCT_FORK && below->fork.code == code);
}

static void on_sync_wait(int kind, int endpoint, ompt_data *region, ompt_data *task,
                         const void *code)
{
    (void)region;
    if (endpoint == OMPT_SCOPE_END) {
        ompt_suspend_departed(task);
        if (kind == OMPT_SYNC_TASKWAIT)
            taskwait_end(construct_top());
        else if (kind != OMPT_SYNC_TASKGROUP)
            barrier_end(true);
    } else if (kind == OMPT_SYNC_TASKWAIT) {
        taskwait_begin(construct_top(), code);
    } else if (kind == OMPT_SYNC_TASKGROUP) {
        taskgroup_wait(site_of_call(code));
    } else if (is_last_barrier(kind, code)) {
        implicit_task_end();
    } else {
        barrier_begin(code);
    }
}

static void on_sync(int kind, int endpoint, ompt_data *region, ompt_data *task, const void *code)
{
    (void)region, (void)task;
    if (kind != OMPT_SYNC_TASKGROUP)
        return;
    if (endpoint == OMPT_SCOPE_BEGIN)
        taskgroup_begin(site_of_call(code));
    else
        taskgroup_end();
}

static void on_masked(int endpoint, ompt_data *region, ompt_data *task, const void *code)
{
    (void)region, (void)task;
    if (endpoint == OMPT_SCOPE_BEGIN)
        single_begin(site_of_call(code));
    else
        single_end(ember_now());
}

static void on_work(int kind, int endpoint, ompt_data *region, ompt_data *task, uint64_t count,
                    const void *code)
{
    (void)count;
    const struct loop loop = {
        .kind = kind == OMPT_WORK_SECTIONS ? EMBER_REGION_SECTIONS : EMBER_REGION_LOOP,
        .schedule = SCHEDULE_STATIC,
    };
    switch (kind) {
    case OMPT_WORK_SINGLE_EXECUTOR:
        on_masked(endpoint, region, task, code);
        break;
    case OMPT_WORK_SINGLE_OTHER:
        single_end(ember_now());
        break;
    case OMPT_WORK_TASKLOOP:
        ompt_taskloop(endpoint == OMPT_SCOPE_BEGIN, code);
        break;
    case OMPT_WORK_LOOP:
    case OMPT_WORK_SECTIONS:
    case OMPT_WORK_WORKSHARE:
    case OMPT_WORK_LOOP_STATIC:
    case OMPT_WORK_LOOP_DYNAMIC:
    case OMPT_WORK_LOOP_GUIDED:
    case OMPT_WORK_LOOP_OTHER:
        if (endpoint == OMPT_SCOPE_END)
            loop_end();
        else if (!ompt_hints.dispatching)
            loop_begin(&loop, site_of_call(code));
        break;
    default:
        break;
    }
}

static enum lock_kind lock_kind_of(int kind)
{
    if (kind == OMPT_MUTEX_NEST_LOCK || kind == OMPT_MUTEX_TEST_NEST_LOCK)
        return LOCK_NESTED;
    return kind == OMPT_MUTEX_CRITICAL ? LOCK_CRITICAL : LOCK_PLAIN;
}

static void on_mutex_acquire(int kind, unsigned hint, unsigned implementation, uint64_t lock,
                             const void *code)
{
    (void)hint, (void)implementation;
    ompt_hints.tried =
        ompt_hints.trying || kind == OMPT_MUTEX_TEST_LOCK || kind == OMPT_MUTEX_TEST_NEST_LOCK;
    if (kind == OMPT_MUTEX_ORDERED)
        ordered_wait_begin(code);
    else if (!ompt_hints.tried)
        lock_wanted(lock_kind_of(kind), (uintptr_t)lock, code);
}

static void on_mutex_acquired(int kind, uint64_t lock, const void *code)
{
    if (kind == OMPT_MUTEX_ORDERED)
        ordered_wait_end();
    else if (ompt_hints.tried)
        lock_taken_by_try(lock_kind_of(kind), (uintptr_t)lock, code);
    else
        lock_taken(lock_kind_of(kind), (uintptr_t)lock, code);
}

static void on_mutex_released(int kind, uint64_t lock, const void *code)
{
    (void)code;
    if (kind != OMPT_MUTEX_ORDERED)
        lock_released(lock_kind_of(kind), (uintptr_t)lock);
}

/* The holder takes a nestable lock again, or lets go of it and still holds it. */
static void on_nest_lock(int endpoint, uint64_t lock, const void *code)
{
    if (endpoint == OMPT_SCOPE_BEGIN)
        on_mutex_acquired(OMPT_MUTEX_NEST_LOCK, lock, code);
    else
        on_mutex_released(OMPT_MUTEX_NEST_LOCK, lock, code);
}

void ompt_watch(ompt_set_callback set)
{
    set(OMPT_ON_PARALLEL_BEGIN, (ompt_function)on_parallel_begin);
    set(OMPT_ON_PARALLEL_END, (ompt_function)on_parallel_end);
    set(OMPT_ON_IMPLICIT_TASK, (ompt_function)on_implicit_task);
    if (set(OMPT_ON_SYNC_REGION_WAIT, (ompt_function)on_sync_wait) < OMPT_SET_SOMETIMES)
        ember_emit_unseen(
            "This OpenMP runtime does not report its waits, so they may count as work.",
            "Use a libomp that was built with LIBOMP_OMPT_OPTIONAL.");
    set(OMPT_ON_SYNC_REGION, (ompt_function)on_sync);
    set(OMPT_ON_WORK, (ompt_function)on_work);
    set(OMPT_ON_MASKED, (ompt_function)on_masked);
    set(OMPT_ON_MUTEX_ACQUIRE, (ompt_function)on_mutex_acquire);
    set(OMPT_ON_MUTEX_ACQUIRED, (ompt_function)on_mutex_acquired);
    set(OMPT_ON_MUTEX_RELEASED, (ompt_function)on_mutex_released);
    set(OMPT_ON_NEST_LOCK, (ompt_function)on_nest_lock);
    ompt_watch_tasks(set);
}
