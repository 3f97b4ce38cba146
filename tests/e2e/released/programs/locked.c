/* Two threads hold one lock for 100 ms each. So one of them waits for 100 ms, and a quarter of two
 * cores is lost to contention. */
#include <pthread.h>
#include <stddef.h>

#include "work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *hold_the_lock(void *unused)
{
    pthread_mutex_lock(&lock);
    work(100000);
    pthread_mutex_unlock(&lock);
    return unused;
}

int main(void)
{
    pthread_t other;
    pthread_create(&other, NULL, hold_the_lock, NULL);
    hold_the_lock(NULL);
    pthread_join(other, NULL);
    return 0;
}
