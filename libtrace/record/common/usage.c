#include "record/common/usage.h"

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

static bool read_schedstat(const char *path, struct ember_thread_reading *reading)
{
    char text[96];
    ember_read_file(path, text, sizeof text);
    const char *at = text;
    const int64_t cpu_ns = ember_scan_number(&at);
    const int64_t ready_ns = ember_scan_number(&at);
    const int64_t timeslices = ember_scan_number(&at);
    /* A kernel that keeps no such statistics prints zeros. */
    if (timeslices <= 0)
        return false;
    reading->usage.cpu_ns = cpu_ns;
    reading->usage.ready_ns = ready_ns;
    reading->timeslices = timeslices;
    return true;
}

int64_t ember_own_ready_ns(void)
{
    struct ember_thread_reading reading = {.usage.ready_ns = -1};
    read_schedstat("/proc/thread-self/schedstat", &reading);
    return reading.usage.ready_ns;
}

struct ember_usage ember_own_usage(void)
{
    struct rusage usage = {0};
    struct timespec cpu = {0};
    getrusage(RUSAGE_THREAD, &usage);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    return (struct ember_usage){cpu.tv_sec * EMBER_SECOND + cpu.tv_nsec,
                                -1,
                                usage.ru_nvcsw,
                                usage.ru_nivcsw,
                                usage.ru_stime.tv_sec * EMBER_SECOND +
                                    usage.ru_stime.tv_usec * 1000,
                                usage.ru_minflt,
                                usage.ru_majflt};
}

int64_t ember_process_cpu_ns(uint32_t pid)
{
    clockid_t clock;
    struct timespec cpu = {0};
    if (clock_getcpuclockid((pid_t)pid, &clock) == 0)
        clock_gettime(clock, &cpu);
    return cpu.tv_sec * EMBER_SECOND + cpu.tv_nsec;
}

struct task_path {
    char text[64];
};

static struct task_path task_path(uint32_t pid, uint32_t tid, const char *file)
{
    struct task_path path;
    snprintf(path.text, sizeof path.text, "/proc/%u/task/%u/%s", pid, tid, file);
    return path;
}

bool ember_read_thread_times(uint32_t pid, uint32_t tid, struct ember_thread_reading *reading)
{
    return read_schedstat(task_path(pid, tid, "schedstat").text, reading);
}

bool ember_parse_stat(const char *text, struct ember_stat *stat)
{
    const char *at = strrchr(text, ')');
    if (at == NULL || at[1] == 0)
        return false;
    *stat = (struct ember_stat){.field[EMBER_STAT_STATE] = at[2]};
    at++;
    for (int i = EMBER_STAT_STATE + 1;
         i <= EMBER_STAT_WAIT_STATUS && (at = strchr(at + 1, ' ')) != NULL; i++)
        stat->field[i] = ember_scan_number(&(const char *){at});
    return true;
}

bool ember_read_thread_stat(uint32_t pid, uint32_t tid, struct ember_stat *stat)
{
    char text[1024];
    ember_read_file(task_path(pid, tid, "stat").text, text, sizeof text);
    return ember_parse_stat(text, stat);
}

/* The file gives the two times in clock ticks, so the exact total is divided in their proportion.
 */
static void read_system_usage(uint32_t pid, uint32_t tid, struct ember_usage *usage)
{
    struct ember_stat stat;
    if (!ember_read_thread_stat(pid, tid, &stat))
        return;
    const int64_t system = stat.field[EMBER_STAT_SYSTEM_TICKS];
    const int64_t all = stat.field[EMBER_STAT_USER_TICKS] + system;
    if (all > 0)
        usage->system_ns = (int64_t)((double)usage->cpu_ns * (double)system / (double)all);
    usage->minor_faults = stat.field[EMBER_STAT_MINOR_FAULTS];
    usage->major_faults = stat.field[EMBER_STAT_MAJOR_FAULTS];
}

bool ember_read_thread_status(uint32_t pid, uint32_t tid, struct ember_thread_reading *reading)
{
    char text[16384]; /* the masks of CPUs and nodes come before the switches */
    ember_read_file(task_path(pid, tid, "status").text, text, sizeof text);
    const int64_t voluntary = ember_number_after(text, "\nvoluntary_ctxt_switches:");
    const int64_t involuntary = ember_number_after(text, "\nnonvoluntary_ctxt_switches:");
    if (voluntary < 0 || involuntary < 0 || strncmp(text, "Name:\t", 6) != 0)
        return false;
    read_system_usage(pid, tid, &reading->usage);
    reading->usage.voluntary = voluntary;
    reading->usage.involuntary = involuntary;
    reading->runnable = strstr(text, "\nState:\tR") != NULL;

    /* The kernel escapes a newline and a backslash. */
    size_t length = 0;
    for (const char *at = text + 6; *at != '\n' && *at != 0 && length < EMBER_COMM_BYTES - 1; at++)
        reading->comm[length++] = *at == '\\' && *++at == 'n' ? '\n' : *at;
    reading->comm[length] = 0;
    return true;
}
