/* Waits that the C API or OpenMP reports, and that are made of pthreads' own. */
#include "program.h"

#include <emberline.h>
#include <omp.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void work_for_scheduler(void)
{
    ember_worker_begin();
    EMBER_WAIT_ON(EMBER_LOCK, &mutex); /* @announced */
    pthread_mutex_lock(&mutex);
    ember_wait_end();
    pthread_mutex_unlock(&mutex);

    ember_idle_begin();
    usleep(1000);
    const ember_task task = EMBER_SPAWN("nap");
    ember_task_run(task);
    usleep(1000); /* @in_task */
    ember_task_done(task);
    ember_idle_end();
    ember_worker_end();
}

static void api(void)
{
    struct helper worker = {.name = "worker", .run = work_for_scheduler};
    pthread_mutex_lock(&mutex);
    start_until_asleep(&worker);
    pthread_mutex_unlock(&mutex);
    finish(&worker);
}

static void openmp(void)
{
    for (int round = 0; round < 3; round++) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == round % 2)
            CHECK(usleep(5000) == 0); /* @in_region */
    }
}

SCENARIOS({"api", api}, {"openmp", openmp})
