#include "preload/mpi/file.h"

static bool is_alone(const struct comm *comm)
{
    return comm == NULL || comm->peers == 1;
}

/* The object is any but 0: a wait for I/O on nothing is the library's start or end. */
void file_wait_alone(struct call *call)
{
    call_wait_on(call, EMBER_REASON_IO, UINT32_MAX);
}

/* The time after the last rank has arrived goes to moving data, so the wait is no barrier's. */
static void wait_with(struct call *call, const struct comm *comm)
{
    if (is_alone(comm))
        file_wait_alone(call);
    else
        call_wait(call, EMBER_REASON_MESSAGE);
}

uint64_t file_meet(struct call *call, struct comm *comm)
{
    const uint64_t round = comm_arrive(call, comm);
    wait_with(call, comm);
    return round;
}

void file_begin_split(struct call *call, MPI_File file)
{
    struct comm *const comm = comm_of_file(call, file);
    if (!is_alone(comm))
        call_post(call, comm_next_round(comm), 0);
    wait_with(call, comm);
}

/* No other collective call on the file may come between the two halves. */
void file_end_split(struct call *call, MPI_File file)
{
    const struct comm *const comm = comm_of_file(call, file);
    if (!is_alone(comm))
        call_await(call, comm_round(comm));
    wait_with(call, comm);
}

void file_close(struct call *call, const MPI_File *file)
{
    if (file == NULL)
        return;
    file_meet(call, comm_of_file(call, *file));
    comm_forget_file(*file);
}
