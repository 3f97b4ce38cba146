/* OpenMP, the C API and a pthread mutex in one program. */
#include <emberline.h>
#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void *count_in_team(void *total)
{
#pragma omp parallel num_threads(2)
#pragma omp single
    for (int i = 0; i < 10; i++) {
#pragma omp task /* at:task */
        {
            const ember_task own = EMBER_SPAWN("own");
            ember_task_run(own);
            pthread_mutex_lock(&mutex);
            ++*(int *)total;
            pthread_mutex_unlock(&mutex);
            ember_task_done(own);
        }
    }
    return NULL;
}

int main(void)
{
    int total = 0;
    pthread_t thread;
    if (pthread_create(&thread, NULL, count_in_team, &total) != 0)
        return 1;
    count_in_team(&total);
    pthread_join(thread, NULL);
    printf("%d\n", total);
    return 0;
}
