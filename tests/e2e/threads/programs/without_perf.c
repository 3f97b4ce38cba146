/* without_perf COMMAND...: runs it with perf_event_open refused, as a container does. */
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../../support/filter.h"

int main(int argc, char **argv)
{
    if (argc > 1 && filter_one_call(SYS_perf_event_open, SECCOMP_RET_ERRNO | EPERM))
        execvp(argv[1], argv + 1);
    perror("without_perf");
    return 125;
}
