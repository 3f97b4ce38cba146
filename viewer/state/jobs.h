/* Background jobs, which keep slow work off the window's thread. A job's `run` is called on a
 * thread of its own, and its `finish` later on the window's thread. Each kind of job has a slot,
 * and starting a job cancels the one that was in its slot. */
#ifndef VIEWER_STATE_JOBS_H
#define VIEWER_STATE_JOBS_H

#include "state/loaded_trace.h"

struct view;
struct document;
struct job;

enum { MAX_DOCUMENTS = 8 };

enum job_slot {
    JOB_LOAD,                                    /* plus a document's number */
    JOB_CRITICAL = JOB_LOAD + MAX_DOCUMENTS,     /* plus a document's number */
    JOB_SAMPLES = JOB_CRITICAL + MAX_DOCUMENTS,  /* the same */
    JOB_DIAGNOSIS = JOB_SAMPLES + MAX_DOCUMENTS, /* the same; of the whole trace */
    JOB_INSPECT = JOB_DIAGNOSIS + MAX_DOCUMENTS,
    JOB_OPEN,
    JOB_SEARCH,
    JOB_FIGURES,
    JOB_FINDINGS, /* of the selected range */
    JOB_PROFILE,
    JOB_SOURCE,
    JOB_EVENTS,
    JOB_SLOTS,
};

struct job_type {
    const char *doing; /* for the progress message, as in "Indexing" */
    size_t size;       /* of the job's struct, whose first member is a struct job */
    bool (*run)(struct job *job, GError **error);
    void (*finish)(struct job *job, struct view *view); /* after a run that did not fail */

    /* The three below may be NULL. Without `fail`, the error is shown as a message. `clear` frees
     * what the job's own struct holds. */
    void (*fail)(struct job *job, struct view *view);
    void (*poll)(struct job *job, struct view *view); /* at each redraw, while it runs */
    void (*clear)(struct job *job);
};

struct job {
    const struct job_type *type;
    struct loaded_trace *loaded; /* the job holds a reference; may be NULL */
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

    /* Called on any thread when jobs_collect() has something to do. If it is NULL, as for pictures
     * and tests, there are no threads: jobs_start() runs the job itself. */
    void (*wake)(void *user);
    void *user;

    const struct progress *progress; /* if not NULL, it also gets each job's progress */
};

void jobs_init(struct jobs *jobs, void (*wake)(void *user), void *user);
void jobs_finish(struct jobs *jobs);

/* Allocates a zeroed job of `type->size` bytes. `document` may be NULL. jobs_start() takes it
 * over. */
void *job_create(const struct job_type *type, struct document *document);
void jobs_start(struct jobs *jobs, uint32_t slot, struct job *job);
void jobs_cancel(struct jobs *jobs, uint32_t slot);

/* Finishes the jobs that have run, and returns whether there were any. */
bool jobs_collect(struct jobs *jobs, struct view *view);

/* A job that has run long enough to need a progress bar, or NULL. `share` gets how far it is. */
const struct job *jobs_slow(const struct jobs *jobs, double *share);

#endif
