/* gaps THREADS: prints the share of their time in which busy threads were briefly held up. Longer
 * gaps are other programs' timeslices, and are left out, so this is steadier than a run's time. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { MOST_THREADS = 256, STEPS = 150, SHORTEST_GAP_NS = 1000, LONGEST_GAP_NS = 400000 };
enum { RUN_NS = 1500000000 };

static _Atomic int64_t held_ns;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void *work(void *unused)
{
    volatile uint64_t results[STEPS] = {1};
    for (int64_t last_ns = now_ns(), end_ns = last_ns + RUN_NS; last_ns < end_ns;) {
        uint64_t value = results[0];
        for (uint32_t i = 0; i < STEPS; i++)
            results[i] = value = value * 6364136223846793005 + (value >> 29);
        const int64_t gap_ns = now_ns() - last_ns;
        if (gap_ns > SHORTEST_GAP_NS && gap_ns < LONGEST_GAP_NS)
            held_ns += gap_ns;
        last_ns += gap_ns;
    }
    return unused;
}

int main(int argc, char **argv)
{
    const uint64_t count = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
    pthread_t threads[MOST_THREADS];
    if (count == 0 || count > MOST_THREADS)
        return 2;
    for (uint64_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, work, NULL) != 0)
            return 1;
    for (uint64_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%f\n", (double)held_ns / (double)count / RUN_NS);
    return 0;
}
