/* A preload that gives each rank a monotonic clock of its own, as separate hosts would have: hours
 * apart, and each running at a slightly different rate. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define SECOND_NS INT64_C(1000000000)

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    static const int64_t ahead_s[] = {7200, 0, 86400, 3};
    static const int64_t fast_ppm[] = {0, 80, -50, 20};
    static int (*real)(clockid_t, struct timespec *);
    static int rank;
    if (real == NULL) {
        const char *text = getenv("OMPI_COMM_WORLD_RANK");
        rank = text != NULL ? atoi(text) % 4 : 1;
        *(void **)&real = dlsym(RTLD_NEXT, "clock_gettime");
    }
    const int result = real(clock_id, tp);
    if (result == 0 && clock_id == CLOCK_MONOTONIC) {
        int64_t ns = tp->tv_sec * SECOND_NS + tp->tv_nsec;
        ns += ahead_s[rank] * SECOND_NS + ns / 1000 * fast_ppm[rank] / 1000;
        *tp = (struct timespec){ns / SECOND_NS, ns % SECOND_NS};
    }
    return result;
}
