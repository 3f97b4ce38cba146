/* Counts the ways to place N queens, with an OpenMP task for each choice. It has a race: on one
 * thread it is always right, and on several it now and then loses a solution. docs/races.md shows
 * how to find and fix that. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_SIZE = 16 };

static uint64_t solutions;

/* Each mask has a bit for each square of the next row that an earlier queen attacks. */
// NOLINTNEXTLINE(misc-no-recursion): once for each row
static void place(uint32_t row, uint32_t columns, uint32_t left, uint32_t right)
{
    if (columns == row)
        solutions++;
    for (uint32_t open = row & ~(columns | left | right); open != 0; open &= open - 1) {
        const uint32_t queen = open & -open;
#pragma omp task
        place(row, columns | queen, (left | queen) << 1, (right | queen) >> 1);
    }
}

int main(int argc, char **argv)
{
    const long size = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (size < 1 || size > MAX_SIZE) {
        fprintf(stderr, "usage: queens SIZE, from 1 to %d\n", MAX_SIZE);
        return 2;
    }
#pragma omp parallel
#pragma omp single
    place((1U << size) - 1, 0, 0, 0);
    printf("%llu solutions\n", (unsigned long long)solutions);
    return 0;
}
