/* A dynamic loop has 100 iterations of 2 units, and a last one of 200. They take 100 together and
 * 200 alone: 200 of 600 are lost, and none if the long one goes first. */
#include "work.h"

int main(int argc, char **argv)
{
    (void)argv;
    const int longest = argc > 1 ? 0 : 100;
#pragma omp parallel for schedule(dynamic) /* braking */
    for (int i = 0; i <= 100; i++)
        work(i == longest ? 200 : 2);
    return 0;
}
