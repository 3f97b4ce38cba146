/* fibonacci N: two tasks for each call, and almost no data. */
#include <stdio.h>
#include <stdlib.h>

static long smallest = 2;

// NOLINTNEXTLINE(misc-no-recursion)
static long fibonacci(long n)
{
    long a = 0, b = 0;
    if (n < smallest)
        return n;
#pragma omp task shared(a)
    a = fibonacci(n - 1);
#pragma omp task shared(b)
    b = fibonacci(n - 2);
#pragma omp taskwait
    return a + b;
}

int main(int argc, char **argv)
{
    smallest = argc;
#pragma omp parallel
#pragma omp single
    printf("%ld\n", fibonacci(strtol(argv[argc - 1], NULL, 10)));
    return 0;
}
