#include "state/jobs.h"

#include <sys/resource.h>

#include "state/view.h"

enum { WAKE_EVERY_US = 150000, BACKGROUND_NICENESS = 5 };

void jobs_init(struct jobs *jobs, void (*wake)(void *user), void *user)
{
    *jobs = (struct jobs){.cancelled = g_ptr_array_new(), .wake = wake, .user = user};
}

static void job_destroy(struct job *job)
{
    if (job->thread != NULL)
        g_thread_join(job->thread);
    if (job->type->clear != NULL)
        job->type->clear(job);
    g_clear_pointer(&job->loaded, loaded_trace_unref);
    g_clear_error(&job->error);
    g_free(job);
}

void jobs_finish(struct jobs *jobs)
{
    for (uint32_t slot = 0; slot < JOB_SLOTS; slot++)
        jobs_cancel(jobs, slot);
    for (guint i = 0; i < jobs->cancelled->len; i++)
        job_destroy(jobs->cancelled->pdata[i]);
    g_ptr_array_unref(jobs->cancelled);
}

static bool report(void *user, const char *stage, double share)
{
    struct job *job = user;
    const int64_t now_us = g_get_monotonic_time();

    g_atomic_int_set(&job->thousandths, (gint)(share * 1000));
    if (job->jobs->wake != NULL && now_us - job->woken_us > WAKE_EVERY_US) {
        job->woken_us = now_us;
        job->jobs->wake(job->jobs->user);
    }
    return !g_atomic_int_get(&job->cancelled) &&
           progress_report(job->jobs->progress, stage, share, NULL);
}

void *job_create(const struct job_type *type, struct document *document)
{
    struct job *job = g_malloc0(type->size);

    job->type = type;
    job->document = document;
    job->loaded = document != NULL ? loaded_trace_ref(document->loaded) : NULL;
    job->progress = (struct progress){report, job};
    return job;
}

static void run(struct job *job)
{
    job->type->run(job, &job->error);
    g_atomic_int_set(&job->done, TRUE);
}

static void *run_in_background(void *data)
{
    struct job *job = data;

    /* On Linux this lowers the priority of this thread alone, so that redraws come first. */
    setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), BACKGROUND_NICENESS));
    run(job);
    job->jobs->wake(job->jobs->user);
    return NULL;
}

void jobs_start(struct jobs *jobs, uint32_t slot, struct job *job)
{
    jobs_cancel(jobs, slot);
    jobs->slots[slot] = job;
    job->jobs = jobs;
    job->started_us = job->woken_us = g_get_monotonic_time();
    if (jobs->wake != NULL)
        job->thread = g_thread_new("job", run_in_background, job);
    else
        run(job);
}

void jobs_cancel(struct jobs *jobs, uint32_t slot)
{
    struct job *job = g_steal_pointer(&jobs->slots[slot]);

    if (job != NULL) {
        g_atomic_int_set(&job->cancelled, TRUE);
        g_ptr_array_add(jobs->cancelled, job);
    }
}

bool jobs_collect(struct jobs *jobs, struct view *view)
{
    bool any = false;

    for (guint i = jobs->cancelled->len; i-- > 0;) {
        if (g_atomic_int_get(&((struct job *)jobs->cancelled->pdata[i])->done))
            job_destroy(g_ptr_array_steal_index_fast(jobs->cancelled, i));
    }
    for (uint32_t slot = 0; slot < JOB_SLOTS; slot++) {
        struct job *job = jobs->slots[slot];
        if (job == NULL)
            continue;
        if (!g_atomic_int_get(&job->done)) {
            if (job->type->poll != NULL)
                job->type->poll(job, view);
            continue;
        }
        jobs->slots[slot] = NULL;
        if (job->error == NULL)
            job->type->finish(job, view);
        else if (job->type->fail != NULL)
            job->type->fail(job, view);
        else
            view_set_message(view, "%s", job->error->message);
        job_destroy(job);
        any = true;
    }
    return any;
}

const struct job *jobs_slow(const struct jobs *jobs, double *share)
{
    for (uint32_t slot = 0; slot < JOB_SLOTS; slot++) {
        const struct job *job = jobs->slots[slot];
        if (job != NULL && g_get_monotonic_time() - job->started_us > WAKE_EVERY_US) {
            *share = g_atomic_int_get(&job->thousandths) / 1000.0;
            return job;
        }
    }
    return NULL;
}
