/* Recursive tasks with a cut-off. Lower it, and the sparks cost more than the work that they hold:
 *
 *     emberline record -- fibonacci 42 25     a few thousand tasks of useful size
 *     emberline record -- fibonacci 32 4      a million tasks of a few nanoseconds
 */
#include "spark/spark.h"

#include <inttypes.h>
#include <stdio.h>

enum { MAX_N = 93 }; /* the last whose value fits in 64 bits */

struct fibonacci {
    uint32_t n, cutoff;
    uint64_t value;
};

static uint64_t serial_fibonacci(uint32_t n)
{
    return n < 2 ? n : serial_fibonacci(n - 1) + serial_fibonacci(n - 2);
}

static void fibonacci(void *data)
{
    struct fibonacci *job = data;
    if (job->n <= job->cutoff) {
        job->value = serial_fibonacci(job->n);
        return;
    }

    const struct fibonacci larger = {.n = job->n - 1, .cutoff = job->cutoff};
    struct future *future = future_new(fibonacci, &larger, sizeof larger);
    SPARK("fibonacci", future);

    struct fibonacci smaller = {.n = job->n - 2, .cutoff = job->cutoff};
    fibonacci(&smaller);

    const struct fibonacci *result = FORCE(future);
    job->value = result->value + smaller.value;
}

static int program(char **arguments)
{
    if (arguments[0] == NULL || arguments[1] == NULL || arguments[2] != NULL)
        return SPARK_USAGE;
    struct fibonacci job = {.n = spark_parse_count(arguments[0], MAX_N),
                            .cutoff = spark_parse_count(arguments[1], MAX_N)};
    if (job.n == 0 || job.cutoff == 0)
        return SPARK_USAGE;

    fibonacci(&job);
    printf("fibonacci(%" PRIu32 ") = %" PRIu64 "\n", job.n, job.value);
    return 0;
}

int main(int argc, char **argv)
{
    return SPARK_MAIN(argc, argv, "N CUTOFF", program);
}
