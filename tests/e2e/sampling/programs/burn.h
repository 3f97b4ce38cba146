/* Work whose CPU time is known, for programs that are sampled. */
#ifndef TESTS_SAMPLING_BURN_H
#define TESTS_SAMPLING_BURN_H

#include <stdint.h>
#include <time.h>

#define SEPARATE __attribute__((noinline, used))

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* A macro, so that the loop is the calling function's own code. The clock is read once in about
 * 0.2 ms, which takes little of the time. */
#define BURN_MS(ms)                                                                                \
    for (const int64_t end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (int64_t)(ms)*1000000;            \
         clock_ns(CLOCK_THREAD_CPUTIME_ID) < end;)                                                 \
        for (int32_t turn = 0; turn < 400000; turn++)                                              \
    __asm__ volatile("")

/* After a call, this keeps it from becoming a jump. */
#define STAY_ON_STACK() __asm__ volatile("")

#endif
