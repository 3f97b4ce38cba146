/* The states of all threads together, in equal buckets, so that a wide view of the activity costs
 * the same for any number of threads. Slices may come in any order. */
#ifndef ANALYZER_TIMELINE_OVERVIEW_H
#define ANALYZER_TIMELINE_OVERVIEW_H

#include "timeline/columns.h"

/* The sums may wrap around, which leaves their differences right. */
struct overview_totals {
    uint64_t ns[CHANNEL_ABSENT];
};

struct overview {
    int64_t begin_ns;
    uint32_t shift, count;
    struct overview_totals *parts; /* of slices that start or end in the bucket */
    struct overview_totals *steps; /* how many more slices cover it than the one before */
};

/* The least shift that cuts an interval, both ends included, into at most `count` buckets. */
uint32_t bucket_shift(int64_t length_ns, uint32_t count);

void overview_init(struct overview *overview, int64_t begin_ns, int64_t end_ns, uint32_t count);
void overview_finish(struct overview *overview);

/* Adds a slice of so many threads. A negative number takes one back. */
static inline void overview_add(struct overview *overview, int64_t from_ns, int64_t to_ns,
                                uint32_t channel, int64_t threads)
{
    const uint64_t from = (uint64_t)(from_ns - overview->begin_ns);
    const uint64_t to = (uint64_t)(to_ns - overview->begin_ns);
    const uint64_t first = from >> overview->shift, last = to >> overview->shift;
    const uint64_t weight = (uint64_t)threads;

    if (first == last) {
        overview->parts[first].ns[channel] += weight * (to - from);
        return;
    }
    overview->parts[first].ns[channel] += weight * (((first + 1) << overview->shift) - from);
    overview->parts[last].ns[channel] += weight * (to - (last << overview->shift));
    overview->steps[first + 1].ns[channel] += weight;
    overview->steps[last].ns[channel] -= weight;
}

/* Appends to `sums` the totals before each bucket, and after the last. */
void overview_sum(const struct overview *overview, GArray *sums);

/* Fills the columns from those sums, unless they are narrower than a bucket. */
bool overview_read(const GArray *sums, int64_t begin_ns, uint32_t shift, struct columns *columns);

#endif
