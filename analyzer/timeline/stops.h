/* World stops in a picture. A thread that sits through very many of them with no event has one
 * slice for them all, so that threads and stops do not multiply. The stops are laid over that slice
 * here, from the process's own list. */
#ifndef ANALYZER_TIMELINE_STOPS_H
#define ANALYZER_TIMELINE_STOPS_H

#include "model/metadata.h"
#include "timeline/overview.h"

/* As columns_add(), but the time in the process's world stops goes to STATE_GC. */
void stops_add_to_columns(const struct process_metadata *process, struct columns *columns,
                          int64_t from_ns, int64_t to_ns, uint32_t channel);

/* Counts the threads that sit through each world stop, until an overview is told of them. */
struct stop_counts;

struct stop_counts *stop_counts_create(void);
void stop_counts_destroy(struct stop_counts *counts);

/* Counts a thread in every stop between two times, neither of which lies inside a stop. */
void stop_counts_add(struct stop_counts *counts, const struct process_metadata *process,
                     int64_t from_ns, int64_t to_ns, uint32_t channel);

/* Moves the counted threads' time in the stops from their channels to STATE_GC, and forgets them.
 */
void stop_counts_apply(struct stop_counts *counts, struct overview *overview);

#endif
