/* Names a group by its members' ranks in the job, on which all of them agree without a message.
 * Threads that may call MPI at once need tables_lock() for these functions. */
#ifndef EMBER_PRELOAD_MPI_GROUP_H
#define EMBER_PRELOAD_MPI_GROUP_H

#include <stdint.h>

#include "preload/mpi/abi.h"

/* `job` tells this job from others in the same trace. */
void groups_begin(uint64_t job);

/* The job's ranks are known from MPI_COMM_WORLD while that is valid, or else from any session. */
void groups_use_world(bool is_valid);
void groups_add_session(MPI_Session session);
void groups_remove_session(MPI_Session session);

/* The name of the whole job, which is never 0, and how many ranks it has. */
uint64_t groups_job_name(void);
int groups_job_size(void);

/* Also gives the group's size. 0 if a member is of another job. */
uint64_t group_name(MPI_Group group, int *size);

#endif
