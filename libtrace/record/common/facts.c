#include "record/common/facts.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "record/common/cpu_set.h"
#include "record/common/system.h"

/* A forked child may begin on a small stack. */
static char text[8192], path[PATH_MAX];

static size_t read_proc_file(uint32_t pid, const char *name)
{
    if (pid == 0)
        snprintf(path, sizeof path, "/proc/self/%s", name);
    else
        snprintf(path, sizeof path, "/proc/%u/%s", pid, name);
    return ember_read_file(path, text, sizeof text);
}

void ember_facts_add_word(struct ember_process_facts *facts, const char *word)
{
    const size_t used = strlen(facts->command);
    const bool is_plain = word[0] != 0 && strpbrk(word, " \t\n\"'\\$`;&|<>()*?[#~") == NULL;
    const char *const quote = is_plain ? "" : strchr(word, '\'') == NULL ? "'" : "\"";
    snprintf(facts->command + used, sizeof facts->command - used, "%s%s%s%s", used > 0 ? " " : "",
             quote, word, quote);
}

static void read_command(struct ember_process_facts *facts, uint32_t pid)
{
    const size_t length = read_proc_file(pid, "cmdline");
    for (const char *word = text; word < text + length; word += strlen(word) + 1)
        ember_facts_add_word(facts, word);
    if (length == 0 && pid == 0)
        ember_facts_add_word(facts, program_invocation_name);
}

static uint32_t read_cpu_list(uint32_t pid, char *list, size_t size)
{
    static struct ember_cpu_set set;
    if (!ember_cpu_set_read(&set, pid) && !ember_cpu_set_read(&set, 0))
        return 1;
    ember_cpu_set_write_list(&set, list, size);
    return ember_cpu_set_count(&set);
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
static uint32_t read_quota(uint32_t pid)
{
    uint32_t cpus = EMBER_MAX_CPUS;
    read_proc_file(pid, "cgroup");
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

static uint64_t pipe_inode(uint32_t pid, int fd)
{
    struct stat status;
    snprintf(path, sizeof path, "/proc/%u/fd/%d", pid, fd);
    const int failed = pid != 0 ? stat(path, &status) : fstat(fd, &status);
    return !failed && S_ISFIFO(status.st_mode) ? status.st_ino : 0;
}

void ember_facts_gather(struct ember_process_facts *facts, uint32_t pid)
{
    struct utsname system;
    if (uname(&system) == 0)
        snprintf(facts->host, sizeof facts->host, "%s", system.nodename);
    facts->pid = pid != 0 ? pid : (uint32_t)getpid();
    if (pid == 0) {
        prctl(PR_GET_NAME, facts->comm);
        facts->parent = (uint32_t)getppid();
    }
    facts->rank = (uint32_t)(ember_launcher_rank() + 1);
    facts->quota_cpus = read_quota(pid);
    facts->cpus = (uint32_t)ember_min(read_cpu_list(pid, facts->cpu_list, sizeof facts->cpu_list),
                                      facts->quota_cpus);
    facts->clock_id = clock_id(facts->host);
    for (int fd = STDIN_FILENO; fd <= STDOUT_FILENO; fd++)
        facts->pipes[fd] = pipe_inode(pid, fd);
    read_command(facts, pid);
}
