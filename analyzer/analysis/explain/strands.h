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
    /* The owner sets these at the start, and keeps up `sites` and `preempted_since`. */
    uint32_t thread;
    enum kinship kinship;
    struct moment *team_start; /* of its process's latest parallel region; time -1 before any */
    struct thread_sites sites;
    struct moment preempted_since; /* its next strand has lacked only a CPU; or all zero */
    struct moment loop_start;      /* when it came to its latest loop */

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

/* Ends and begins a thread's strands as its step says. One that begins was ready at `ready`. */
void strands_follow(struct strands *strands, struct thread_strand *own, const struct step *step,
                    struct moment ready);

/* Frees what a thread holds if its last step never came. */
void thread_strand_finish(struct thread_strand *own);

/* When the oldest strand that idle cores could be waiting for began, or INT64_MAX. */
int64_t strands_oldest_ns(const struct strands *strands);

#endif
