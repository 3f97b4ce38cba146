/* An item takes 1 unit outside a critical section, and 4 inside. The section is never free, so an
 * item lasts 4, in which the cores work for 5: 3 of 8 are lost. */
#include "work.h"

int main(int argc, char **argv)
{
    (void)argv;
    const double inside = argc > 1 ? 0 : 4;
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 80; i++) {
        work(5 - inside);
#pragma omp critical /* contention */
        work(inside);
    }
    return 0;
}
