#include "timeline/overview.h"

uint32_t bucket_shift(int64_t length_ns, uint32_t count)
{
    uint32_t shift = 0;
    while (length_ns >> shift >= count)
        shift++;
    return shift;
}

void overview_init(struct overview *overview, int64_t begin_ns, int64_t end_ns, uint32_t count)
{
    overview->begin_ns = begin_ns;
    overview->shift = bucket_shift(end_ns - begin_ns, count);
    overview->count = (uint32_t)((end_ns - begin_ns) >> overview->shift) + 1;
    overview->parts = g_new0(struct overview_totals, overview->count);
    overview->steps = g_new0(struct overview_totals, overview->count);
}

void overview_finish(struct overview *overview)
{
    g_free(overview->parts);
    g_free(overview->steps);
}

void overview_sum(const struct overview *overview, GArray *sums)
{
    struct overview_totals sum = {0}, covering = {0};

    g_array_append_val(sums, sum);
    for (uint32_t i = 0; i < overview->count; i++) {
        for (uint32_t channel = 0; channel < CHANNEL_ABSENT; channel++) {
            covering.ns[channel] += overview->steps[i].ns[channel];
            sum.ns[channel] +=
                overview->parts[i].ns[channel] + (covering.ns[channel] << overview->shift);
        }
        g_array_append_val(sums, sum);
    }
}

/* Moves an edge back to a bucket's start, and returns the totals before it. */
static const struct overview_totals *snap(const GArray *sums, int64_t begin_ns, uint32_t shift,
                                          int64_t *edge_ns)
{
    if (*edge_ns <= begin_ns)
        return &g_array_index(sums, struct overview_totals, 0);
    const int64_t bucket = (*edge_ns - begin_ns) >> shift;
    *edge_ns = begin_ns + (bucket << shift);
    return &g_array_index(sums, struct overview_totals, MIN(bucket, sums->len - 1));
}

bool overview_read(const GArray *sums, int64_t begin_ns, uint32_t shift, struct columns *columns)
{
    if (columns->step_ns >> shift == 0)
        return false;
    for (struct column *column = columns->at; column < columns->at + columns->count; column++) {
        const struct overview_totals *before = snap(sums, begin_ns, shift, &column->from_ns);
        const struct overview_totals *after = snap(sums, begin_ns, shift, &column->to_ns);
        for (uint32_t channel = 0; channel < CHANNEL_ABSENT; channel++)
            column->ns[channel] = (int64_t)(after->ns[channel] - before->ns[channel]);
    }
    return true;
}
