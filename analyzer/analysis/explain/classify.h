/* Step 1 of explain: turns each of a thread's changes into a step, which says what the thread is
 * doing from then on, and whether one strand of its work ends there.
 *
 * A strand is work that one thread does without meeting the others: a task, a chunk of a loop, a
 * share of a parallel region, or what lies between two joins.
 *
 * A step holds no pointer, so the next two steps of explain can take it on another thread. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_CLASSIFY_H
#define ANALYZER_ANALYSIS_EXPLAIN_CLASSIFY_H

#include "analysis/explain/divide.h"
#include "analysis/explain/pools.h"
#include "base/stage.h"

/* Timed waits with less than this share of their length between them are one wait, polled. */
#define POLLING_GAP 0.05

/* A strand that is held up, by a lock or by I/O, goes on afterwards, but owes no idle time. */
enum strand_state { STRAND_NONE, STRAND_WORKING, STRAND_HELD_UP, STRAND_STATE_COUNT };

/* What a thread is doing. All zero is nothing. It has no padding, and is compared as bytes. */
struct classification {
    uint8_t demand;   /* enum demand_kind */
    uint8_t loss;     /* enum loss_kind: what a core that is charged to this demand is lost to */
    uint8_t strand;   /* enum strand_state */
    uint8_t awaiting; /* enum awaiting */
    uint32_t site;    /* of the work or of the wait, or 0 */
    uint32_t stack;   /* of the wait, or of the sample that shows a loss; or 0 */
    uint32_t asleep_is_idle; /* whether it spends asleep_ppm in waiting for the others */
    uint32_t asleep_loss; /* or else the enum loss_kind of a lock that it waits for then, or none */
    uint32_t asleep_stack;              /* of that wait */
    uint32_t preempted_ppm, asleep_ppm; /* the parts of its working time that had no CPU */
};

enum cut {
    CUT_NEVER,
    /* What makes parallel work ends a serial strand, but may also lie within a parallel one. */
    CUT_IF_ALONE,
    CUT_ALWAYS,
};

enum boundary_flag {
    BOUNDARY_SENDS = 1,        /* the site is a message's */
    BOUNDARY_MEETS = 2,        /* the site is a barrier's */
    BOUNDARY_LINE_FOLLOWS = 4, /* it has no site, but the thread's next step may give one */
    BOUNDARY_OPENS_REGION = 8, /* of any kind */
    BOUNDARY_OPENS_TEAM = 16,  /* a parallel region */
    BOUNDARY_OPENS_LOOP = 32,  /* the step's `site` is the line to show for the loop */
};

/* What a step means for the strand before it. */
struct boundary {
    uint32_t site;
    uint8_t cut;    /* enum cut */
    uint8_t serial; /* enum loss_kind: the strand's, at `site`, should it prove serial; or none */
    uint8_t flags;  /* of enum boundary_flag */
};

enum strand_kind { STRAND_OF_THREAD, STRAND_OF_TASK, STRAND_OF_TEAM, STRAND_OF_CHUNK };

/* What a strand is part of. A site is 0 if it is in no such thing. */
struct strand_origin {
    uint32_t task_site, loop_site, single_site;
    uint8_t kind;    /* enum strand_kind */
    uint8_t awaited; /* as in its samples, which all have the same */
};

/* There is a step for every event, and each goes from one core to another. So it is kept small, and
 * leaves out what is as it was at the thread's previous step. */
struct step {
    int64_t time_ns;
    uint32_t thread;   /* an index */
    uint8_t kind;      /* enum change_kind; CHANGE_OTHER for a change that has no meaning here */
    bool reclassified; /* whether `doing` is set */
    bool has_origin;   /* whether `origin` is set */
    bool from_outside; /* the thread did not write the event, which so cost it nothing */
    struct boundary boundary;

    /* A field that names kinds is set only for those. */
    union {
        uint64_t task;     /* SPAWN, RUN, DISCARD, SUSPEND, WAKE */
        uint64_t object;   /* WAIT_BEGIN: what it waits on, or 0 */
        int32_t cpu;       /* CPU: the one that it now has, or -1 */
        bool outside_main; /* PHASE: the process's runtime is starting or exiting */
    };
    uint32_t site;     /* SPAWN, RUN, SUSPEND, GC_BEGIN, LOCK_HOLDER, REGION_BEGIN */
    bool is_taken;     /* SPAWN: by a clock's skew, it has been run or discarded already */
    bool is_spark;     /* RUN: any thread could have taken the task */
    bool is_first_run; /* RUN */
    bool ends_thread;

    /* Many steps end here: see step_bytes(). */
    struct classification doing;
    struct strand_origin origin; /* of the strands that begin from here on */
    bool stays_ready;            /* SUSPEND: the task only gave way */
    bool keeps_strand;           /* SUSPEND: its strand goes on when it runs again */
    uint8_t task_demand;         /* SUSPEND: the task's own enum demand_kind, while it is blocked */
    uint8_t task_loss;           /* SUSPEND: and its enum loss_kind */
};

static inline size_t step_bytes(const struct step *step)
{
    return step->reclassified || step->has_origin ? sizeof *step : offsetof(struct step, doing);
}

struct classifier {
    /* The owner sets these, as culprits.h tells. */
    bool stands_by, only_starts;

    /* Private. */
    const struct trace_metadata *metadata;
    struct samples *all_samples;
    const struct thread_samples *samples;
    uint32_t next_running, next_asleep,
        next_yield;        /* the first of its samples that may still lie ahead */
    uint32_t capabilities; /* of its process */
    const struct thread_sample *yield_sample; /* the next that shows a spin, or else the last */
    uint32_t thread_site;
    uint8_t demand, strand; /* as in its latest classification */
    uint64_t plain_work;    /* if that was plain work, its site and preempted_ppm; else all ones */
    struct strand_origin origin; /* the latest that it gave */
    int64_t spawn_ns;            /* of its latest spawn, or -1 */
    bool is_service;             /* a runtime's own, whose waits are no reason for an empty core */
    bool is_helper;              /* it hardly works, so the end of its waits would fill no core */
    bool is_pooled;   /* it waits on a condition only for want of work, or in place of a join */
    bool has_company; /* the trace has other threads */
    uint8_t awaited;  /* of the sample that stands for its present work */
    bool has_begun, origin_is_stale;
};

/* What classifying a whole trace takes. */
struct classifiers {
    struct classifier *by_thread;
    struct stage steps; /* takes them in the order of the changes */
};

void classifier_init(struct classifier *classifier, const struct model *model,
                     struct samples *samples, uint32_t thread, enum kinship kinship);

/* An observer that makes a step of every change. */
struct observer classifiers_observer(struct classifiers *classifiers);

#endif
