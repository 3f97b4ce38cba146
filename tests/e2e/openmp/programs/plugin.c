/* A plugin that brings its own runtime, and uses it while the loader's lock is held. */
#include <omp.h>

int members(void);
void take(void);

static omp_lock_t lock;
static int count;

static void count_members(void)
{
#pragma omp parallel num_threads(3)
    {
        /* In another copy of the runtime this thread would be alone, and number 0. */
#pragma omp task
        __atomic_fetch_add(&count, omp_get_num_threads(), __ATOMIC_RELAXED);
#pragma omp barrier
    }
}

#ifndef __clang__ /* libomp itself can need the loader's lock on its new threads. */
__attribute__((constructor)) static void start(void)
{
    count_members();
}
#endif

int members(void)
{
    count = 0;
    count_members();
    omp_init_lock(&lock);
    return count;
}

/* A tail call, which returns to the host. */
void take(void)
{
    omp_set_lock(&lock);
}
