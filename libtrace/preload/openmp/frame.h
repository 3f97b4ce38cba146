/* What OpenMP has open on a thread: regions that it forked, its shares of them, and tasks.
 *
 * All of it is the thread's own. It is kept whichever classes of event are recorded, so that it is
 * right whenever recording starts. */
#ifndef EMBER_PRELOAD_OPENMP_FRAME_H
#define EMBER_PRELOAD_OPENMP_FRAME_H

#include <stddef.h>
#include <string.h>

#include "record/emit.h"

/* The default model would cost a call at each use. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LIKELY(condition) __builtin_expect(!!(condition), 1)

enum frame_kind { FRAME_THREAD, FRAME_FORK, FRAME_SHARE, FRAME_TASK };

/* These travel with an explicit task, in the bits that its id leaves free. */
#define TASK_FINAL (UINT64_C(1) << 60)
#define TASK_UNDEFERRED (UINT64_C(1) << 61) /* by the program's word, so its parent joins it */
#define TASK_UNTIED (UINT64_C(1) << 62)
#define TASK_ID_MASK (TASK_FINAL - 1)

/* The thread that opens a parallel region, while that lasts. */
struct fork {
    uint64_t ticks, region;
    const void *code; /* as the runtime named it */
    bool begun, made_worker;
};

/* One thread's implicit task in a parallel region. */
struct share {
    uint64_t singles;     /* a bit for each open region, innermost lowest: whether it is `single` */
    uint32_t regions;     /* how many are open */
    uint32_t threads;     /* in the team */
    uint64_t start, step; /* of the open loop */
    bool in_loop, shows_chunks, downward, pooled;
};

/* What a frame has spawned since it last waited for it all. */
struct brood {
    ember_task first, last; /* 0 if tasks are not recorded */
    uint64_t away;          /* how many have not been seen to end on top of the frame */
    bool exists;

    /* Some task with an id between those may not be a child that is ready to run and to end. */
    bool irregular;
};

struct frame {
    uint64_t task; /* its id, with the TASK_ bits */
    ember_site site;
    uint8_t kind;
    bool is_child; /* a task: of the frame below, for certain */
    bool metered;  /* a task: it runs inside its own spawn, which is being timed */

    /* A push clears these, up to `awaited`. */
    struct brood brood;
    const void *next_body; /* the function of the construct that it is about to start, or NULL */
    uint64_t lull_ticks;   /* in a taskwait: when that began, or a task in it ended; else 0 */
    ember_site loop_site;  /* of the task loop that it is spawning, or 0 */
    uint8_t nest;          /* the depth of its doacross loop, or 0 if not known */
    bool waiting;

    ember_task awaited; /* while it waits for dependences: the task that stands for that */
    struct frame *below, *above;
    union {
        struct fork fork;
        struct share share;
    };
};

struct frames {
    struct frame *top; /* NULL until first used */
    uint32_t unpushed; /* for want of memory; they share the top frame */
    struct frame base;
};

extern THREAD_LOCAL struct frames frames;

static inline struct frame *frame_top(void)
{
    if (UNLIKELY(frames.top == NULL))
        frames.top = &frames.base;
    return frames.top;
}

/* Adds a spare frame above the top one. Without memory, the top one has to serve again. */
__attribute__((cold)) struct frame *frame_grow(void);

/* `top` is frame_top(). The new frame's union is not cleared. */
static inline struct frame *frame_push(const struct frame *top, enum frame_kind kind, uint64_t task,
                                       ember_site site)
{
    struct frame *frame = LIKELY(top->above != NULL) ? top->above : frame_grow();
    frame->task = task;
    frame->site = site;
    frame->kind = (uint8_t)kind;
    memset((char *)frame + offsetof(struct frame, brood), 0,
           offsetof(struct frame, awaited) - offsetof(struct frame, brood));
    return frames.top = frame;
}

/* Returns the new top. */
static inline struct frame *frame_pop(struct frame *top)
{
    if (LIKELY(frames.unpushed == 0))
        return frames.top = top->below;
    frames.unpushed--;
    return top;
}

/* A frame has one wait at most. `ticks` is from ember_now(). */
static inline void frame_wait(struct frame *frame, uint64_t ticks, uint32_t reason, ember_site site)
{
    frame->waiting = true;
    EMBER_EMIT_AT(ticks, WAIT_BEGIN, reason, 0, site);
}

/* Does nothing unless the frame waits. */
static inline void frame_resume(struct frame *frame, uint64_t ticks)
{
    if (frame->waiting)
        EMBER_EMIT_AT(ticks, WAIT_END);
    frame->waiting = false;
}

#endif
