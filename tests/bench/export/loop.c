/* loop CHUNKS: one OpenMP loop, each of whose short iterations is a chunk. */
#include <stdint.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    const int64_t chunks = strtoll(argv[1], NULL, 10);
#pragma omp parallel for schedule(dynamic)
    for (int64_t i = 0; i < chunks; i++)
        for (int32_t step = 0; step < 200; step++)
            __asm__ volatile("");
    return 0;
}
