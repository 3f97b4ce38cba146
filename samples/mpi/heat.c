/* Heat spreads along a rod, of which each rank holds one part. At every step, neighbours swap the
 * temperatures at their ends. One rank also does some book-keeping before it sends, and so holds up
 * all the others.
 *
 *     mpirun -n 4 emberline record -o run-%r.ember -- ./heat [LATE_RANK]
 *     emberline explain run-*.ember
 *
 * The late rank is 2 unless another is named. With -1 there is none. */
#include <inttypes.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 100000, STEPS = 40, AUDIT_PASSES = 12 };

/* Cells 0 and CELLS + 1 are copies of the neighbours' ends. */
static double rods[2][CELLS + 2];

static void diffuse(const double *now, double *next)
{
    for (int32_t i = 1; i <= CELLS; i++)
        next[i] = now[i] + 0.25 * (now[i - 1] - 2 * now[i] + now[i + 1]);
}

/* Far more work than a step, and of no use to the neighbours who wait for it. */
static double audit(const double *rod)
{
    double entropy = 0;
    for (int32_t pass = 1; pass <= AUDIT_PASSES; pass++)
        for (int32_t i = 1; i <= CELLS; i++)
            entropy += log(rod[i] + pass);
    return entropy;
}

static void swap_ends(double *rod, int left, int right)
{
    MPI_Request requests[4];
    MPI_Irecv(&rod[0], 1, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(&rod[CELLS + 1], 1, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[1]);
    const int neighbours[2] = {left, right};
    const double *const ends[2] = {&rod[1], &rod[CELLS]};
    for (int32_t i = 0; i < 2; i++)
        MPI_Isend(ends[i], 1, MPI_DOUBLE, neighbours[i], 0, MPI_COMM_WORLD, &requests[2 + i]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const int64_t late_rank = argc > 1 ? strtol(argv[1], NULL, 10) : 2;
    const int left = rank > 0 ? rank - 1 : MPI_PROC_NULL;
    const int right = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;

    for (int32_t i = 1; i <= CELLS; i++)
        rods[0][i] = 100.0 / (rank + 1);
    double sums[2] = {0, 0}; /* of heat, and of entropy */
    for (int32_t step = 0; step < STEPS; step++) {
        if (rank == late_rank)
            sums[1] += audit(rods[step % 2]);
        swap_ends(rods[step % 2], left, right);
        diffuse(rods[step % 2], rods[(step + 1) % 2]);
    }
    for (int32_t i = 1; i <= CELLS; i++)
        sums[0] += rods[STEPS % 2][i];

    double totals[2] = {0, 0};
    MPI_Reduce(sums, totals, 2, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    /* Each boundary is crossed both ways at each step, and each rank but the first reports once. */
    const uint64_t sent_bytes = (uint64_t)(ranks - 1) * (2 * sizeof(double) * STEPS + sizeof sums);
    if (rank == 0)
        printf("heat %.1f, entropy %.1f, %" PRIu64 " bytes sent\n", totals[0], totals[1],
               sent_bytes);
    MPI_Finalize();
    return 0;
}
