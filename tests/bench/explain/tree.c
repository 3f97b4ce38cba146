/* tree TASKS THREADS: records a binary tree of tasks with irregular lengths on each thread. Every
 * task is spawned, run, done and joined: four events. */
#include <emberline.h>
#include <pthread.h>
#include <stdlib.h>

enum { MOST_THREADS = 64 };

static void grow(uint64_t tasks, uint64_t *noise) // NOLINT(misc-no-recursion)
{
    *noise = *noise * 6364136223846793005U + 1442695040888963407U;
    for (uint64_t spin = *noise >> 58; spin > 0; spin--)
        __asm__ volatile("");
    if (tasks == 0)
        return;
    const uint64_t left = (tasks - 1) / 4 + (*noise >> 20) % ((tasks - 1) / 2 + 1);
    const ember_task task = EMBER_SPAWN("branch");
    grow(tasks - 1 - left, noise);
    ember_task_run(task);
    grow(left, noise);
    ember_task_done(task);
    ember_task_join(task, 0);
}

static void *run(void *tasks)
{
    uint64_t noise = (uintptr_t)&noise;
    grow(*(const uint64_t *)tasks, &noise);
    return NULL;
}

int main(int argc, char **argv)
{
    const uint64_t count = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
    if (count == 0 || count > MOST_THREADS)
        return 2;
    uint64_t tasks = strtoull(argv[1], NULL, 10) / count;
    pthread_t threads[MOST_THREADS];
    for (uint64_t i = 0; i < count; i++) {
        if (pthread_create(&threads[i], NULL, run, &tasks) != 0)
            return 1;
    }
    for (uint64_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
