/* collatz inside|outside: counts how many steps the Collatz sequence takes from each number.
 *
 * This program knows nothing of emberline. Its threads share one table under one lock. With
 * `inside` they also do their arithmetic under that lock, and so take turns. */
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { NUMBERS = 3000000, BATCH = 2000, MOST_STEPS = 1000, MOST_THREADS = 256 };

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t table[MOST_STEPS]; /* how many numbers take that many steps */
static uint32_t thread_count;
static bool computes_inside;

static void compute(uint32_t first, uint32_t steps[BATCH])
{
    for (uint32_t i = 0; i < BATCH; i++) {
        steps[i] = 0;
        for (uint64_t n = first + i; n != 1; steps[i]++)
            n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    }
}

static void *work(void *index)
{
    uint32_t steps[BATCH];
    for (uint32_t first = 1 + *(const uint32_t *)index * BATCH; first < NUMBERS;
         first += thread_count * BATCH) {
        if (!computes_inside)
            compute(first, steps);
        pthread_mutex_lock(&table_lock);
        if (computes_inside)
            compute(first, steps);
        for (uint32_t i = 0; i < BATCH; i++)
            table[steps[i]]++;
        pthread_mutex_unlock(&table_lock);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    computes_inside = argc == 2 && strcmp(argv[1], "inside") == 0;
    if (!computes_inside && (argc != 2 || strcmp(argv[1], "outside") != 0)) {
        fputs("usage: collatz inside|outside\n", stderr);
        return 2;
    }
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    thread_count = cpus < 2 ? 2 : cpus > MOST_THREADS ? MOST_THREADS : (uint32_t)cpus;

    pthread_t threads[MOST_THREADS];
    uint32_t indexes[MOST_THREADS];
    for (uint32_t i = 0; i < thread_count; i++) {
        indexes[i] = i;
        const int failure = pthread_create(&threads[i], NULL, work, &indexes[i]);
        if (failure != 0) {
            fprintf(stderr, "collatz: cannot start a thread: %s\n", strerror(failure));
            return 1;
        }
    }
    for (uint32_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);

    uint32_t longest = MOST_STEPS - 1;
    while (table[longest] == 0)
        longest--;
    printf("The longest sequence from a number up to %d has %" PRIu32 " steps.\n", NUMBERS,
           longest);
    return 0;
}
