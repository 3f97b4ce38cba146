/* How many cores were lost at each time, and to which finding. It follows a run of `explain`: give
 * it each interval, then each group, and then seal it. After that any thread may read it. */
#ifndef ANALYZER_TIMELINE_LOST_CORES_H
#define ANALYZER_TIMELINE_LOST_CORES_H

#include "analysis/explain/explain.h"
#include "timeline/integral.h"

/* The losses of one finding, or all those of one cause that are in no finding. */
struct loss_layer {
    enum cause cause;
    uint32_t finding; /* or NO_FINDING */
    struct integral cores;
};

struct lost_cores {
    EMBER_ARRAY(struct loss_layer) layers; /* the costliest group's first */
    /* 0, unless there were so many losses that those closer than this were joined. */
    int64_t grain_ns;

    /* Private. */
    EMBER_ARRAY(struct timed_loss) losses;
    GArray *entries;
    size_t join_count;
};

void lost_cores_init(struct lost_cores *lost);
void lost_cores_finish(struct lost_cores *lost);

void lost_cores_add_interval(struct lost_cores *lost, const struct cause_interval *interval);
void lost_cores_add_group(struct lost_cores *lost, const struct loss_group *group);
void lost_cores_seal(struct lost_cores *lost);

#endif
