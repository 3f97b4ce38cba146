/* Tells a job from others in the same trace, by what its launcher gives every rank alike. */
#ifndef EMBER_PRELOAD_MPI_LAUNCHER_H
#define EMBER_PRELOAD_MPI_LAUNCHER_H

#include <stdint.h>

/* The same number in every rank of the job. */
uint64_t launcher_job_hash(void);

#endif
