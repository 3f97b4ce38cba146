/* False sharing: every core is busy, no thread waits, and still the program does not speed up.
 *
 * Tasks estimate pi by throwing darts, and each counts its hits in a counter of its own. Packed,
 * the counters share a cache line, which the cores take from each other at every hit. No single
 * trace can show that, but two can:
 *
 *     emberline record -o one.ember -- false-sharing -j 1 packed
 *     emberline record -o all.ember -- false-sharing packed
 *     emberline explain all.ember --baseline one.ember
 */
#include "random.h"
#include "spark/spark.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { TASKS = 16, DARTS_PER_TASK = 4000000 };

/* Many processors fetch cache lines in pairs, so padding takes two. */
enum { PADDED_BYTES = 128, PADDED_STRIDE = PADDED_BYTES / sizeof(uint32_t) };

/* Atomic, as a program's counters are when a progress display reads them. They order nothing. */
static alignas(PADDED_BYTES) _Atomic uint32_t counters[TASKS * PADDED_STRIDE];

struct throws {
    uint64_t seed;
    _Atomic uint32_t *hits;
};

static void throw_darts(void *data)
{
    const struct throws *job = data;
    uint64_t seed = job->seed;
    for (uint32_t i = 0; i < DARTS_PER_TASK; i++) {
        const double x = random_fraction(&seed), y = random_fraction(&seed);
        atomic_fetch_add_explicit(job->hits, x * x + y * y < 1, memory_order_relaxed);
    }
}

static int program(char **arguments)
{
    if (arguments[0] == NULL || arguments[1] != NULL)
        return SPARK_USAGE;
    const bool padded = strcmp(arguments[0], "padded") == 0;
    if (!padded && strcmp(arguments[0], "packed") != 0)
        return SPARK_USAGE;

    struct future *futures[TASKS];
    for (uint32_t i = 0; i < TASKS; i++) {
        const struct throws job = {.seed = i, .hits = &counters[padded ? i * PADDED_STRIDE : i]};
        futures[i] = future_new(throw_darts, &job, sizeof job);
        SPARK("throw darts", futures[i]);
    }

    uint32_t hits = 0;
    for (uint32_t i = TASKS; i-- > 0;) {
        const struct throws *job = FORCE(futures[i]);
        hits += *job->hits;
    }
    printf("pi is about %.3f\n", 4.0 * hits / (TASKS * DARTS_PER_TASK));
    return 0;
}

int main(int argc, char **argv)
{
    return SPARK_MAIN(argc, argv, "packed|padded", program);
}
