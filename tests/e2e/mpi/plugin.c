/* A library that a host opens for itself alone. Built with -O2, two of its calls are tail calls, so
 * their return addresses lie in the host. */
#include <mpi.h>
#include <stddef.h>

void begin(void);
int add_ranks(void);
void end(void);

void begin(void)
{
    MPI_Init(NULL, NULL);
}

int add_ranks(void)
{
    int rank = 0, sum = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

void end(void)
{
    MPI_Finalize();
}
