/* Futures, and the workers that run them. To record a runtime of your own, follow the ember_ calls.
 * Every atomic here is sequentially consistent. */
#include "scheduler.h"

#include "heap.h"
#include "pool.h"
#include "spark.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <sched.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE_BYTES = 64 };

/* About as long as going to sleep and being woken would take. */
enum { YIELDS_BEFORE_SLEEP = 100 };

struct future {
    void (*compute)(void *job);
    size_t size_bytes;
    struct spark *spark; /* from when it is pooled until it is forced */
    ember_task task;
    atomic_bool done; /* publishes the job's results to the owner */
    alignas(max_align_t) unsigned char job[];
};

struct worker {
    alignas(CACHE_LINE_BYTES) struct pool pool;
    struct fates fates;
    uint64_t collections_seen;
    uint32_t number;
    pthread_t thread;
};

static struct worker *workers;
static uint32_t worker_count;
static _Thread_local struct worker *self;
static atomic_bool stopping;

/* A sleeper counts itself and then looks for news. Whoever makes news then looks for sleepers. So
 * one of them sees the other. */
static _Atomic uint32_t sleepers;
static pthread_mutex_t sleep_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;

static void wake_sleepers(void)
{
    if (sleepers == 0)
        return;
    pthread_mutex_lock(&sleep_lock);
    pthread_cond_broadcast(&news);
    pthread_mutex_unlock(&sleep_lock);
}

static bool has_news(const atomic_bool *flag)
{
    for (uint32_t i = 0; i < worker_count; i++)
        if (workers[i].pool.size > 0)
            return true;
    return *flag;
}

/* Returns once `flag` is set, or there may be a spark to run. */
static void rest(const atomic_bool *flag)
{
    for (uint32_t i = 0; i < YIELDS_BEFORE_SLEEP; i++) {
        if (has_news(flag))
            return;
        sched_yield();
    }
    pthread_mutex_lock(&sleep_lock);
    sleepers++;
    while (!has_news(flag))
        pthread_cond_wait(&news, &sleep_lock);
    sleepers--;
    pthread_mutex_unlock(&sleep_lock);
}

/* Our own newest spark is warm in the cache. Another's oldest is likely to be its largest. */
static bool run_a_spark(void)
{
    struct future *future = pool_take(&self->pool, POOL_NEWEST);
    for (uint32_t i = 1; future == NULL && i < worker_count; i++)
        future = pool_take(&workers[(self->number + i) % worker_count].pool, POOL_OLDEST);
    if (future == NULL)
        return false;

    self->fates.converted++;
    ember_task_run(future->task);
    future->compute(future->job);
    ember_task_done(future->task);
    future->done = true;
    wake_sleepers();
    return true;
}

struct future *future_new(void (*compute)(void *job), const void *job, size_t size_bytes)
{
    struct future *future = heap_check(GC_MALLOC(sizeof *future + size_bytes));
    ember_memory_reused(future, sizeof *future + size_bytes);
    future->compute = compute;
    future->size_bytes = size_bytes;
    memcpy(future->job, job, size_bytes);
    return future;
}

struct future **future_array(size_t count)
{
    struct future **futures = heap_check(GC_MALLOC(count * sizeof(struct future *)));
    ember_memory_reused(futures, count * sizeof(struct future *));
    return futures;
}

static void offer(ember_task task, struct future *future)
{
    self->fates.created++;
    if (future->done || future->spark != NULL) {
        self->fates.dud++;
        ember_task_discard(task, EMBER_DUD);
        return;
    }

    if (self->collections_seen != heap_collections()) {
        self->collections_seen = heap_collections();
        pool_prune(&self->pool);
    }
    future->task = task;
    future->spark = pool_add(&self->pool, future, task);
    if (future->spark == NULL) {
        self->fates.overflowed++;
        ember_task_discard(task, EMBER_OVERFLOWED);
        return;
    }
    wake_sleepers();
}

/* The pools hand work from thread to thread in whatever order they come. `emberline races` must not
 * take that for an order of the program's, so it is told to leave the scheduler's work out. */
void spark_at(ember_site site, struct future *future)
{
    const ember_task task = ember_task_spawn(site);
    ember_unchecked_begin();
    offer(task, future);
    ember_unchecked_end();
}

static void finish_spark(ember_site site, struct future *future)
{
    ember_unchecked_begin();
    if (pool_withdraw(&self->pool, future->spark, future)) {
        /* Nobody took it, so it has fizzled. A claim keeps the work in a task of its own, and the
         * graph then shows what more cores could have done. */
        self->fates.fizzled++;
        ember_task_claim(future->task);
        future->compute(future->job);
        ember_task_done(future->task);
    } else if (!future->done) {
        /* A task that runs inside a wait counts as running. */
        ember_wait_on(EMBER_JOIN, 0, site);
        while (!future->done)
            if (!run_a_spark())
                rest(&future->done);
        ember_wait_end();
    }
    ember_task_join(future->task, future->size_bytes);
    future->spark = NULL;
    ember_unchecked_end();
}

const void *force_at(ember_site site, struct future *future)
{
    if (future->spark != NULL)
        finish_spark(site, future);
    else if (!future->done)
        future->compute(future->job);
    future->done = true;
    return future->job;
}

static void become_worker(struct worker *worker)
{
    char name[32];
    snprintf(name, sizeof name, "worker %" PRIu32, worker->number);
    ember_thread_name(name);
    ember_worker_begin();
    self = worker;
}

static void *work(void *worker)
{
    become_worker(worker);
    ember_unchecked_begin();
    while (!stopping) {
        if (!run_a_spark()) {
            ember_idle_begin();
            rest(&stopping);
            ember_idle_end();
        }
    }
    ember_unchecked_end();
    ember_worker_end();
    return NULL;
}

void scheduler_start(uint32_t threads, uint32_t pool_capacity)
{
    worker_count = threads;
    workers = heap_check(aligned_alloc(alignof(struct worker), threads * sizeof *workers));
    for (uint32_t i = 0; i < threads; i++) {
        workers[i] = (struct worker){.number = i};
        pool_init(&workers[i].pool, pool_capacity);
    }

    become_worker(&workers[0]);
    for (uint32_t i = 1; i < threads; i++) {
        errno = pthread_create(&workers[i].thread, NULL, work, &workers[i]);
        if (errno != 0)
            err(EXIT_FAILURE, "cannot start worker %" PRIu32, i);
    }
}

struct fates scheduler_stop(void)
{
    stopping = true;
    wake_sleepers();
    ember_idle_begin();
    for (uint32_t i = 1; i < worker_count; i++)
        pthread_join(workers[i].thread, NULL);
    ember_idle_end();

    struct fates sum = {0};
    for (struct worker *worker = workers; worker < workers + worker_count; worker++) {
        pool_prune(&worker->pool);
        sum.created += worker->fates.created;
        sum.converted += worker->fates.converted;
        sum.overflowed += worker->fates.overflowed;
        sum.dud += worker->fates.dud;
        sum.fizzled += worker->fates.fizzled;
        sum.gcd += worker->pool.pruned;
        sum.remaining += worker->pool.size;
        pool_finish(&worker->pool);
    }
    free(workers);
    ember_worker_end();
    return sum;
}
