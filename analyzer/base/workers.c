#include "base/workers.h"

#include <pthread.h>
#include <sched.h>

/* No job is much larger than the owner's own part, so more threads would only wait for it. */
enum { MOST_THREADS = 4 };

struct workers {
    pthread_mutex_t lock; /* not GLib's, which ThreadSanitizer cannot see */
    pthread_cond_t has_jobs, job_ended;
    struct job_source *sources;
    pthread_t threads[MOST_THREADS];
    uint32_t thread_count;
    bool has_started, is_closing;
};

static uint32_t usable_cpus(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (uint32_t)CPU_COUNT(&allowed)
                                                               : g_get_num_processors();
}

static bool run_job_of(struct workers *workers, struct job_source *source)
{
    source->running++;
    const bool ran = source->run_job(source->user);
    source->running--;
    if (ran)
        pthread_cond_signal(&workers->job_ended);
    return ran;
}

static bool run_any_job(struct workers *workers)
{
    struct job_source *source = workers->sources;
    while (source != NULL && !run_job_of(workers, source))
        source = source->next;
    return source != NULL;
}

static void *work(void *user)
{
    struct workers *workers = user;
    pthread_setname_np(pthread_self(), "worker");
    workers_lock(workers);
    while (!workers->is_closing)
        if (!run_any_job(workers))
            pthread_cond_wait(&workers->has_jobs, &workers->lock);
    workers_unlock(workers);
    return NULL;
}

struct workers *workers_create(void)
{
    struct workers *workers = g_new(struct workers, 1);
    *workers = (struct workers){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .has_jobs = PTHREAD_COND_INITIALIZER,
                                .job_ended = PTHREAD_COND_INITIALIZER};
    return workers;
}

void workers_destroy(struct workers *workers)
{
    g_assert(workers->sources == NULL);
    workers_lock(workers);
    workers->is_closing = true;
    pthread_cond_broadcast(&workers->has_jobs);
    workers_unlock(workers);
    for (uint32_t i = 0; i < workers->thread_count; i++)
        pthread_join(workers->threads[i], NULL);
    pthread_cond_destroy(&workers->has_jobs);
    pthread_cond_destroy(&workers->job_ended);
    pthread_mutex_destroy(&workers->lock);
    g_free(workers);
}

/* Points the link that leads to `from` at `to`. */
static void relink(struct workers *workers, const struct job_source *from, struct job_source *to)
{
    struct job_source **link = &workers->sources;
    while (*link != from)
        link = &(*link)->next;
    *link = to;
}

void workers_add(struct workers *workers, struct job_source *source)
{
    source->next = NULL;
    source->running = 0;
    workers_lock(workers);
    relink(workers, NULL, source);
    workers_unlock(workers);
}

void workers_remove(struct workers *workers, struct job_source *source)
{
    workers_lock(workers);
    relink(workers, source, source->next);
    while (source->running > 0)
        pthread_cond_wait(&workers->job_ended, &workers->lock);
    workers_unlock(workers);
}

void workers_lock(struct workers *workers)
{
    pthread_mutex_lock(&workers->lock);
}

void workers_unlock(struct workers *workers)
{
    pthread_mutex_unlock(&workers->lock);
}

void workers_wake(struct workers *workers)
{
    if (!workers->has_started) {
        const uint32_t wanted = MIN(usable_cpus() - 1, (uint32_t)MOST_THREADS);
        while (workers->thread_count < wanted &&
               pthread_create(&workers->threads[workers->thread_count], NULL, work, workers) == 0)
            workers->thread_count++;
        workers->has_started = true;
    }
    pthread_cond_signal(&workers->has_jobs);
}

void workers_help(struct workers *workers, struct job_source *source)
{
    if (!run_job_of(workers, source) && !run_any_job(workers))
        pthread_cond_wait(&workers->job_ended, &workers->lock);
}
