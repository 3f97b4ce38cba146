/* pool JOBS MICROSECONDS: makes every call of the C API. Two workers run half of the jobs each.
 * Four more sparks meet the four other fates. */
#include <emberline.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "work.h"

enum { WORKERS = 2, ROUND_KEY = 7 };

static ember_task *jobs;
static int64_t job_count, job_us;

static void *run_jobs(void *first)
{
    ember_thread_name("worker");
    ember_worker_begin();
    ember_idle_begin();
    ember_idle_end();
    for (int64_t i = (ember_task *)first - jobs; i < job_count; i += WORKERS) {
        ember_task_run(jobs[i]);
        work(job_us);
        ember_task_done(jobs[i]);
    }
    ember_post(ROUND_KEY, 0);
    ember_worker_end();
    return NULL;
}

static void meet_other_fates(void)
{
    const ember_task last = ember_task_spawn(ember_site_new("last", "made-up.c", 12));
    ember_task_depend(jobs[0], last, 64);
    ember_task_claim(last);
    ember_task_done(last);
    ember_task_join(last, 8);
    ember_task_discard(EMBER_SPAWN("unused"), EMBER_DUD);
    ember_task_discard(EMBER_SPAWN("unused"), EMBER_OVERFLOWED);
    ember_task_discard(EMBER_SPAWN("unused"), EMBER_GCD);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    job_count = strtol(argv[1], NULL, 10);
    job_us = strtol(argv[2], NULL, 10);
    jobs = calloc((size_t)job_count, sizeof *jobs);
    if (jobs == NULL)
        return 1;

    const ember_task root = ember_task_create(EMBER_SITE("root"));
    ember_task_run(root);
    EMBER_SPAN_BEGIN("spawning");
    for (int64_t i = 0; i < job_count; i++)
        jobs[i] = EMBER_SPAWN("job");
    ember_span_end();
    EMBER_COUNTER("balance", -42);
    ember_mark("spawned");

    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&workers[i], NULL, run_jobs, &jobs[i]);
    EMBER_WAIT_ON(EMBER_JOIN, workers);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);
    ember_wait_end();
    ember_await(ROUND_KEY);

    meet_other_fates();
    ember_task_suspend(root, EMBER_YIELD);
    ember_wait_begin(EMBER_SLEEP);
    ember_wait_end();
    ember_task_run(root);
    ember_gc_begin(0, EMBER_WORLD);
    ember_gc_end();
    ember_task_done(root);
    ember_flush();
    free(jobs);
    puts(ember_enabled() ? "recorded" : "not recorded");
    return 0;
}
