/* busy THREADS MILLIONS: the threads share that many million steps of work, under stacks that vary.
 * It prints the time of its end on CLOCK_MONOTONIC, in seconds. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_THREADS = 256, STEPS_PER_LEAF = 20000, DEPTH = 8 };

static uint64_t leaves_per_thread;

static uint64_t descend(uint64_t path, uint32_t depth);

__attribute__((noinline)) static uint64_t mix(uint64_t value)
{
    for (uint32_t i = 0; i < STEPS_PER_LEAF; i++)
        value = value * 6364136223846793005 + (value >> 29);
    return value;
}

__attribute__((noinline)) static uint64_t go_left(uint64_t path, uint32_t depth)
{
    return descend(path, depth) * 3;
}

__attribute__((noinline)) static uint64_t go_right(uint64_t path, uint32_t depth)
{
    return descend(path, depth) ^ depth;
}

/* The path's lowest bits choose among 256 stacks. */
static uint64_t descend(uint64_t path, uint32_t depth)
{
    return depth == DEPTH             ? mix(path)
           : (path >> depth & 1) != 0 ? go_left(path, depth + 1)
                                      : go_right(path, depth + 1);
}

static void *work(void *sum)
{
    for (uint64_t i = 0; i < leaves_per_thread; i++)
        *(uint64_t *)sum += descend(i, 0);
    return NULL;
}

int main(int argc, char **argv)
{
    const uint64_t count = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
    if (count == 0 || count > MOST_THREADS)
        return 2;
    leaves_per_thread = strtoull(argv[2], NULL, 10) * 1000000 / STEPS_PER_LEAF / count;
    static pthread_t threads[MOST_THREADS];
    static uint64_t sums[MOST_THREADS][16];
    for (uint64_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, sums[i]) != 0)
            return 1;
    for (uint64_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    printf("%.6f\n", (double)now.tv_sec + (double)now.tv_nsec / 1e9);
    return 0;
}
