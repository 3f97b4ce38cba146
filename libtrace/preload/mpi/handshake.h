/* Finds out whether every rank has this preload, without an MPI message: a rank that lacks it would
 * never answer one, or would take it for the program's.
 *
 * In MPI_Init, the ranks publish their addresses to each other through PMIx. A rank with the
 * preload adds one entry of its own to that exchange. MPICH has its own client of the launcher
 * built in, where no entry can be added, so there the answer is always no. */
#ifndef EMBER_PRELOAD_MPI_HANDSHAKE_H
#define EMBER_PRELOAD_MPI_HANDSHAKE_H

#include <stdbool.h>

/* Before and after the real MPI_Init. The second returns whether every rank has the preload, and
 * all ranks that have it get the same answer. */
void handshake_begin(void);
bool handshake_end(int ranks);

/* The wrapper of a PMIx function, or NULL. */
void *handshake_wrapper(const char *name);

#endif
