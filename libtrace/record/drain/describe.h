/* What the drainer says of a process as a whole. */
#ifndef EMBER_RECORD_DESCRIBE_H
#define EMBER_RECORD_DESCRIBE_H

#include "record/drain/drain.h"
#include "record/drain/lane.h"

/* A copy that the process cannot change, with every text ended. */
struct ember_process_facts ember_copy_facts(const struct ember_area *area);

/* These add events to a track's chunk. The first is process_begin and the cost of an event. */
void ember_describe_begin(struct ember_lane_context *context, struct ember_track *track,
                          const struct ember_process_facts *facts, int64_t time_ns);
void ember_describe_info(struct ember_output *output, struct ember_track *track, int64_t time_ns,
                         const char *key, const char *value);
void ember_describe_end(struct ember_output *output, struct ember_track *track,
                        const struct ember_ending *ending);

/* For the encoder: `user` is the area. */
ember_site_info ember_describe_site(void *user, uint32_t number);

/* Writes names for the sites from `first` on that are code, and returns the next number. */
uint32_t ember_describe_code(struct ember_output *output, const struct ember_drain_options *options,
                             uint32_t first);

#endif
