/* A step has a task of 40 units and one of 8. It lasts 40, and a core is empty for 32: 32 of 80 are
 * lost, in whichever order they start. */
#include "work.h"

int main(int argc, char **argv)
{
    (void)argv;
    const int parts = argc > 1 ? 20 : 1;
#pragma omp parallel
#pragma omp single
    for (int step = 0; step < 8; step++) {
        for (int i = 0; i < 2 * parts; i++) {
#pragma omp task /* imbalance */
            work((i < parts ? 40.0 : 8.0) / parts);
        }
#pragma omp taskwait
    }
    return 0;
}
