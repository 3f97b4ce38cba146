/* What libgomp's other constructs need of its tasks. `depend` is a list as in gomp_abi.h. */
#ifndef EMBER_PRELOAD_OPENMP_GOMP_TASK_H
#define EMBER_PRELOAD_OPENMP_GOMP_TASK_H

#include "preload/openmp/runtime.h"

void gomp_record_accesses(uint64_t ticks, uint64_t task, void *const *depend);

/* Begins a wait for dependences. Give the result to depend_wait_end(). */
ember_task gomp_depend_wait_begin(void *const *depend, const void *caller);

/* Has the runtime run a task that does nothing but order others. */
void gomp_spawn_empty(const struct runtime *runtime, void **depend, const void *caller);

#endif
