/* The calls that GCC made for a parallel loop before version 4.9. */
#include <stdbool.h>
#include <stdio.h>

void GOMP_parallel_loop_dynamic_start(void (*)(void *), void *, unsigned, long, long, long, long);
bool GOMP_loop_dynamic_next(long *from, long *to);
void GOMP_loop_end_nowait(void);
void GOMP_parallel_end(void);

static void body(void *sum)
{
    for (long from, to; GOMP_loop_dynamic_next(&from, &to);)
        __atomic_fetch_add((long *)sum, to - from, __ATOMIC_RELAXED);
    GOMP_loop_end_nowait();
}

int main(void)
{
    long sum = 0;
    GOMP_parallel_loop_dynamic_start(body, &sum, 3, 0, 100, 1, 10);
    body(&sum);
    GOMP_parallel_end();
    printf("%ld\n", sum);
    return 0;
}
