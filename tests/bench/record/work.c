/* work SHAPE TASKS THREADS STEPS: the same tasks under each recorder, shared among the threads.
 *
 *   loop   equal tasks, one after another, of three events each
 *   tree   a binary tree of tasks of four events, each taking 0 to 2 x STEPS steps of arithmetic
 *
 * Prints the events, and nanoseconds for each: on their threads, in the whole process, and elapsed.
 * With no arguments it only starts and exits.
 * Built with -DUFTRACE, it makes a traced call for every two events, and with -DCLOCK it only reads
 * the counter for each. */
#include <emberline.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef UFTRACE
__attribute__((noinline, patchable_function_entry(5))) uint64_t traced(uint64_t task)
{
    __asm__ volatile("" : "+r"(task));
    return task;
}
#define SPAWN() traced((uintptr_t)shape) /* a constant would get a clone of its own */
#define RUN(task)
#define DONE(task) traced(task)
#define JOIN(task)
#define LOOP_EVENTS 4
#elif defined(CLOCK)
#define SPAWN() ember_counter_ticks_()
#define RUN(task) ((void)(task), ember_counter_ticks_())
#define DONE(task) ember_counter_ticks_()
#define JOIN(task) ember_counter_ticks_()
#define LOOP_EVENTS 3
#else
#define SPAWN() EMBER_SPAWN("task")
#define RUN(task) ember_task_run(task)
#define DONE(task) ember_task_done(task)
#define JOIN(task) ember_task_join(task, 0)
#define LOOP_EVENTS 3
#endif

static const char *shape;
static long tasks_each, steps;
static atomic_long thread_ns;

static long clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline uint64_t step(uint64_t x)
{
    x ^= x << 13;
    x ^= x >> 7;
    return x ^ x << 17;
}

/* Does `count` tasks under this one. */
static uint64_t tree(long count, uint64_t x)
{
    x = step(x);
    for (uint64_t left = (x >> 32) * (uint64_t)(2 * steps) >> 32; left > 0; left--)
        x = step(x);
    const long first = count < 2 ? count : 1 + (long)((x & 0xffff) * (uint64_t)(count - 1) >> 16);
    const long sizes[2] = {first, count - first};
    uint64_t children[2] = {0, 0};
    for (int i = 0; i < 2; i++)
        if (sizes[i] > 0)
            children[i] = SPAWN();
    for (int i = 1; i >= 0; i--) {
        if (sizes[i] > 0) {
            RUN(children[i]);
            x = tree(sizes[i] - 1, x);
            DONE(children[i]);
            JOIN(children[i]);
        }
    }
    return x;
}

static void *work(void *seed)
{
    const long start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), count = tasks_each;
    uint64_t result = 0;
    if (strcmp(shape, "tree") == 0) {
        result = tree(count, 88172645463325252 + (uintptr_t)seed);
    } else {
        for (long i = 0; i < count; i++) {
            const uint64_t task = SPAWN();
            RUN(task);
            DONE(task);
        }
    }
    thread_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
    return (void *)result;
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return 0;
    pthread_t threads[64];
    const long count = argc == 5 ? strtol(argv[3], NULL, 10) : 0;
    if (count < 1 || count > 64)
        return 2;
    shape = argv[1];
    tasks_each = strtol(argv[2], NULL, 10) / count;
    steps = strtol(argv[4], NULL, 10);

    const long cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID), start_ns = clock_ns(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    const long elapsed_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    ember_flush();

    const double events =
        (double)(tasks_each * count * (strcmp(shape, "tree") == 0 ? 4 : LOOP_EVENTS));
    printf("%.0f %f %f %f\n", events, (double)thread_ns / events,
           (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - cpu_ns) / events,
           (double)elapsed_ns / events);
    return 0;
}
