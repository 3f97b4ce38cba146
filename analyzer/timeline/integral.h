/* Adds up amounts that are each spread evenly over an interval, such as lost time, and tells how
 * much falls in any column. Intervals may overlap, and come in any order. The cost of reading
 * follows the columns, and not the intervals. */
#ifndef ANALYZER_TIMELINE_INTEGRAL_H
#define ANALYZER_TIMELINE_INTEGRAL_H

#include "timeline/columns.h"

struct integral_point {
    int64_t time_ns;
    double sum;  /* of all before this time */
    double rate; /* for each nanosecond, up to the next point */
};

/* All zero is empty. Once sealed it never changes, and any thread may read it. */
struct integral {
    EMBER_ARRAY(struct integral_point) points;
};

void integral_add(struct integral *integral, struct interval when, double amount);
void integral_seal(struct integral *integral);
void integral_finish(struct integral *integral);

/* Adds each column's mean rate to rates[column * stride]. */
void integral_read(const struct integral *integral, const struct columns *columns, float *rates,
                   size_t stride);

#endif
