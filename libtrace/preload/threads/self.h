/* What the threads preload keeps for each thread. It lies in a pool, behind one thread-local
 * pointer, since thread-local variables take their room from every thread's stack. Only the thread
 * itself uses it, though perhaps from a signal handler. */
#ifndef EMBER_PRELOAD_THREADS_SELF_H
#define EMBER_PRELOAD_THREADS_SELF_H

#include "preload/backtrace.h"
#include "preload/threads/common.h"

enum { RECENT_LOCK_BITS = 3 };

/* What a wait means in a language's own terms, where its runtime makes it of something else. */
struct wait_label {
    uint32_t reason; /* 0 for no label */
    ember_site site;
    uintptr_t object;
};

struct thread_data {
    /* locks.c: where the thread last asked for each of a few locks. */
    struct recent_lock {
        uint64_t lock_hash;
        const void *caller;
    } recent_locks[1 << RECENT_LOCK_BITS];

    /* semaphores.c: the hashes of those that the thread took last and has not posted. */
    uint64_t taken_semaphores[4];

    /* wait.c */
    uintptr_t open_at;   /* the stack's height when the open wait began, or 0 */
    uint32_t wait_count; /* how many waits the thread has begun */

    /* wakes.c: the bucket in which the thread is counted as a waiter, or NULL. */
    struct wake_bucket *waiter_bucket;

    /* once.c: the innermost call that has yet to reach its routine. */
    struct once_call *once_call;

    /* probe.c: the latest reading of the kernel's count of the thread's voluntary switches. */
    struct switch_reading {
        uint64_t ticks;
        int64_t ns;          /* the same time */
        uint64_t slow_ticks; /* how long a call must take to be worth a new reading */
        uint32_t wait_count;
        long switches;
    } reading;

    /* yield.c: the run of sched_yield() calls that is not yet written. */
    struct yield_run {
        uint64_t begin_ticks;
        int64_t begin_ns, latest_ns;
    } yields;

    /* boehm.c */
    enum { NO_MARKER, MARKER_RESTING, MARKER_HELPING } marker;

    /* jvm/ */
    struct wait_label label; /* for the thread's waits on a condition */
    bool is_entering_monitor;

    uint32_t destructor_calls;
    struct site_cache sites;
};

/* NULL until the thread first needs it, and negative once the thread is ending. */
extern THREAD_LOCAL struct thread_data *self;

static inline bool self_exists(void)
{
    return LIKELY((intptr_t)self > 0);
}

__attribute__((cold)) bool self_create(void);

/* Returns whether `self` can be used. If not, wrappers pass their calls on unrecorded. */
static inline bool self_ensure(void)
{
    return self_exists() || self_create();
}

#endif
