/* The events of parallel regions, and of the constructs by which a team divides its work.
 * Loops, `single` and barriers outside any parallel region divide nothing, and leave no event. */
#ifndef EMBER_PRELOAD_OPENMP_TEAM_H
#define EMBER_PRELOAD_OPENMP_TEAM_H

#include "preload/openmp/construct.h"

/* Call on the thread that opens a parallel region. fork_begin() returns the region's id. */
uint64_t fork_begin(ember_site site, const void *code);
void fork_end(void);

/* Call on each thread of the team. An implicit task ends when its thread reaches the region's last
 * barrier. No runtime tells a pooled thread when that barrier is over, so it is idle from there. */
void implicit_task_begin(uint64_t region, ember_site site, uint32_t threads, bool opener);
void implicit_task_end(void);

/* Opens and closes a construct inside an explicit or implicit task. */
void region_begin(uint64_t ticks, uint32_t kind, ember_site site);
void region_end(uint64_t ticks);

/* Code from GCC does not say where a `single` ends, so the next construct ends it too. */
void single_begin(ember_site site);
void single_end(uint64_t ticks);

/* As omp_get_schedule() numbers them. */
enum schedule { SCHEDULE_RUNTIME, SCHEDULE_STATIC, SCHEDULE_DYNAMIC, SCHEDULE_GUIDED };

struct loop {
    uint32_t kind; /* EMBER_REGION_LOOP or EMBER_REGION_SECTIONS */
    enum schedule schedule;
    uint64_t start, step; /* in two's complement */
    bool downward;
    bool merges; /* a team of one is given all its chunks as one */
};

/* Sections as libgomp hands them out. */
extern const struct loop numbered_sections;

void loop_begin(const struct loop *loop, ember_site site);
void loop_end(void);

/* The thread takes the values from `from` up to, but without, `to`. */
void loop_chunk(uint64_t from, uint64_t to);

void barrier_begin(const void *caller);

/* `met` is false if the thread turned out not to be at a barrier. */
void barrier_end(bool met);

#endif
