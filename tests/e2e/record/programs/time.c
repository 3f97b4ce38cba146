/* Scenes that take a known time, by the kernel's own clocks. */
#include "subject.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* The span's ends lie between two pairs of readings, which are printed as its least and most. */
static int nap(char **arguments)
{
    (void)arguments;
    const ember_site site = EMBER_SITE("nap");
    const long before_begin = clock_ns(CLOCK_MONOTONIC);
    ember_span_begin(site);
    const long after_begin = clock_ns(CLOCK_MONOTONIC);
    sleep_ms(200);
    const long before_end = clock_ns(CLOCK_MONOTONIC);
    ember_span_end();
    printf("%ld %ld\n", before_end - after_begin, clock_ns(CLOCK_MONOTONIC) - before_begin);
    return 0;
}

static void compute_ms(long ms)
{
    const long until_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + ms * 1000000;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < until_ns)
        for (volatile int i = 0; i < 2000; i++)
            continue;
}

static void *computing_thread(void *ms)
{
    do_tasks(1);
    prctl(PR_SET_NAME, "computer");
    compute_ms((long)ms);
    /* A sleep that leaves no event. */
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){0, 100000000}, NULL);
    return NULL;
}

/* Two threads take turns on one CPU for 300 ms each, and then sleep for 100. */
static int share_a_cpu(char **arguments)
{
    (void)arguments;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
    const pthread_t threads[] = {start_thread(computing_thread, 300),
                                 start_thread(computing_thread, 300)};
    return pthread_join(threads[0], NULL) || pthread_join(threads[1], NULL);
}

/* tick MS: inside one task, a counter of the milliseconds since the start. */
static int tick(char **arguments)
{
    ember_thread_name("ticker");
    const ember_task task = EMBER_SPAWN("whole run");
    ember_task_run(task);
    const long start_ns = clock_ns(CLOCK_MONOTONIC);
    for (long ms = 0; ms < number(arguments[0]); sleep_ms(1)) {
        ms = (clock_ns(CLOCK_MONOTONIC) - start_ns) / 1000000;
        EMBER_COUNTER("ms", ms << 32);
    }
    ember_task_done(task);
    return 4;
}

const struct scene time_scenes[] = {
    {"nap", nap}, {"share-a-cpu", share_a_cpu}, {"tick", tick}, {0}};
