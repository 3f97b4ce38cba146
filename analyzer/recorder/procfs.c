#include "recorder/procfs.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "record/common/usage.h"

enum { FLAG_EXITING = 4 }; /* the kernel's PF_EXITING */

int64_t procfs_tick_ns(void)
{
    return EMBER_SECOND / sysconf(_SC_CLK_TCK);
}

char *procfs_path(uint32_t id, const char *name)
{
    return g_strdup_printf("/proc/%u/%s", id, name);
}

bool procfs_read_stat(uint32_t pid, struct process_stat *stat)
{
    char path[64], text[1024];
    snprintf(path, sizeof path, "/proc/%u/task/%u/stat", pid, pid);
    ember_read_file(path, text, sizeof text);
    const char *const name = strchr(text, '(');
    char *const name_end = strrchr(text, ')');
    struct ember_stat parsed;
    if (name == NULL || !ember_parse_stat(text, &parsed))
        return false;

    const int64_t *const field = parsed.field;
    const int64_t children_ticks =
        field[EMBER_STAT_CHILDREN_USER_TICKS] + field[EMBER_STAT_CHILDREN_SYSTEM_TICKS];
    *stat = (struct process_stat){
        .parent = (uint32_t)field[EMBER_STAT_PARENT],
        .thread_count = (uint32_t)field[EMBER_STAT_THREAD_COUNT],
        .is_exiting = (field[EMBER_STAT_FLAGS] & FLAG_EXITING) != 0,
        .is_zombie = (field[EMBER_STAT_STATE] == 'Z' || field[EMBER_STAT_STATE] == 'X') &&
                     field[EMBER_STAT_THREAD_COUNT] <= 1,
        .signals_its_exit = field[EMBER_STAT_EXIT_SIGNAL] == SIGCHLD,
        .wait_status = (int32_t)field[EMBER_STAT_WAIT_STATUS],
        .children_cpu_ns = children_ticks * procfs_tick_ns(),
        .code_address = (uint64_t)field[EMBER_STAT_START_OF_CODE],
        .stack_address = (uint64_t)field[EMBER_STAT_START_OF_STACK],
    };
    *name_end = 0;
    g_strlcpy(stat->comm, name + 1, sizeof stat->comm);
    return true;
}

static bool has_addresses(const struct process_stat *stat)
{
    return stat->stack_address != 0 && stat->code_address != 0;
}

/* A program may rename itself, so the name decides only where the addresses cannot: where the
 * kernel hides them, or an exec has yet to set them. */
bool procfs_shows_exec(const struct process_stat *before, const struct process_stat *after)
{
    if (!has_addresses(before) || !has_addresses(after))
        return strcmp(before->comm, after->comm) != 0;
    return before->code_address != after->code_address ||
           before->stack_address != after->stack_address;
}

bool procfs_read_family(uint32_t id, uint32_t *pid, uint32_t *parent)
{
    /* Most ids are of threads that have ended, and this says so far sooner than /proc would. */
    if (sched_getscheduler((pid_t)id) < 0 && errno == ESRCH)
        return false;
    char path[64], text[512];
    snprintf(path, sizeof path, "/proc/%u/status", id);
    ember_read_file(path, text, sizeof text);
    const int64_t group = ember_number_after(text, "\nTgid:");
    *pid = (uint32_t)group;
    *parent = (uint32_t)ember_number_after(text, "\nPPid:");
    return group > 0;
}

char **procfs_read_words(uint32_t id, const char *name)
{
    g_autofree char *path = procfs_path(id, name);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (g_file_get_contents(path, &bytes, &size, NULL))
        for (gsize at = 0; at < size; at += strlen(bytes + at) + 1)
            g_strv_builder_add(words, bytes + at);
    return g_strv_builder_end(words);
}

static GArray *list_numbers(const char *path)
{
    GArray *const ids = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder != NULL && (name = g_dir_read_name(folder)) != NULL;) {
        const uint32_t id = (uint32_t)g_ascii_strtoull(name, NULL, 10);
        if (id != 0)
            g_array_append_val(ids, id);
    }
    return ids;
}

GArray *procfs_list_threads(uint32_t pid)
{
    g_autofree char *path = procfs_path(pid, "task");
    return list_numbers(path);
}

GArray *procfs_list_processes(void)
{
    return list_numbers("/proc");
}
