/* many_tasks COUNT: runs that many of each kind of task, and prints its peak memory in kilobytes.
 */
#include <emberline.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

long chained, counted, only_read = 1;

int main(int argc, char **argv)
{
    const long count = atol(argv[argc - 1]);
#pragma omp parallel
    {
#pragma omp for schedule(dynamic)
        for (long i = 0; i < count; i++) {
#pragma omp critical
            counted += only_read;
        }
#pragma omp single
        for (long i = 0; i < count; i++) {
#pragma omp task depend(inout : chained)
            chained += only_read;
            if (i % 100 == 0) {
#pragma omp taskwait
            }
        }
    }
    for (long i = 0; i < count; i++) {
        const ember_task task = EMBER_SPAWN("step");
        ember_task_run(task);
        chained += only_read;
        ember_task_done(task);
        ember_task_join(task, 0);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    fprintf(fopen("peak", "w"), "%ld\n", usage.ru_maxrss);
    return chained + counted != 3 * count;
}
