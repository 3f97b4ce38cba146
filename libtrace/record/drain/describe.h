/* What the drainer says of a process as a whole. */
#ifndef EMBER_RECORD_DESCRIBE_H
#define EMBER_RECORD_DESCRIBE_H

#include "record/drain/context.h"

/* A copy that the process cannot change, with every text ended. */
struct ember_process_facts ember_copy_facts(const struct ember_area *area);

/* These add events to a track's chunk. `clock` is the name of what stamps the events. */
void ember_describe_begin(struct ember_output *output, struct ember_track *track, int64_t time_ns,
                          const struct ember_process_facts *facts, const char *clock,
                          uint32_t classes);
void ember_describe_unseen(struct ember_output *output, struct ember_track *track, int64_t time_ns,
                           const struct ember_unseen *unseen);
void ember_describe_info(struct ember_output *output, struct ember_track *track, int64_t time_ns,
                         const char *key, const char *value);
void ember_describe_end(struct ember_output *output, struct ember_track *track,
                        const struct ember_ending *ending);

/* An image's process_begin, with the cost of an event or the reason that it has none. */
void ember_describe_image(struct ember_drain_context *context, struct ember_track *track,
                          int64_t time_ns);

/* What the recorder inside an image could not record. */
void ember_describe_shortfalls(struct ember_drain_context *context, struct ember_track *track,
                               int64_t time_ns, uint32_t ringless_count);

/* For the encoder: `user` is the struct ember_shared. */
ember_site_info ember_describe_site(void *user, uint32_t number);

/* Writes names for the sites from `first` on that are code, and returns the next number. */
uint32_t ember_describe_code(struct ember_output *output, const struct ember_drain_options *options,
                             uint32_t first);

/* What `record` cost an image that has ended, and the CPU time that it has used itself. */
void ember_describe_costs(struct ember_drain_context *context, struct ember_track *track,
                          const struct ember_ending *ending, int64_t exit_wait_ns);

#endif
