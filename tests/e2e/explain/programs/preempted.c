/* Both threads of a team bind themselves to one CPU, and each has it for half of the time: 1 of 2
 * is lost. */
#include <sched.h>

#include "work.h"

int main(int argc, char **argv)
{
    (void)argv;
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET((size_t)sched_getcpu(), &here);
#pragma omp parallel /* preempted */
    {
        if (argc == 1)
            sched_setaffinity(0, sizeof here, &here);
        work(150);
    }
    return 0;
}
