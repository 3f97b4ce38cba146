/* Counts durations in log-linear buckets, for percentiles within 0.8% in bounded memory. */
#ifndef ANALYZER_BASE_HISTOGRAM_H
#define ANALYZER_BASE_HISTOGRAM_H

#include <stdint.h>

/* All zero is empty. */
struct histogram {
    uint64_t count;
    double total;
    int64_t min, max;
    uint64_t *buckets; /* those from first_bucket on that have been needed */
    uint32_t first_bucket, bucket_count;
};

void histogram_add(struct histogram *histogram, int64_t value); /* value >= 0 */
void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_finish(struct histogram *histogram);

/* By nearest rank: the least value that `percent` of the values do not exceed. 0 if empty. */
int64_t histogram_percentile(const struct histogram *histogram, uint32_t percent);

/* The least value that buckets[index] counts. Every power of two starts a bucket. */
int64_t histogram_bucket_floor(const struct histogram *histogram, uint32_t index);

#endif
