/* What the programs with a known fault share. Each marks the line that explain should name with the
 * cause, and does the arithmetic for two cores in its first comment. Given any argument, some of
 * them follow explain's advice. */
#ifndef TESTS_E2E_EXPLAIN_WORK_H
#define TESTS_E2E_EXPLAIN_WORK_H

#include <stdint.h>
#include <stdlib.h>

/* A unit is a chain of multiplications that takes about a millisecond, and touches no memory. */
__attribute__((noinline, unused)) static void work(double units)
{
    uint64_t value = 3;
    for (int64_t left = (int64_t)(units * 600000); left > 0; left--) {
        value = value * value + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

static inline int thread_count(void)
{
    const char *count = getenv("OMP_NUM_THREADS");
    return count != NULL && count[0] == '1' ? 1 : 2;
}

#endif
