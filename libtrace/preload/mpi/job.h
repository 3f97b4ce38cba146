/* A job's start and end, in either of MPI's models: from MPI_Init to MPI_Finalize, or in sessions.
 * Calls are followed while any of these is open. Each function that takes a `result` ends the call,
 * and returns that. */
#ifndef EMBER_PRELOAD_MPI_JOB_H
#define EMBER_PRELOAD_MPI_JOB_H

#include "preload/mpi/call.h"

/* Call first in the wrapper of MPI_Init or MPI_Session_init, before its call begins. */
void job_open(void);

void job_begin_init(struct call *call);
int job_end_init(struct call *call, int result);
void job_begin_finalize(struct call *call);
int job_end_finalize(struct call *call, int result);

int job_end_session_init(struct call *call, int result, const MPI_Session *session);
void job_begin_session_finalize(struct call *call, const MPI_Session *session);
int job_end_session_finalize(struct call *call, int result);

#endif
