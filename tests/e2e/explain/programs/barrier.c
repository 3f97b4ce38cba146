/* Two threads meet at a barrier after 20 units and after 6: 14 of 40 are lost. */
#include <pthread.h>

#include "work.h"

static pthread_barrier_t barrier;

static void *relax(void *units)
{
    for (int step = 0; step < 15; step++) {
        work(*(const double *)units);
        pthread_barrier_wait(&barrier); /* imbalance */
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argv;
    double units[] = {argc > 1 ? 13 : 20, argc > 1 ? 13 : 6};
    pthread_t other;
    pthread_barrier_init(&barrier, NULL, 2);
    if (pthread_create(&other, NULL, relax, &units[0]) != 0)
        return 1;
    relax(&units[1]);
    return pthread_join(other, NULL);
}
