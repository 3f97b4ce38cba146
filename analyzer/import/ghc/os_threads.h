/* One capability's OS threads, followed beside its events: see outside.h. */
#ifndef ANALYZER_IMPORT_GHC_OS_THREADS_H
#define ANALYZER_IMPORT_GHC_OS_THREADS_H

#include "import/ghc/conversion.h"

struct os_threads;

/* Gives each capability its part of conversion->outside, by the log's record of OS threads. */
void os_threads_assign(struct conversion *conversion);
void os_threads_destroy(struct os_threads *threads);

/* What the capability was doing meanwhile. */
enum capability_use { USE_IDLE, USE_COLLECTOR, USE_OTHER };

/* Whether there is anything to write before that time. */
bool os_threads_are_due(const struct os_threads *threads, int64_t time_ns);

/* Writes what happened between two of the capability's events to `row`, which is the capability's
 * thread. Call it for each idle time, and whenever something is due. */
void os_threads_follow(struct os_threads *threads, struct builder_thread *row, int64_t from_ns,
                       int64_t to_ns, enum capability_use use);

/* The same for the time from the capability's last event to the end of the process. */
void os_threads_finish(struct os_threads *threads, struct builder_thread *row, int64_t from_ns,
                       enum capability_use use);

/* A Haskell thread makes a safe foreign call, or runs again. */
void os_threads_begin_call(struct os_threads *threads, uint32_t haskell_thread, int64_t time_ns);
void os_threads_end_call(struct os_threads *threads, uint32_t haskell_thread, int64_t time_ns);

/* The most CPUs that all the runtime's OS threads wanted at once, if any ran foreign calls; or 0.
 */
uint32_t os_threads_peak_with_calls(const struct conversion *conversion);

#endif
