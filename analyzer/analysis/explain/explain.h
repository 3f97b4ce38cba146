/* Divides cores x elapsed among useful work and the causes of lost time, and picks the findings.
 * The result is numbers only: report/explain.h puts it into words.
 *
 * It takes one pass over the trace in order of time, in three steps.
 *
 *   classify.h   says what each thread is doing, from that thread's own events.
 *   divide.h     shares each instant's cores among the threads, by what they are doing.
 *   attribute.h  gives each lost share a cause and a line.
 *
 * Step 1 runs with the model, on the caller's thread. Steps 2 and 3 follow it on a worker, so they
 * must not touch what step 1 changes: samples_user_stack() and its kin fill caches.
 *
 * Stack samples are read first. samples.h lets them correct step 1, and code.h joins them with the
 * losses of step 3. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_EXPLAIN_H
#define ANALYZER_ANALYSIS_EXPLAIN_EXPLAIN_H

#include "analysis/explain/culprits.h"
#include "analysis/explain/hidden.h"
#include "analysis/summary/summary.h"

enum { MOST_CODE_LINES = 5 };

/* One cause at one place. Times are summed over cores, unless they are said to be elapsed. */
struct finding {
    enum cause cause;
    enum loss_kind kind; /* the costliest of the cause's kinds at this place */
    uint32_t entry;      /* the number of its costliest entry: see struct loss_group */
    uint32_t site;       /* the line that the events give, or 0 */
    uint32_t process;    /* the index of the process to look at */
    int64_t rank;        /* that process's, if it held the other processes up; else -1 */

    /* The line to look at: the site's, or else one that samples give. It is empty if there is none.
     * The stacks are as in struct hot_line, or 0. */
    ember_site_info place;
    uint32_t stack, user_stack;
    bool is_at_hot_line; /* the place is code[0], or the call under which most of it ran */

    /* The user's code that ran while the time was lost, the hottest first. */
    struct hot_line code[MOST_CODE_LINES];
    uint32_t code_count;

    double lost_ns;
    double share;         /* of cores x elapsed */
    int64_t predicted_ns; /* the elapsed time if this alone is fixed; -1 if the trace cannot say */
    uint64_t count;       /* of waits, steps or collections */

    /* The costliest unbroken interval, which is empty if the loss has no place in time. */
    struct interval worst;
    uint32_t worst_thread; /* the index of the thread to look at then */

    /* The evidence that only some kinds have. */
    uint32_t places; /* how many like losses it stands for; `place` is the costliest's */
    struct command_evidence command;
    uint32_t holder_site;   /* contention: where the lock's holder took it */
    double own_ns;          /* the work that the others waited for; inflation: the work now */
    double beside_ns;       /* the work done beside that; inflation: the work in the baseline */
    double delayed_ns;      /* imbalance: the part due to a share being held up, not being long */
    uint64_t task_count;    /* tasks and loop chunks made at the site; or the tiny things */
    double task_mean_ns;    /* their mean work */
    uint32_t confined_cpus; /* preempted: the threads were kept to so few CPUs; or 0 */
    double runnable;        /* oversubscribed: how many threads wanted a CPU, on average */
    bool too_fine;          /* overhead: the pieces are too small for what they cost */
    bool delayed;           /* imbalance: most of the loss is delayed_ns */
    struct hidden_evidence hidden; /* if loss_is_hidden() */
    struct busy_waiting
        busy_waiting; /* oversubscribed: the spinning that took the CPUs, if any did */
};

struct explanation {
    const struct trace_metadata *metadata; /* not owned */
    struct summary *summary;               /* of the same range */
    struct samples *samples;               /* of the whole trace */
    struct culprits *culprits;             /* the same */
    uint32_t cores;
    int64_t elapsed_ns;
    double useful, losses[CAUSE_COUNT]; /* shares that add up to 1; all 0 if no time elapsed */
    GArray *findings;  /* of struct finding, largest first; empty if nothing is worth fixing */
    GArray *site_work; /* of double, by site: nanoseconds of useful work */

    bool never_parallel; /* it had two cores or more, and next to never used two at once */
    bool partial;        /* something that ran is missing, so the shares are lower bounds */
    bool has_baseline;   /* without one, inflation cannot be told from work */
    bool fine_chunks;    /* much of the work is in loop chunks whose overhead cannot be seen */

    double inflated_ns;        /* how much longer all the work took than in the baseline, if any */
    double recorder_ns;        /* lost to `record` itself, and to its start in each process */
    double estimated_spawn_ns; /* the cost of a spawn, if it had to be estimated; else 0 */

    /* From the task graph. All 0 unless tasks depend on each other. */
    int64_t graph_work_ns, graph_span_ns;
    uint64_t ignored_edges;
};

/* A time in which cores were lost to one cause. With `awaited`, they stood idle until this thread's
 * work was done, so its samples show the code to blame. Otherwise this thread lost its own core,
 * or was the next to run; the code that ran meanwhile is that of the other threads. */
struct cause_interval {
    struct interval when;
    uint32_t thread; /* an index */
    uint32_t site;
    uint32_t entry; /* losses of one kind at one site share this number: see struct loss_group */
    enum cause cause;
    enum loss_kind kind;
    double lost_ns; /* summed over cores */
    bool awaited;
};

#define NO_FINDING UINT32_MAX

/* The losses that are one fault. Each entry is in one group. */
struct loss_group {
    enum cause cause; /* what the reports count it as, which may not be its intervals' cause */
    uint32_t finding; /* an index in `findings`, or NO_FINDING if it is too small for one */
    double lost_ns;
    const GArray *entries;            /* of struct loss_entry */
    const struct stack_weights *code; /* the samples to blame, or NULL if they are too few */
};

/* Its time is less than that of its intervals if a part has moved: from preemption to tracing, or
 * else to paging. It is more if some of its losses have no place in time. */
struct loss_entry {
    uint32_t number;
    double lost_ns;
};

struct explain_options {
    struct range range;
    uint32_t cores;                     /* 0: work them out */
    const struct explanation *baseline; /* of the same work, to find inflation; or NULL */
    frame_rule_finder *frame_rules;     /* runtimes_frame_rule(), or NULL for none */
    sample_judge *judge_samples;        /* runtimes_judge_samples(), or NULL */
    const struct progress *progress;

    /* If not NULL, this is given every loss that has a place in time: all but inflation, and the
     * calibrated costs of events, spawns and exits. Those of preemption include the part that
     * `record` itself caused. Intervals come in no order, and may overlap. They may come on
     * another thread, one at a time. */
    void (*on_interval)(void *user, const struct cause_interval *interval);
    void (*on_group)(void *user, const struct loss_group *group); /* the same; after the last */
    void *user;
};

struct explanation *explanation_create(const struct trace_metadata *metadata,
                                       const struct explain_options *options, GError **error);
void explanation_destroy(struct explanation *explanation);

/* Cores x elapsed. */
static inline double explanation_capacity_ns(const struct explanation *explanation)
{
    return (double)explanation->cores * (double)explanation->elapsed_ns;
}

/* Whether there were two threads or more for each CPU. */
static inline bool explanation_has_too_many_threads(const struct explanation *explanation)
{
    const struct model *model = explanation->summary->model;
    return model->cpus > 0 && model->most_threads >= 2 * model->cpus;
}

/* Fills `order` with all the causes, the costliest first. */
void explanation_rank_causes(const struct explanation *explanation, enum cause order[CAUSE_COUNT]);

#endif
