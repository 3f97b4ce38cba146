/* One thread's call-stack samples, as they go in among its other events. All of these do nothing
 * for a thread that is not sampled. */
#ifndef EMBER_RECORD_SAMPLES_H
#define EMBER_RECORD_SAMPLES_H

#include "record/drain/context.h"

/* All zero at first. */
struct ember_samples {
    const struct ember_sample_source *source;
    struct ember_sampled_thread *thread; /* or NULL */
    int64_t end_ns;                      /* later samples are not this thread's */
};

/* The thread is sampled if the run takes samples, and its window is open. */
void ember_samples_begin(struct ember_samples *samples, const struct ember_drain_context *context,
                         uint32_t tid, int64_t begin_ns);
void ember_samples_finish(struct ember_samples *samples);

/* These three are as in ember_sample_source. */
int64_t ember_samples_collect(struct ember_samples *samples);
int64_t ember_samples_next_ns(const struct ember_samples *samples);
int64_t ember_samples_stops(const struct ember_samples *samples);

void ember_samples_move_first(struct ember_samples *samples, struct ember_output *output,
                              struct ember_track *track);

#endif
