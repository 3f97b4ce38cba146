/* Makes up a program of tasks, runs it on a greedy scheduler one nanosecond at a time, and keeps
 * its own figures beside the trace. */
#ifndef TESTS_PROPERTY_EXPLAIN_SIMULATION_H
#define TESTS_PROPERTY_EXPLAIN_SIMULATION_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct simulation {
    uint32_t workers;
    bool suspends;   /* at a join; otherwise the worker waits, and runs other tasks meanwhile */
    int32_t skew_ns; /* the most by which a worker's clock is ahead */

    uint32_t tasks;
    int64_t work_ns, span_ns, elapsed_ns;
    uint64_t bytes;
};

/* Reads the first three fields and fills in the rest. Returns the lines of the trace. */
GString *simulate(struct simulation *simulation, GRand *random);

#endif
