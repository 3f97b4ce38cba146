/* The jobs of parallel builds, and what a trace shows of the order that they need.
 *
 * A build is a launcher that ran several commands at once, such as `make -j`, `xargs -P` or a shell
 * with `&`, together with the launchers below it. A job is one of its commands, with all that this
 * ran in turn.
 *
 * No launcher says why it started a job when it did. But it starts what it can, so a job that did
 * not start while a slot was free was not ready. And a job needs those that made the files which it
 * names. A job of which neither says anything could have started at once, if it is like an earlier
 * one or ran beside another. Otherwise it is taken to need all that came before it. */
#ifndef ANALYZER_ANALYSIS_GRAPH_JOBS_H
#define ANALYZER_ANALYSIS_GRAPH_JOBS_H

#include "model/commands.h"

#define NO_JOB UINT32_MAX

struct job {
    uint32_t command;
    uint32_t principal; /* the command within it that took most of its time, or else `command` */
    uint32_t build;     /* an index */
    struct interval life;
    int64_t ready_ns; /* it could not have started earlier */
    bool needs_all;   /* of its build's jobs that ended before it began */
    bool has_company; /* other jobs ran beside it, or could have */
    double beside_ns; /* the time of those that did */
    double idle_ns;   /* of slots that were free while, of the jobs under way, it ended last */
    int64_t last_ns;  /* the elapsed time in which that was so */
};

struct parallel_build {
    uint32_t command;
    uint32_t first_job, job_count; /* its jobs are in the order in which they began */
    uint32_t slots;                /* the most jobs that ran at once */
    double idle_ns;                /* of all its jobs */
};

/* `after` could not start until `before` had ended. */
struct job_edge {
    uint32_t before, after;
};

struct jobs {
    const struct commands *commands; /* not owned */
    GArray *items;                   /* of struct job */
    GArray *builds;                  /* of struct parallel_build */
    GArray *edges;                   /* of struct job_edge, apart from those of `needs_all` */
    uint32_t *of_command;            /* the job that each command is part of, or NO_JOB */
    bool *holds_build;               /* by command: it, or one below it, ran several at once */
};

struct jobs *jobs_create(const struct commands *commands);
void jobs_destroy(struct jobs *jobs);

static inline struct job *jobs_at(const struct jobs *jobs, uint32_t job)
{
    return &g_array_index(jobs->items, struct job, job);
}

static inline struct parallel_build *jobs_build(const struct jobs *jobs, uint32_t build)
{
    return &g_array_index(jobs->builds, struct parallel_build, build);
}

/* How much sooner a job and those before it would have ended, had it started when it was ready. It
 * takes time in proportion to the job's build. */
int64_t jobs_gain_if_first_ns(const struct jobs *jobs, uint32_t index);

#endif
