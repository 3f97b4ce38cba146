/* After each item, an iteration reads from a timer that is set to the CPU time that the item took:
 * 1 of 2 is lost. */
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "work.h"

static int64_t cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv)
{
    (void)argv;
    int failures = 0;
#pragma omp parallel for reduction(+ : failures)
    for (int i = 0; i < 40; i++) {
        const int64_t begin_ns = cpu_ns();
        work(8);
        const struct itimerspec delay = {.it_value.tv_nsec = argc > 1 ? 1 : cpu_ns() - begin_ns};
        const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
        timerfd_settime(timer, 0, &delay, NULL);
        uint64_t ticks = 0;
        failures += read(timer, &ticks, sizeof ticks) < 0; /* io */
        close(timer);
    }
    return failures;
}
