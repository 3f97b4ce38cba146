#include "record/host/facts.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "record/common/system.h"

enum { MAX_CPUS = 8192 };

/* A forked child may begin on a small stack. */
static char text[8192], path[PATH_MAX];

/* Quoted so that a shell would read it back as the same words. */
static void read_command(char *command, size_t size)
{
    const size_t length = ember_read_file("/proc/self/cmdline", text, sizeof text);
    size_t used = 0;
    for (const char *word = text; word < text + length && used < size; word += strlen(word) + 1) {
        const bool is_plain = word[0] != 0 && strpbrk(word, " \t\n\"'\\$`;&|<>()*?[#~") == NULL;
        const char *const quote = is_plain ? "" : strchr(word, '\'') == NULL ? "'" : "\"";
        used += (size_t)snprintf(command + used, size - used, "%s%s%s%s", used > 0 ? " " : "",
                                 quote, word, quote);
    }
    if (length == 0)
        snprintf(command, size, "%s", program_invocation_name);
}

static uint32_t read_cpu_list(char *list, size_t size)
{
    static cpu_set_t set[MAX_CPUS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof set, set) != 0)
        return 1;
    size_t used = 0;
    for (size_t first = 0, end = 0; first < MAX_CPUS && used < size; first = end + 1) {
        for (end = first; CPU_ISSET_S(end, sizeof set, set);)
            end++;
        if (end > first)
            used += (size_t)snprintf(list + used, size - used, "%s%zu", used > 0 ? "," : "", first);
        if (end > first + 1 && used < size)
            used += (size_t)snprintf(list + used, size - used, "-%zu", end - 1);
    }
    if (used >= size)
        list[0] = 0;
    return (uint32_t)CPU_COUNT_S(sizeof set, set);
}

/* The first number of a group's file, and the second if it is wanted. */
static int64_t read_limit(const char *mount, const char *group, size_t group_length,
                          const char *file, int64_t *second)
{
    char line[64];
    snprintf(path, sizeof path, "/sys/fs/cgroup%s%.*s/%s", mount, (int)group_length, group, file);
    ember_read_file(path, line, sizeof line);
    const char *at = line;
    const int64_t first = ember_scan_number(&at);
    if (second != NULL)
        *second = ember_scan_number(&at);
    return first;
}

/* The least quota of the process's control group and those above it, in whole CPUs. */
static uint32_t within_quota(uint32_t cpus)
{
    ember_read_file("/proc/self/cgroup", text, sizeof text);
    const char *old = strstr(text, ":cpu,");
    old = old != NULL ? old : strstr(text, ":cpu:");
    const char *group = old != NULL ? old : strstr(text, "0::/");
    group = group != NULL ? strchr(group, '/') : NULL;
    if (group == NULL)
        return cpus;

    for (size_t length = strcspn(group, "\n"); length > 0;) {
        length -= group[length - 1] == '/';
        int64_t period = 0;
        const int64_t quota = old != NULL
                                  ? read_limit("/cpu", group, length, "cpu.cfs_quota_us", NULL)
                                  : read_limit("", group, length, "cpu.max", &period);
        if (quota > 0 && old != NULL)
            period = read_limit("/cpu", group, length, "cpu.cfs_period_us", NULL);
        if (quota > 0 && period > 0 && (quota - 1) / period + 1 < cpus)
            cpus = (uint32_t)((quota - 1) / period + 1);
        while (length > 0 && group[length - 1] != '/')
            length--;
    }
    return cpus;
}

/* CLOCK_MONOTONIC is shared by one boot's processes, within a namespace of time. */
static uint64_t clock_id(const char *host)
{
    const size_t length = ember_read_file("/proc/sys/kernel/random/boot_id", text, sizeof text);
    struct stat namespace = {0};
    stat("/proc/self/ns/time", &namespace);
    const uint64_t seed = namespace.st_ino;
    return (length > 0 ? ember_hash(seed, text, length) : ember_hash(seed, host, strlen(host))) | 1;
}

void ember_facts_gather(struct ember_process_facts *facts)
{
    struct utsname system;
    if (uname(&system) == 0)
        snprintf(facts->host, sizeof facts->host, "%s", system.nodename);
    prctl(PR_GET_NAME, facts->comm);
    facts->pid = (uint32_t)getpid();
    facts->parent = (uint32_t)getppid();
    facts->rank = (uint32_t)(ember_launcher_rank() + 1);
    facts->cpus = within_quota(read_cpu_list(facts->cpu_list, sizeof facts->cpu_list));
    facts->clock_id = clock_id(facts->host);
    read_command(facts->command, sizeof facts->command);
}
