/* Only OpenMP's barriers and dependences order these accesses. With an argument, one is missing. */
#include <omp.h>
#include <stdio.h>

static int cells[2], total;

int main(int argc, char **argv)
{
#pragma omp parallel num_threads(2)
    {
        cells[omp_get_thread_num()] = 1;
#pragma omp barrier
#pragma omp single
        for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : total)
            total += cells[i % 2];
        }
        if (argc > 1 && argv[1] != NULL)
            cells[0] = omp_get_thread_num();
    }
    printf("%d\n", total);
    return 0;
}
