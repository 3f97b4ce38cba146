/* Switch records against the kernel's own count, however it treats an event that is parked. */
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/common/system.h"
#include "record/drain/switches.h"
#include "support.h"

enum { SLEEPS = 20 };

static enum kernel { AS_IT_IS, SILENT_IN_GROUPS, WITHOUT_GROUPS, LOSES_THE_LEADER } kernel;

enum verdict { ALL_TOLD, NOT_ALL_TOLD, REFUSED };

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
long __real_syscall(long number, ...);

long __wrap_syscall(long number, void *first, long b, long c, long d, long e, long f)
{
    const bool joins_group = number == SYS_perf_event_open && (int)d >= 0;
    if (joins_group && kernel == WITHOUT_GROUPS) {
        errno = EINVAL;
        return -1;
    }
    if (joins_group && kernel == SILENT_IN_GROUPS)
        ((struct perf_event_attr *)first)->disabled = 1;
    return __real_syscall(number, first, b, c, d, e, f);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static long count_sleeps(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static enum verdict watch_own_sleeps(void)
{
    struct ember_switches switches = {0};
    const long before_opening = count_sleeps();
    if (!ember_switches_open(&switches, ember_tid()))
        return REFUSED;
    if (kernel == LOSES_THE_LEADER && switches.leader != NULL)
        munmap(switches.leader, switches.page_bytes);

    const long first = count_sleeps();
    while (count_sleeps() < first + SLEEPS)
        usleep(100);
    long told = 0, away = 0;
    for (struct ember_switch record; ember_switches_take(&switches, INT64_MAX, &record);) {
        told += record.leaves && !record.preempted;
        away += record.leaves ? 1 : -1;
    }
    return told >= SLEEPS && told <= count_sleeps() - before_opening && away == 0 ? ALL_TOLD
                                                                                  : NOT_ALL_TOLD;
}

/* A process tries parking only once. */
static enum verdict verdict_with(enum kernel given)
{
    kernel = given;
    const pid_t child = fork();
    if (child == 0)
        _exit((int)watch_own_sleeps());
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return (enum verdict)WEXITSTATUS(status);
}

static void every_sleep_is_told_of(void **state)
{
    (void)state;
    const enum verdict usual = verdict_with(AS_IT_IS);
    if (usual == REFUSED)
        skip_because("this machine refuses perf_event_open");
    assert_int_equal(usual, ALL_TOLD);
    assert_int_equal(verdict_with(SILENT_IN_GROUPS), ALL_TOLD);
    assert_int_equal(verdict_with(WITHOUT_GROUPS), ALL_TOLD);
    assert_int_equal(verdict_with(LOSES_THE_LEADER), ALL_TOLD);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_sleep_is_told_of)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
