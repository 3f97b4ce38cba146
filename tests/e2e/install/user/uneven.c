/* Knows nothing of emberline, so only a preload can record its parallel loop, which is uneven. */
int main(void)
{
#pragma omp parallel for schedule(static) num_threads(2)
    for (int row = 0; row < 100; row++)
        for (volatile int column = 0; column < row * row * 300; column++)
            continue;
    return 0;
}
