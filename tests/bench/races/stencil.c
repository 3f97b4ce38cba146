/* stencil SIDE STEPS: Jacobi's method on a square grid. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const long side = strtol(argv[1], NULL, 10), steps = strtol(argv[2], NULL, 10);
    double *const grids = calloc(2 * (size_t)(side * side), sizeof *grids);
    double *from = grids, *to = grids + side * side;
    for (long i = 0; i < side; i++)
        from[i] = to[i] = 1;
    for (long step = 0; step < steps; step++) {
#pragma omp parallel for
        for (long y = 1; y < side - 1; y++)
            for (long at = y * side + 1; at < (y + 1) * side - 1; at++)
                to[at] = (from[at - 1] + from[at + 1] + from[at - side] + from[at + side]) / 4;
        double *const next = from;
        from = to;
        to = next;
    }
    printf("%f\n", from[side + side / 2]);
    free(grids);
    return 0;
}
