/* merge_sort COUNT: sorts random numbers, with a task for each half of more than a few thousand. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SERIAL_COUNT = 4096 };

// NOLINTNEXTLINE(misc-no-recursion)
static void sort(uint32_t *items, uint32_t *spare, size_t count)
{
    const size_t half = count / 2;
    if (count < 2)
        return;
    if (count > SERIAL_COUNT) {
#pragma omp task
        sort(items, spare, half);
#pragma omp task
        sort(items + half, spare + half, count - half);
#pragma omp taskwait
    } else {
        sort(items, spare, half);
        sort(items + half, spare + half, count - half);
    }
    size_t left = 0, right = half;
    for (size_t i = 0; i < count; i++)
        spare[i] = right == count || (left < half && items[left] <= items[right]) ? items[left++]
                                                                                  : items[right++];
    memcpy(items, spare, count * sizeof *items);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    const size_t count = strtoul(argv[1], NULL, 10);
    uint32_t *const items = calloc(2 * count, sizeof *items), seed = 1;
    for (size_t i = 0; i < count; i++)
        items[i] = seed = seed * 1664525 + 1013904223;
#pragma omp parallel
#pragma omp single
    sort(items, items + count, count);
    size_t sorted = 1;
    while (sorted < count && items[sorted - 1] <= items[sorted])
        sorted++;
    free(items);
    return sorted != count;
}
