#include "recorder/sampling/task_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "record/common/system.h"
#include "record/common/usage.h"
#include "recorder/procfs.h"

/* The masks of CPUs and nodes come before the switches, and can be long. */
enum { STATUS_BYTES = 16384 };

void task_files_init(struct task_files *files, uint32_t pid, uint32_t tid,
                     uint32_t *spare_descriptors)
{
    *files = (struct task_files){.pid = pid, .tid = tid, .spare_descriptors = spare_descriptors};
    for (size_t i = 0; i < TASK_FILES; i++)
        files->fds[i] = -1;
}

void task_files_close(struct task_files *files)
{
    for (size_t i = 0; i < TASK_FILES; i++) {
        if (files->fds[i] >= 0) {
            close(files->fds[i]);
            files->fds[i] = -1;
            ++*files->spare_descriptors;
        }
    }
}

static bool read_text(struct task_files *files, enum task_file file, char *text, size_t size)
{
    static const char *const names[] = {"schedstat", "stat", "status", "syscall", "children"};
    if (files->fds[file] < 0) {
        char path[64];
        snprintf(path, sizeof path, "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", files->pid, files->tid,
                 names[file]);
        if (files->spare_descriptors == NULL || *files->spare_descriptors == 0)
            return ember_read_file(path, text, size) > 0;
        files->fds[file] = ember_open(path, O_RDONLY);
        *files->spare_descriptors -= files->fds[file] >= 0;
    }
    const ssize_t length = pread(files->fds[file], text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool task_files_read_stat(struct task_files *files, struct task_stat *stat)
{
    enum { PF_EXITING = 0x4, PF_FORKNOEXEC = 0x40 };
    char text[1024];
    struct ember_stat parsed;
    if (!read_text(files, TASK_STAT, text, sizeof text) || !ember_parse_stat(text, &parsed))
        return false;
    const int64_t *const field = parsed.field;
    const int64_t tick_ns = procfs_tick_ns();
    *stat = (struct task_stat){
        .state = (char)field[EMBER_STAT_STATE],
        .parent = (uint32_t)field[EMBER_STAT_PARENT],
        .cpu = (int32_t)field[EMBER_STAT_CPU],
        .is_exiting = (field[EMBER_STAT_FLAGS] & PF_EXITING) != 0,
        .is_bare_fork = (field[EMBER_STAT_FLAGS] & PF_FORKNOEXEC) != 0,
        .catches_child_signal = (field[EMBER_STAT_CAUGHT_SIGNALS] >> (SIGCHLD - 1) & 1) != 0,
        .children_faults = field[EMBER_STAT_CHILDREN_MINOR_FAULTS],
        .user_ns = field[EMBER_STAT_USER_TICKS] * tick_ns,
        .system_ns = field[EMBER_STAT_SYSTEM_TICKS] * tick_ns,
        .faults = field[EMBER_STAT_MINOR_FAULTS] + field[EMBER_STAT_MAJOR_FAULTS],
        .resident_pages = field[EMBER_STAT_RESIDENT_PAGES],
        .layout = (uint64_t)field[EMBER_STAT_END_OF_CODE] * 31 +
                  (uint64_t)field[EMBER_STAT_START_OF_STACK],
    };
    return true;
}

bool task_files_read_times(struct task_files *files, struct task_times *times)
{
    char text[96];
    const char *at = read_text(files, TASK_SCHEDSTAT, text, sizeof text) ? text : "";
    times->cpu_ns = ember_scan_number(&at);
    times->ready_ns = ember_scan_number(&at);
    times->timeslices = ember_scan_number(&at);
    if (times->timeslices > 0)
        return true;
    /* A kernel that keeps no scheduler statistics still counts clock ticks. */
    struct task_stat stat;
    if (!task_files_read_stat(files, &stat))
        return false;
    *times = (struct task_times){.cpu_ns = stat.user_ns + stat.system_ns};
    return true;
}

/* The file says "running", "-1 SP PC" outside a call, or the call, six arguments, SP and PC. */
bool task_files_read_sleep(struct task_files *files, struct snapshot *snapshot,
                           uint64_t arguments[CALL_ARGUMENTS])
{
    char text[256], *at = text;
    if (!read_text(files, TASK_SYSCALL, text, sizeof text) || text[0] == 'r')
        return false;
    const int64_t call = strtoll(text, &at, 10);
    uint64_t words[8] = {0};
    const size_t count = call < 0 ? 2 : 8;
    for (size_t i = 0; i < count; i++)
        words[i] = strtoull(at, &at, 16);
    *snapshot = (struct snapshot){
        .mode = call < 0 ? MODE_PAGE_FAULT : MODE_SYSTEM_CALL,
        .call = call < 0 ? NO_CALL : call,
        .first_argument = call < 0 ? 0 : words[0],
    };
    memcpy(arguments, words, CALL_ARGUMENTS * sizeof *words);
    registers_set(&snapshot->registers, REGISTER_SP, words[count - 2]);
    registers_set(&snapshot->registers, REGISTER_PC, words[count - 1]);
    return words[count - 1] != 0;
}

bool task_files_read_switches(struct task_files *files, int64_t *sleeps, int64_t *all)
{
    char text[STATUS_BYTES];
    if (!read_text(files, TASK_STATUS, text, sizeof text))
        return false;
    *sleeps = ember_number_after(text, "\nvoluntary_ctxt_switches:");
    *all = *sleeps + ember_number_after(text, "\nnonvoluntary_ctxt_switches:");
    return true;
}

bool task_files_has_tracer(struct task_files *files)
{
    char text[STATUS_BYTES];
    return read_text(files, TASK_STATUS, text, sizeof text) &&
           ember_number_after(text, "\nTracerPid:") > 0;
}

bool task_files_has_children(struct task_files *files)
{
    char text[8];
    return read_text(files, TASK_CHILDREN, text, sizeof text);
}

bool task_files_serves_kernel(const struct task_files *files)
{
    enum { MOST_ENTRIES = 32 };
    char path[64];
    snprintf(path, sizeof path, "/proc/%" PRIu32 "/fd", files->tid);
    DIR *const folder = opendir(path);
    if (folder == NULL)
        return false;
    bool serves = false;
    const struct dirent *entry = NULL;
    for (uint32_t i = 0; i < MOST_ENTRIES && !serves && (entry = readdir(folder)) != NULL; i++) {
        char target[32] = "";
        serves =
            readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            (strcmp(target, "/dev/fuse") == 0 || strcmp(target, "anon_inode:[userfaultfd]") == 0);
    }
    closedir(folder);
    return serves;
}
