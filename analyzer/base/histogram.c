#include "base/histogram.h"

#include <glib.h>
#include <string.h>

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

static uint32_t shift_of(uint32_t bucket)
{
    return bucket < STEPS ? 0 : bucket / STEPS - 1;
}

void histogram_cover(struct histogram *histogram, uint32_t bucket)
{
    g_assert(bucket < (64 - HISTOGRAM_STEP_BITS) * STEPS); /* a later one holds negative values */
    const uint32_t old_first = histogram->bucket_count > 0 ? histogram->first_bucket : bucket;
    const uint32_t first = MIN(old_first, bucket);
    const uint32_t end = MAX(old_first + histogram->bucket_count, bucket + 1);
    uint64_t *buckets = g_new0(uint64_t, end - first);
    if (histogram->bucket_count > 0)
        memcpy(buckets + (old_first - first), histogram->buckets,
               histogram->bucket_count * sizeof *buckets);
    g_free(histogram->buckets);
    histogram->buckets = buckets;
    histogram->first_bucket = first;
    histogram->bucket_count = end - first;
}

void histogram_merge(struct histogram *into, const struct histogram *from)
{
    if (from->count == 0)
        return;
    histogram_count_in(into, from->first_bucket + from->bucket_count - 1, 0);
    for (uint32_t i = 0; i < from->bucket_count; i++)
        histogram_count_in(into, from->first_bucket + i, from->buckets[i]);
    into->min = into->count == 0 ? from->min : MIN(into->min, from->min);
    into->max = MAX(into->max, from->max);
    into->count += from->count;
    into->total += from->total;
}

void histogram_finish(struct histogram *histogram)
{
    g_free(histogram->buckets);
    *histogram = (struct histogram){0};
}

int64_t histogram_bucket_floor(const struct histogram *histogram, uint32_t index)
{
    const uint32_t bucket = histogram->first_bucket + index, shift = shift_of(bucket);
    return (int64_t)(bucket - shift * STEPS) << shift;
}

int64_t histogram_percentile(const struct histogram *histogram, uint32_t percent)
{
    const uint64_t rank = (histogram->count * percent + 99) / 100;
    if (rank >= histogram->count)
        return histogram->max;
    if (rank <= 1)
        return histogram->min;
    uint32_t index = 0;
    for (uint64_t seen = histogram->buckets[0]; seen < rank;)
        seen += histogram->buckets[++index];
    const int64_t middle = histogram_bucket_floor(histogram, index) +
                           (INT64_C(1) << shift_of(histogram->first_bucket + index)) / 2;
    return CLAMP(middle, histogram->min, histogram->max);
}
