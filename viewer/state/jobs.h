/* Slow work, done off the window's thread. A job runs on a thread of its own, and then finishes on
 * the window's. A new job cancels the one in its slot. */
#ifndef VIEWER_STATE_JOBS_H
#define VIEWER_STATE_JOBS_H

#include "state/loaded_trace.h"

struct view;
struct document;
struct job;

enum { MAX_DOCUMENTS = 8 };

enum job_slot {
    JOB_LOAD,                                /* plus a document's number */
    JOB_CRITICAL = JOB_LOAD + MAX_DOCUMENTS, /* the same */
    JOB_INSPECT = JOB_CRITICAL + MAX_DOCUMENTS,
    JOB_OPEN,
    JOB_SEARCH,
    JOB_FIGURES,
    JOB_FINDINGS,
    JOB_EVENTS,
    JOB_SLOTS,
};

struct job_type {
    const char *doing; /* "Indexing" */
    size_t size;       /* of a struct that starts with a struct job */
    bool (*run)(struct job *job, GError **error);
    void (*finish)(struct job *job, struct view *view); /* after a run that did not fail */

    /* These may be NULL. Without `fail`, the error is shown. */
    void (*fail)(struct job *job, struct view *view);
    void (*poll)(struct job *job, struct view *view); /* now and then, while it runs */
    void (*clear)(struct job *job);
};

struct job {
    const struct job_type *type;
    struct loaded_trace *loaded; /* a reference, or NULL */
    struct document *document;   /* for the window's thread alone */
    struct progress progress;
    GError *error;

    /* For jobs.c alone. */
    struct jobs *jobs;
    GThread *thread;
    int64_t started_us, woken_us;
    gint thousandths, cancelled, done; /* atomic */
};

struct jobs {
    struct job *slots[JOB_SLOTS];
    GPtrArray *cancelled;

    /* Called on any thread when jobs_collect() has something to do. Without it, a job runs as it
     * is started, and finishes when collected. */
    void (*wake)(void *user);
    void *user;

    const struct progress *progress; /* also told of each job's, unless NULL */
};

void jobs_init(struct jobs *jobs, void (*wake)(void *user), void *user);
void jobs_finish(struct jobs *jobs);

/* Zeroed but for its struct job. `document` may be NULL. */
void *job_create(const struct job_type *type, struct document *document);
void jobs_start(struct jobs *jobs, uint32_t slot, struct job *job);
void jobs_cancel(struct jobs *jobs, uint32_t slot);

/* Finishes the jobs that have run, and returns whether there were any. */
bool jobs_collect(struct jobs *jobs, struct view *view);

/* A job that has run long enough to be worth showing, or NULL. */
const struct job *jobs_slow(const struct jobs *jobs, double *share);

#endif
