/* Tells a thread that spins on MPI_Test or MPI_Iprobe from one that works between its polls, and
 * records a spin, once it is over, as one wait. */
#ifndef EMBER_PRELOAD_MPI_SPIN_H
#define EMBER_PRELOAD_MPI_SPIN_H

#include <stdbool.h>

/* Around each poll. */
void spin_enter(const void *caller);
void spin_leave(bool found);

/* The thread has turned to something else. */
void spin_end(void);

#endif
