/* Each thread's stack of open OpenMP constructs. One is pushed when the thread opens a parallel
 * region, starts its implicit task in one, or starts an explicit task. The lowest entry stands for
 * the thread itself.
 *
 * Only the thread itself uses its constructs. They are kept whichever classes of event are
 * recorded, so that they are right whenever recording starts. */
#ifndef EMBER_PRELOAD_OPENMP_CONSTRUCT_H
#define EMBER_PRELOAD_OPENMP_CONSTRUCT_H

#include <stddef.h>
#include <string.h>

#include "preload/common.h"

enum construct_kind { CONSTRUCT_THREAD, CONSTRUCT_FORK, CONSTRUCT_IMPLICIT_TASK, CONSTRUCT_TASK };

/* Flags of an explicit task. They are kept in the top bits of its id, which are otherwise 0. */
#define TASK_FINAL (UINT64_C(1) << 60)
#define TASK_UNDEFERRED (UINT64_C(1) << 61) /* the program asked for that; its parent joins it */
#define TASK_UNTIED (UINT64_C(1) << 62)
#define TASK_ID_MASK (TASK_FINAL - 1)

/* A parallel region, as the thread that opened it sees it. */
struct fork {
    uint64_t ticks, region;
    const void *code; /* the return address that OMPT gave for the region, or NULL */
    bool begun;       /* its region_begin has been written */
    bool made_worker; /* the thread is a worker only for the length of this region */
};

/* One thread's implicit task in a parallel region. */
struct implicit_task {
    uint64_t singles;     /* a bit for each open region, innermost lowest: whether it is `single` */
    uint32_t regions;     /* how many are open */
    uint32_t threads;     /* in the team */
    uint64_t start, step; /* of the open loop */
    bool in_loop, shows_chunks, downward;
    bool had_turn; /* it has entered an `ordered` construct since it was last due to */
    bool pooled;   /* the thread is from the runtime's pool, and did not open the region */
};

/* The tasks that a construct has spawned since its last taskwait or barrier. */
struct children {
    ember_task first, last; /* 0 if tasks are not recorded */
    uint64_t unfinished;    /* how many have not been seen to end on top of the construct */
    bool any;

    /* Normally each id from `first` to `last` is a child that can run at once and ends when its
     * body returns, which lets task_begin() save a read of the clock. Dependences, detached or
     * untied tasks, and unfinished grandchildren break that rule, and set this. */
    bool irregular;
};

struct construct {
    uint64_t task; /* its id, with the TASK_ bits */
    ember_site site;
    uint8_t kind;
    bool is_child; /* this task is known to be a child of the construct below */
    bool timed;    /* this task runs inside its own spawn, and has paused the cost timer */

    /* construct_push() clears the fields from here to just before `awaited`. */
    struct children children;
    const void *next_body; /* the function of the construct that it is about to start, or NULL */
    uint64_t gap_ticks;    /* in a taskwait: when that began, or a task in it ended; else 0 */
    ember_site loop_site;  /* of the task loop that it is spawning, or 0 */
    uint8_t nest;          /* the depth of its doacross loop, or 0 if not known */
    bool waiting;

    ember_task awaited; /* the empty task that stands for an open wait for dependences */
    struct construct *below, *above;
    union {
        struct fork fork;
        struct implicit_task implicit;
    };
};

/* What a thread keeps apart from its constructs, and does not need for each task. */
struct omp_thread {
    struct construct base; /* the lowest construct */

    /* lock.c */
    struct thread_locks {
        /* A bit for each critical section that the thread is in: whether a region was begun. */
        uint64_t shown;
        uint32_t nested; /* holds of nestable locks */
        ember_site site; /* of the open wait */
        bool waiting;
    } locks;

    /* gomp_parallel.c: the regions opened in the manner of GCC before 4.9, innermost first. */
    struct launch *started;

    /* ompt_task.c: the wait for dependences that has been reported, but not yet its addresses. */
    ember_task unlisted_wait;
};

struct constructs {
    struct construct *top;     /* NULL until first used */
    struct omp_thread *thread; /* on the heap; NULL when `top` is */
    uint32_t unpushed;         /* constructs that found no memory, and so share the top one */
};

extern THREAD_LOCAL struct constructs constructs;

/* Gives the thread its lowest construct. */
__attribute__((cold)) void constructs_create(void);

static inline struct construct *construct_top(void)
{
    if (UNLIKELY(constructs.top == NULL))
        constructs_create();
    return constructs.top;
}

static inline struct omp_thread *omp_thread(void)
{
    if (UNLIKELY(constructs.thread == NULL))
        constructs_create();
    return constructs.thread;
}

/* Adds a spare construct above the top one. Without memory, the top one has to serve again. */
__attribute__((cold)) struct construct *construct_grow(void);

/* `top` is construct_top(). The new construct's union is not cleared. */
static inline struct construct *construct_push(const struct construct *top,
                                               enum construct_kind kind, uint64_t task,
                                               ember_site site)
{
    struct construct *construct = LIKELY(top->above != NULL) ? top->above : construct_grow();
    construct->task = task;
    construct->site = site;
    construct->kind = (uint8_t)kind;
    memset((char *)construct + offsetof(struct construct, children), 0,
           offsetof(struct construct, awaited) - offsetof(struct construct, children));
    return constructs.top = construct;
}

/* Returns the new top. */
static inline struct construct *construct_pop(struct construct *top)
{
    if (LIKELY(constructs.unpushed == 0))
        return constructs.top = top->below;
    constructs.unpushed--;
    return top;
}

/* Begins a wait. A construct can have only one open. `ticks` is from ember_now(). */
static inline void construct_wait(struct construct *construct, uint64_t ticks, uint32_t reason,
                                  ember_site site)
{
    construct->waiting = true;
    EMBER_EMIT_AT(ticks, WAIT_BEGIN, reason, 0, site);
}

/* Ends the construct's wait, if it has one. */
static inline void construct_resume(struct construct *construct, uint64_t ticks)
{
    if (construct->waiting)
        EMBER_EMIT_AT(ticks, WAIT_END);
    construct->waiting = false;
}

#endif
