/* One race for each usual cure. With an argument, it then ends in the way that this names. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

long total;
int *counts;

static void count(int index)
{
    counts[index] = 1; /* heap */
}

static int forget_to_wait(void)
{
    int result = 0;
#pragma omp task shared(result) /* spawn */
    result = 1;
    const int early = result;
#pragma omp taskwait
    return early;
}

int main(int argc, char **argv)
{
    int scratch = 0, items[8];
    counts = calloc(10, sizeof *counts); /* allocation */
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 8; i++) {
        total += i;
        scratch = i * i;
        items[i] = scratch;
    }
#pragma omp parallel
#pragma omp single
    {
#pragma omp task
        forget_to_wait();
#pragma omp task
        count(3); /* caller */
#pragma omp task
        items[0] = counts[3];
    }
    puts("the program's own output");
    fflush(stdout);
    if (argc > 1 && strcmp(argv[1], "crash") == 0)
        raise(SIGKILL);
    if (argc > 1 && strcmp(argv[1], "fork") == 0 && fork() == 0) {
#pragma omp parallel for schedule(dynamic)
        for (int i = 0; i < 8; i++)
            items[1] = i;
    }
    wait(NULL);
    return 3;
}
