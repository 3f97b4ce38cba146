/* What the kernel says of a thread's use of the CPU. Safe in a signal handler. */
#ifndef EMBER_RECORD_USAGE_H
#define EMBER_RECORD_USAGE_H

#include "record/common/area.h"

/* The calling thread's totals, exactly. The first leaves out `ready_ns`, which costs far more than
 * the rest. */
struct ember_usage ember_own_usage(void);
int64_t ember_own_ready_ns(void);

/* Another thread, as /proc shows it. While it runs, its CPU time lags by up to a scheduler tick. */
struct ember_thread_reading {
    struct ember_usage usage;
    int64_t timeslices;
    bool runnable;
    char comm[EMBER_COMM_BYTES];
};

/* The first is the cheaper, and fills in the times and `timeslices`. The second fills in the rest.
 * On failure they leave the reading as it was. */
bool ember_read_thread_times(uint32_t pid, uint32_t tid, struct ember_thread_reading *reading);
bool ember_read_thread_status(uint32_t pid, uint32_t tid, struct ember_thread_reading *reading);

/* The CPU time of all the threads that a process has had, also as a zombie. 0 once it is gone.
 * A `pid` of 0 is the caller. */
int64_t ember_process_cpu_ns(uint32_t pid);

/* The fields of a thread's `stat`, by their numbers in proc_pid_stat(5). */
enum ember_stat_field {
    EMBER_STAT_STATE = 3, /* a letter */
    EMBER_STAT_PARENT = 4,
    EMBER_STAT_FLAGS = 9,
    EMBER_STAT_MINOR_FAULTS = 10,
    EMBER_STAT_CHILDREN_MINOR_FAULTS = 11,
    EMBER_STAT_MAJOR_FAULTS = 12,
    EMBER_STAT_USER_TICKS = 14,
    EMBER_STAT_SYSTEM_TICKS = 15,
    EMBER_STAT_CHILDREN_USER_TICKS = 16,
    EMBER_STAT_CHILDREN_SYSTEM_TICKS = 17,
    EMBER_STAT_THREAD_COUNT = 20,
    EMBER_STAT_RESIDENT_PAGES = 24,
    EMBER_STAT_START_OF_CODE = 26,
    EMBER_STAT_END_OF_CODE = 27,
    EMBER_STAT_START_OF_STACK = 28,
    EMBER_STAT_CAUGHT_SIGNALS = 34,
    EMBER_STAT_EXIT_SIGNAL = 38,
    EMBER_STAT_CPU = 39,
    EMBER_STAT_WAIT_STATUS = 52,
};

struct ember_stat {
    int64_t field[EMBER_STAT_WAIT_STATUS + 1]; /* -1 for one that is negative */
};

bool ember_parse_stat(const char *text, struct ember_stat *stat);
bool ember_read_thread_stat(uint32_t pid, uint32_t tid, struct ember_stat *stat);

#endif
