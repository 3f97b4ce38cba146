#ifndef TESTS_E2E_RELEASED_POOL_FIGURES_H
#define TESTS_E2E_RELEASED_POOL_FIGURES_H

#include "support.h"

/* For a shell: the folder that `freeze` made of the first release. */
#define RELEASED "\"$SOURCE\"/tests/e2e/released/0.1.0"

/* Checks the counts that follow from the source of programs/pool.c, in a recording of it. */
void check_pool_counts(const char *trace, uint32_t job_count);

#endif
