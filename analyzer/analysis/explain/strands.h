/* Attributes idle time: finds the strand that the idle cores were waiting for, and why.
 *
 * Idle time is owed by the strand, of those under way, that ends last. The strands are listed from
 * the oldest, and idle time goes to the newest. When a strand ends, it hands its idle time to the
 * next older one, which has outlasted it. The oldest has nobody to hand it to, and is blamed. What
 * went on beside that strand then tells the cause: serial, imbalance, dependency or braking. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_STRANDS_H
#define ANALYZER_ANALYSIS_EXPLAIN_STRANDS_H

#include "analysis/explain/attribution.h"
#include "analysis/explain/classify.h"

/* Threads that only pass from one barrier to the next do some work too, but far less than this. */
#define ALONE_SHARE 0.05

struct strand {
    struct moment ready; /* from when it could have started */
    int64_t begin_ns;
    struct moment end;
    double own_ns;                  /* its running time */
    double spawning_ns, tracing_ns; /* the calibrated costs within own_ns */
    double locked_ns;               /* its waits for locks */
    struct classification lock;     /* the latest of those */
    struct idle_time owed;
    bool resumed; /* after its task gave way */
};

/* Field by field, as gcc clears the whole with a string instruction that is far slower. What it
 * owes must be 0 already. */
static inline void strand_start(struct strand *strand, struct moment ready, int64_t now_ns)
{
    strand->ready = ready;
    strand->begin_ns = now_ns;
    strand->own_ns = strand->locked_ns = strand->spawning_ns = strand->tracing_ns = 0;
    strand->resumed = false;
}

static inline double strand_work_beside_ns(const struct strand *strand, struct moment until)
{
    return MAX(until.worked_ns - strand->ready.worked_ns - strand->own_ns, 0);
}

/* Whether the work beside the strand, since it was ready, is too little to call it parallel. */
static inline bool strand_is_alone(const struct strand *strand, struct moment until)
{
    return strand_work_beside_ns(strand, until) <= ALONE_SHARE * strand->own_ns;
}

static inline void strand_add_lock_wait(struct strand *strand, const struct classification *wait,
                                        double length_ns)
{
    strand->locked_ns += length_ns;
    strand->lock = *wait;
}

/* Lines to blame when a loss has none of its own. Each is 0 until there is one. */
struct thread_sites {
    uint32_t creation; /* of the thread */
    uint32_t recent;   /* the latest parallel work that it made or took */
    uint32_t team;     /* the latest parallel region that it had a share of */
    uint32_t spawn;    /* its latest spawn */
    uint32_t current;  /* of what it was doing up to now */
};

/* One thread's strand, and its place among those under way. */
struct thread_strand {
    /* The owner sets these at the start, and keeps up `sites`, `preempted_since` and `next_origin`.
     */
    uint32_t thread;
    enum kinship kinship;
    struct moment *team_start; /* of its process's latest parallel region; time -1 before any */
    struct thread_sites sites;
    struct moment preempted_since;    /* its next strand has lacked only a CPU; or all zero */
    struct moment loop_start;         /* when it came to its latest loop */
    struct strand_origin next_origin; /* the latest that a step has given */

    struct strand current; /* the owner adds to its times */
    enum strand_state state;

    /* Private. */
    struct strand_origin origin;
    uint8_t awaited; /* of its latest sample that was taken while cores stood empty for it */
    bool began_with_task;
    struct idle_time idle; /* from its entering the list until the next one's */
    struct thread_strand *older, *newer;
    bool has_unplaced;
    struct strand unplaced; /* it has ended, and the thread's next step may give it a line */
};

enum { STRANDS_REMEMBERED = 4096 };

struct strands {
    struct division *division;
    struct attribution *table;
    bool has_one_thread; /* the run has no other for work */
    int64_t least_ns;    /* a shorter strand is too fine to be worth handing to another thread */

    /* Private. */
    struct thread_strand *oldest[STRAND_STATE_COUNT], *newest[STRAND_STATE_COUNT];
    struct ended_strand {
        int64_t begin_ns;
        double own_ns;
        int64_t end_ns;          /* apart from begin_ns, or gcc loads the two as one and stalls */
    } ended[STRANDS_REMEMBERED]; /* a ring of the latest */
    uint64_t ended_count;
};

static inline void strands_remember(struct strands *strands, const struct strand *strand)
{
    if (strand->own_ns > 0)
        strands->ended[strands->ended_count++ % STRANDS_REMEMBERED] =
            (struct ended_strand){strand->begin_ns, strand->own_ns, strands->division->now.time_ns};
}

/* For strands_follow(): does its job for any step. */
void strands_follow_any(struct strands *strands, struct thread_strand *own, const struct step *step,
                        enum strand_state state, struct moment ready);

/* Ends and begins a thread's strands as its step says, and leaves it in `state`. A strand that
 * begins was ready at `ready`.
 *
 * Most steps are of a thread that goes on from one task to the next, with no core idle. Nothing is
 * to blame then, and such a step is done here. */
G_ALWAYS_INLINE static inline void strands_follow(struct strands *strands,
                                                  struct thread_strand *own,
                                                  const struct step *step, enum strand_state state,
                                                  struct moment ready)
{
    const struct moment now = strands->division->now;
    const bool cuts = step->boundary.cut == CUT_ALWAYS ||
                      (step->boundary.cut == CUT_IF_ALONE && strand_is_alone(&own->current, now));
    if (state != STRAND_WORKING || own->state != STRAND_WORKING || own->has_unplaced ||
        step->boundary.flags != 0 ||
        (cuts && (own->newer != NULL || own->next_origin.kind == STRAND_OF_TEAM ||
                  step->kind == CHANGE_LOOP_CHUNK || own->preempted_since.time_ns != 0 ||
                  idle_total_ns(&own->idle) + idle_total_ns(&own->current.owed) > 0))) {
        strands_follow_any(strands, own, step, state, ready);
        return;
    }
    if (step->boundary.serial == LOSS_SERIAL_BEFORE && step->boundary.site != 0)
        own->sites.recent = step->boundary.site;
    if (cuts) {
        strands_remember(strands, &own->current);
        own->origin = own->next_origin;
        own->began_with_task = step->kind == CHANGE_RUN;
        strand_start(&own->current, ready, now.time_ns);
    }
}

/* Frees what a thread holds if its last step never came. */
void thread_strand_finish(struct thread_strand *own);

/* When the oldest strand that idle cores could be waiting for began, or INT64_MAX. */
int64_t strands_oldest_ns(const struct strands *strands);

#endif
