#ifndef TESTS_E2E_EXPLAIN_TWO_CPUS_H
#define TESTS_E2E_EXPLAIN_TWO_CPUS_H

#include <sched.h>

#include "support.h"

#define PROGRAMS "$SOURCE/tests/e2e/explain/programs"

/* Keeps the test, and all that it runs, to two CPUs. Skips it if there are not two. */
static inline void require_two_cpus(void)
{
    cpu_set_t cpus;
    assert_int_equal(sched_getaffinity(0, sizeof cpus, &cpus), 0);
    if (CPU_COUNT(&cpus) < 2)
        skip_because("this machine has only one CPU");
    for (size_t cpu = 0; CPU_COUNT(&cpus) > 2; cpu++)
        CPU_CLR(cpu, &cpus);
    assert_int_equal(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

#endif
