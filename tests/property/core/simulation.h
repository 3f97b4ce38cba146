/* A random schedule of tasks on a few threads. It tallies what it does as it goes, tick by tick, by
 * the definitions in the docs, and shares no code with the model. */
#ifndef TESTS_PROPERTY_CORE_SIMULATION_H
#define TESTS_PROPERTY_CORE_SIMULATION_H

#include "writing.h"

enum { SITES = 4 };

enum { RUNNING, OVERHEAD, IDLE, WAITING, IN_GC, PREEMPTED, TRACING, STATES };
enum { CONVERTED, OVERFLOWED, DUD, GCD, FIZZLED, REMAINING, FATES };

/* Of the time from from_ns up to to_ns. */
struct tally {
    int64_t from_ns, to_ns;
    uint64_t events, created, fates[FATES], collections;
    int64_t stopped_ns;
    struct {
        int64_t state_ns[STATES];
        uint64_t tasks, steals;
    } threads[WRITING_THREADS];
    struct {
        uint64_t count;
        int64_t total_ns, max_ns;
    } sites[SITES + 1];
};

enum { WHOLE, PART, TALLIES };

/* Writes a trace, and returns how many threads it has. The part is chosen at random. */
uint32_t simulate(const char *path, uint32_t seed, struct tally tallies[TALLIES]);

#endif
