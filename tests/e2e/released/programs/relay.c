/* MPI's rank 0 works for 50 ms and sends 1,000 bytes to rank 1, which then works for 50 ms. */
#include <mpi.h>

#include "work.h"

int main(int argc, char **argv)
{
    static char message[1000];
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1)
        MPI_Recv(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    work(50000);
    if (rank == 0)
        MPI_Send(message, sizeof message, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
