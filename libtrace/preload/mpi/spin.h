/* Tells a thread that spins on MPI_Test or MPI_Iprobe from one that works between its polls, and
 * records a spin, once it is over, as one wait. */
#ifndef EMBER_PRELOAD_MPI_SPIN_H
#define EMBER_PRELOAD_MPI_SPIN_H

#include "record/emit.h"

/* A thread's latest run of polls. Times are in ticks. */
struct spin {
    uint64_t polls;
    uint64_t began, entered, left;
    uint64_t quickest, long_gaps;
    ember_site site;
};

/* Around each poll. */
void spin_enter(const void *caller);
void spin_leave(bool found);

/* The thread has turned to something else. */
void spin_end(void);

#endif
