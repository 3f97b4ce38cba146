/* A scheduler on the C API, whose queue and whose pool of memory must not show in the report. */
#include <emberline.h>
#include <pthread.h>
#include <stdlib.h>

enum { JOBS = 3 };

static struct job {
    ember_task task;
    void (*body)(void);
} jobs[JOBS];
static int job_count, taken_count, pooled, result, message;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void submit(ember_site site, void (*body)(void))
{
    const ember_task task = ember_task_spawn(site);
    ember_unchecked_begin();
    jobs[job_count++] = (struct job){task, body};
    ember_unchecked_end();
}

static void use_pool(void)
{
    ember_memory_reused(&pooled, sizeof pooled);
    pooled = 1;
    ember_unchecked_begin();
    pthread_mutex_lock(&lock);
    if (taken_count++ > JOBS)
        abort();
    pthread_mutex_unlock(&lock);
    ember_unchecked_end();
}

static void produce(void)
{
    message = 1;
    ember_post(7, 0);
    result = 1; /* races: result */
    use_pool();
}

static void consume(void)
{
    use_pool();
    ember_await(7);
    result += message; /* races: result */
}

int main(void)
{
    submit(EMBER_SITE("produce"), produce);
    submit(EMBER_SITE("consume"), consume);
    for (int i = 0; i < job_count; i++) {
        const struct job job = jobs[i];
        ember_task_run(job.task);
        job.body();
        ember_task_done(job.task);
    }
    for (int i = 0; i < job_count; i++)
        ember_task_join(jobs[i].task, 0);
    return result != 2;
}
