/* The waits of MPI-IO. Each of these comes before the real call. */
#ifndef EMBER_PRELOAD_MPI_FILE_H
#define EMBER_PRELOAD_MPI_FILE_H

#include "preload/mpi/comm.h"

/* For a call that no other rank takes part in. */
void file_wait_alone(struct call *call);

/* For a collective call. Like comm_meet(), it returns the round. */
uint64_t file_meet(struct call *call, struct comm *comm);

/* For the two halves of a split collective. */
void file_begin_split(struct call *call, MPI_File file);
void file_end_split(struct call *call, MPI_File file);

void file_close(struct call *call, const MPI_File *file);

#endif
