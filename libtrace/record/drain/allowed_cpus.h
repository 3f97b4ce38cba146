/* Keeps a process's facts up to date with the CPUs that it could use: those that the drainer, and
 * so `record`, was allowed, and those of each of its threads.
 *
 * The first thread's alone would be too few. An OpenMP runtime may bind that thread to one CPU
 * before the recorder starts, and then bind each worker to another. */
#ifndef EMBER_RECORD_ALLOWED_CPUS_H
#define EMBER_RECORD_ALLOWED_CPUS_H

#include "record/drain/context.h"

/* Call once the context has its facts. */
void ember_allowed_cpus_begin(struct ember_drain_context *context);

/* Adds the CPUs that one of the process's threads may run on now. */
void ember_allowed_cpus_add(struct ember_drain_context *context, uint32_t tid);

/* Writes `info` events for the CPUs, if there are more than the process_begin said. */
void ember_allowed_cpus_describe(struct ember_drain_context *context, struct ember_track *track,
                                 int64_t time_ns);

#endif
