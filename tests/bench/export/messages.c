/* Prints the nanoseconds that one rank takes to pass a message to itself: a send and a receive with
 * no network, so that what recording adds stands out. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

enum { MESSAGES = 1000000 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int32_t value = 0;
    const double start_s = MPI_Wtime();
    for (int32_t i = 0; i < MESSAGES; i++) {
        MPI_Send(&i, 1, MPI_INT32_T, 0, 0, MPI_COMM_WORLD);
        MPI_Recv(&value, 1, MPI_INT32_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    printf("%.1f\n", (MPI_Wtime() - start_s) * 1e9 / MESSAGES);
    MPI_Finalize();
    return value != MESSAGES - 1;
}
