/* Finds out whether every rank has this preload, without an MPI message: a rank that lacks it would
 * never answer one, or would take it for the program's.
 *
 * In MPI_Init, the ranks publish their addresses to each other through PMIx. A rank with the
 * preload adds one entry of its own to that exchange. */
#ifndef EMBER_PRELOAD_MPI_ROLL_H
#define EMBER_PRELOAD_MPI_ROLL_H

#include <stdbool.h>

/* Before and after the real MPI_Init. All ranks that have the preload get the same answer. */
void roll_open(void);
bool roll_is_full(int ranks);

/* The name that the launcher gave the job, or an empty one. */
const char *roll_job_name(void);

#endif
