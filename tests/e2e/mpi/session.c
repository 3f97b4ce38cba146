/* Two ranks use what came with MPI 4, in a session and without MPI_Init. Each comment gives the
 * bytes that reach the other rank. */
#include <mpi.h>

static char out[4000], in[4000];

static void run_twice(MPI_Request *request, int ready_count)
{
    for (int i = 0; i < 2; i++) {
        MPI_Start(request);
        if (ready_count > 0) {
            MPI_Pready(0, *request);
            MPI_Pready_range(1, ready_count - 1, *request);
        }
        MPI_Wait(request, MPI_STATUS_IGNORE);
    }
    MPI_Wait(request, MPI_STATUS_IGNORE); /* It is inactive, so this awaits nothing. */
    MPI_Request_free(request);
}

static void exchange(MPI_Comm comm)
{
    int rank = 0;
    MPI_Request request;
    MPI_Comm_rank(comm, &rank);
    const int other = 1 - rank;

    MPI_Allreduce_init(out, in, 1, MPI_INT, MPI_SUM, comm, MPI_INFO_NULL, &request);
    run_twice(&request, 0); /* 2 x 2 x 4 */

    MPI_Isendrecv(out, 100, MPI_BYTE, other, 5, in, 100, MPI_BYTE, other, 5, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* 2 x 100 */

    if (rank == 0)
        MPI_Psend_init(out, 4, 1000, MPI_BYTE, other, 5, comm, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(in, 4, 1000, MPI_BYTE, other, 5, comm, MPI_INFO_NULL, &request);
    run_twice(&request, rank == 0 ? 4 : 0); /* 2 x 4 x 1,000 */

#if MPI_VERSION >= 4
    static const MPI_Count counts[] = {30, 20};
    static const MPI_Aint places[] = {0, 100};
    MPI_Allgatherv_c(out, counts[rank], MPI_BYTE, in, counts, places, MPI_BYTE, comm); /* 50 */
#endif
}

int main(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    for (int twin = 0; twin < 2; twin++) {
        MPI_Comm comm;
        MPI_Comm_create_from_group(group, "twin", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
        exchange(comm);
        MPI_Comm_free(&comm);
    }
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
    return 0;
}
