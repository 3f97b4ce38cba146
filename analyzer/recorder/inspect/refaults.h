/* Tells whether a process's page faults add to its memory, or bring back what it gave up. The first
 * touch of new memory raises the most that the process has had resident, and the others do not. */
#ifndef ANALYZER_RECORDER_INSPECT_REFAULTS_H
#define ANALYZER_RECORDER_INSPECT_REFAULTS_H

#include <stdbool.h>
#include <stdint.h>

/* All zero at the start of a program. */
struct refaults {
    int64_t peak_pages;
    int64_t faults, growth_pages; /* sums in which older readings count for less */
    int64_t faded_ns;
};

/* `new_faults` are one thread's since its last reading. `resident_pages` are the process's. */
void refaults_add_reading(struct refaults *refaults, int64_t now_ns, int64_t new_faults,
                          int64_t resident_pages);

/* Whether most of the latest faults added nothing. */
bool refaults_prevail(const struct refaults *refaults);

#endif
