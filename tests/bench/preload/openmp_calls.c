/* openmp_calls CONSTRUCT: prints the nanoseconds that one use of an OpenMP construct takes. It is
 * the best of several rounds, so that the recorder's rings have grown to their size. */
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 60, DEPTH = 20, FIB_TASKS = 2 * (10946 - 1), MANY = 20000, FEW = 1000 };

static volatile uint64_t sink;

static int64_t fib(int32_t n)
{
    int64_t left = n, right = 0;
    if (n >= 2) {
#pragma omp task shared(left)
        left = fib(n - 1);
#pragma omp task shared(right)
        right = fib(n - 2);
#pragma omp taskwait
    }
    return left + right;
}

static int32_t tree(void)
{
#pragma omp parallel
#pragma omp single
    sink = (uint64_t)fib(DEPTH);
    return FIB_TASKS;
}

/* Few enough at a time that libgomp queues every one. */
static int32_t batches(void)
{
#pragma omp parallel
#pragma omp single
    for (int32_t batch = 0; batch < MANY / 50; batch++) {
        for (int32_t i = 0; i < 50; i++) {
#pragma omp task
            sink = 0;
        }
#pragma omp taskwait
    }
    return MANY;
}

static uint64_t compute(uint64_t x, int32_t steps)
{
    for (int32_t i = 0; i < steps; i++) {
        x = x * 6364136223846793005U + 1442695040888963407U;
        x ^= x >> 29;
    }
    return x;
}

/* About 5 microseconds each. */
static int32_t working(void)
{
#pragma omp parallel
#pragma omp single
    for (int32_t i = 0; i < FEW; i++) {
#pragma omp task
        sink = compute((uint64_t)i, 2400);
    }
    return FEW;
}

static int32_t regions(void)
{
    for (int32_t i = 0; i < FEW; i++) {
#pragma omp parallel
        sink = 0;
    }
    return FEW;
}

static int32_t barriers(void)
{
#pragma omp parallel
    for (int32_t i = 0; i < FEW; i++) {
#pragma omp barrier
    }
    return FEW;
}

static int32_t chunks(void)
{
#pragma omp parallel for schedule(monotonic : dynamic)
    for (int32_t i = 0; i < MANY; i++)
        __asm__ volatile("");
    return MANY;
}

static int32_t criticals(void)
{
    for (int32_t i = 0; i < MANY; i++) {
#pragma omp critical
        sink = 0;
    }
    return MANY;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int32_t (*run)(void); /* returns how many it used */
    } constructs[] = {
        {"tree", tree},           {"batches", batches},   {"working", working},
        {"regions", regions},     {"barriers", barriers}, {"chunks", chunks},
        {"criticals", criticals},
    };
    for (size_t i = 0; argc == 2 && i < sizeof constructs / sizeof constructs[0]; i++) {
        if (strcmp(constructs[i].name, argv[1]) != 0)
            continue;
        double best_ns = 0;
        for (int32_t round = 0; round < ROUNDS; round++) {
            const double start_s = omp_get_wtime();
            const int32_t uses = constructs[i].run();
            const double each_ns = (omp_get_wtime() - start_s) * 1e9 / uses;
            best_ns = round == 0 || each_ns < best_ns ? each_ns : best_ns;
        }
        return printf("%.2f\n", best_ns) < 0;
    }
    return 2;
}
