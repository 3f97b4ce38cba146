#ifndef WORK_H
#define WORK_H

#include <stdint.h>
#include <time.h>

static inline int64_t cpu_time_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Keeps this thread busy until it has used so much CPU time. */
static inline void work(int64_t duration_us)
{
    if (duration_us > 0)
        for (const int64_t end_us = cpu_time_us() + duration_us; cpu_time_us() < end_us;)
            continue;
}

#endif
