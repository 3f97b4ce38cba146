#include "preload/mpi/point.h"

#include "preload/mpi/table.h"

void point_send(struct call *call, MPI_Count count, MPI_Datatype type, int destination, int tag,
                MPI_Comm comm)
{
    const uint64_t channel = match_channel(call, comm, destination, tag);
    if (channel != 0)
        match_send(call, channel, buffer_bytes(count, type));
}

void point_plan_partitioned_send(struct call *call, MPI_Count count, MPI_Datatype type,
                                 int destination, int tag, MPI_Comm comm)
{
    const uint64_t channel = match_channel(call, comm, destination, tag);
    call->is_planning = true;
    if (channel != 0)
        match_send_partitioned(call, channel, buffer_bytes(count, type));
}

MPI_Status *point_begin_receive(const struct call *call, struct receiving *receiving, int source,
                                int tag, MPI_Comm comm, MPI_Status *status)
{
    receiving->receive = match_describe(comm_of(call, comm), source, tag);
    if (receiving->receive.comm == 0)
        return status;
    tables_lock();
    match_start(&receiving->receive);
    tables_unlock();
    MPI_Status *const passed = status != MPI_STATUS_IGNORE ? status : &receiving->own_status;
    receiving->status = passed;
    return passed;
}

/* A message that was too long for the buffer has been taken all the same. */
static bool has_taken(int result)
{
    int error_class = result;
    if (result != MPI_SUCCESS)
        NEXT(PMPI_Error_class)(result, &error_class);
    return error_class == MPI_SUCCESS || error_class == MPI_ERR_TRUNCATE;
}

int point_end_receive(struct call *call, struct receiving *receiving, int result, bool found)
{
    if (receiving->receive.comm != 0) {
        tables_lock();
        if (found && has_taken(result)) {
            match_set_status(&receiving->receive, receiving->status);
            match_count(call, &receiving->receive);
        }
        match_abandon(&receiving->receive);
        tables_unlock();
    }
    return call_end(call, result);
}

int point_end_probe(struct call *call, int result, bool found, MPI_Comm comm,
                    const MPI_Status *status)
{
    if (found)
        match_peek(call, comm, status);
    return call_end(call, result);
}
