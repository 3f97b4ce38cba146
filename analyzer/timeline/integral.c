#include "timeline/integral.h"

/* Until the integral is sealed, a point's `rate` is a change of rate, and its `sum` is 1 where an
 * interval opens and -1 where one closes. */
void integral_add(struct integral *integral, struct interval when, double amount)
{
    if (when.to_ns <= when.from_ns || amount <= 0)
        return;
    const double rate = amount / (double)(when.to_ns - when.from_ns);
    *array_push(&integral->points) = (struct integral_point){when.from_ns, 1, rate};
    *array_push(&integral->points) = (struct integral_point){when.to_ns, -1, -rate};
}

static double sum_at(const struct integral_point *point, int64_t time_ns)
{
    return point->sum + point->rate * (double)(time_ns - point->time_ns);
}

void integral_seal(struct integral *integral)
{
    struct integral_point *points = integral->points.items;
    struct integral_point last = {0};
    double open = 0;

    if (integral->points.count == 0)
        return;
    qsort(points, integral->points.count, sizeof *points, by_leading_int64);
    for (size_t i = 0; i < integral->points.count; i++) {
        open += points[i].sum;
        /* With nothing open the rate is exactly 0, whatever rounding has left of it. */
        points[i] = last =
            (struct integral_point){points[i].time_ns, sum_at(&last, points[i].time_ns),
                                    open > 0 ? last.rate + points[i].rate : 0};
    }
}

void integral_finish(struct integral *integral)
{
    free(integral->points.items);
    *integral = (struct integral){0};
}

/* `passed` counts the points that are known to be at or before the time, and is brought up to it.
 */
static double sum_before(const struct integral *integral, int64_t time_ns, uint32_t *passed)
{
    const struct integral_point *rest = integral->points.items + *passed;
    const uint32_t left = (uint32_t)integral->points.count - *passed;
    uint32_t more = 0;

    if (left > 0 && rest->time_ns <= time_ns)
        BINARY_SEARCH(more, left, rest[more].time_ns <= time_ns);
    *passed += more;
    return *passed > 0 ? sum_at(&integral->points.items[*passed - 1], time_ns) : 0;
}

void integral_read(const struct integral *integral, const struct columns *columns, float *rates,
                   size_t stride)
{
    uint32_t passed = 0;
    float rate = 0;

    if (integral->points.count == 0)
        return;
    double before = sum_before(integral, columns->edges_ns[0], &passed);
    for (uint32_t i = 0; i < columns->count; i++) {
        const int64_t length_ns = columns->edges_ns[i + 1] - columns->edges_ns[i];
        const double after = sum_before(integral, columns->edges_ns[i + 1], &passed);

        if (length_ns > 0) /* an empty column looks like the one before */
            rate = (float)(MAX(after - before, 0) / (double)length_ns);
        rates[i * stride] += rate;
        before = after;
    }
}
