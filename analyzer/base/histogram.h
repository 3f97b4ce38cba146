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

/* A power of two has 64 buckets, so a bucket's middle is within 1/128 of all that it counts. */
enum { HISTOGRAM_STEP_BITS = 6 };

/* For the inline functions below: makes room for a bucket. */
void histogram_cover(struct histogram *histogram, uint32_t bucket);

static inline void histogram_count_in(struct histogram *histogram, uint32_t bucket, uint64_t count)
{
    if (bucket - histogram->first_bucket >= histogram->bucket_count)
        histogram_cover(histogram, bucket);
    histogram->buckets[bucket - histogram->first_bucket] += count;
}

/* The value must not be negative. This is inline, since every task comes through here. */
static inline void histogram_add(struct histogram *histogram, int64_t value)
{
    const uint32_t shift = (uint32_t)(63 - HISTOGRAM_STEP_BITS -
                                      __builtin_clzll((uint64_t)value | 1 << HISTOGRAM_STEP_BITS));
    histogram_count_in(histogram, (shift << HISTOGRAM_STEP_BITS) + (uint32_t)(value >> shift), 1);
    if (histogram->count++ == 0 || value < histogram->min)
        histogram->min = value;
    if (value > histogram->max)
        histogram->max = value;
    histogram->total += (double)value;
}

void histogram_merge(struct histogram *into, const struct histogram *from);
void histogram_finish(struct histogram *histogram);

/* By nearest rank: the least value that `percent` of the values do not exceed. 0 if empty. */
int64_t histogram_percentile(const struct histogram *histogram, uint32_t percent);

/* The least value that buckets[index] counts. Every power of two starts a bucket. */
int64_t histogram_bucket_floor(const struct histogram *histogram, uint32_t index);

#endif
