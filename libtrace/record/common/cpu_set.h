/* A set of CPUs, and its list form, such as "0-3,8". */
#ifndef EMBER_RECORD_CPU_SET_H
#define EMBER_RECORD_CPU_SET_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { EMBER_MAX_CPUS = 8192 }; /* the most that Linux can be built for */

/* All zero is empty. */
struct ember_cpu_set {
    cpu_set_t parts[EMBER_MAX_CPUS / CPU_SETSIZE];
};

/* Replaces the set with the CPUs that a thread may run on. `tid` is 0 for the calling thread.
 * Returns false if the thread has ended. */
bool ember_cpu_set_read(struct ember_cpu_set *set, uint32_t tid);

void ember_cpu_set_add(struct ember_cpu_set *set, const struct ember_cpu_set *more);
void ember_cpu_set_add_list(struct ember_cpu_set *set, const char *list);
uint32_t ember_cpu_set_count(const struct ember_cpu_set *set);

/* Leaves the list empty if it does not fit. */
void ember_cpu_set_write_list(const struct ember_cpu_set *set, char *list, size_t size);

#endif
