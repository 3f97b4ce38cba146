/* What the MPI preload keeps for each thread that calls MPI. It is on the heap, since thread-local
 * variables take their room from every thread's stack. */
#ifndef EMBER_PRELOAD_MPI_THREAD_H
#define EMBER_PRELOAD_MPI_THREAD_H

#include "preload/backtrace.h"
#include "preload/mpi/spin.h"

struct mpi_thread {
    bool in_call;
    bool knows_stack;
    struct spin spin;
    struct site_cache sites;
};

/* Never NULL during a call that is followed. */
extern THREAD_LOCAL struct mpi_thread *this_thread;

/* Creates `this_thread`, which lasts until the thread ends. False if there is no memory. */
bool this_thread_create(void);

#endif
