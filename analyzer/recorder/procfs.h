/* What /proc says of processes. Whatever is asked about may end at any moment, so each call can
 * fail, and that is never an error. */
#ifndef ANALYZER_RECORDER_PROCFS_H
#define ANALYZER_RECORDER_PROCFS_H

#include <glib.h>

#include "record/common/area.h"

/* From the `stat` of a process's first thread. */
struct process_stat {
    char comm[EMBER_COMM_BYTES];
    uint32_t parent, thread_count;
    bool is_exiting, is_zombie; /* the second only if no other thread is left */
    bool signals_its_exit;      /* with SIGCHLD, as any process does that fork() made */
    int32_t wait_status;        /* of a zombie */
    int64_t children_cpu_ns;    /* of those that it has waited for, rounded down to 10 ms twice */

    /* Where its code and stack start, which an exec changes. The second is 0 if it is hidden from
     * us, and also while the process execs or exits. */
    uint64_t code_address, stack_address;
};

/* The unit of the CPU times in a `stat` file. */
int64_t procfs_tick_ns(void);

/* The path of a file such as "exe" in the folder of a process or thread. Free it. */
char *procfs_path(uint32_t id, const char *name);

bool procfs_read_stat(uint32_t pid, struct process_stat *stat);

/* Whether two readings show different programs. */
bool procfs_shows_exec(const struct process_stat *before, const struct process_stat *after);

/* For any process or thread id: the process that it belongs to, and that one's parent. */
bool procfs_read_family(uint32_t id, uint32_t *pid, uint32_t *parent);

/* The words of the file "cmdline" or "environ", or none if it cannot be read. Free them. */
char **procfs_read_words(uint32_t id, const char *name);

/* The ids (uint32_t) of a process's threads, or of all processes. Free it. */
GArray *procfs_list_threads(uint32_t pid);
GArray *procfs_list_processes(void);

#endif
