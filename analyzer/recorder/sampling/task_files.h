/* Reads what /proc shows of one thread, which never disturbs it. The files of busy threads stay
 * open, since opening one costs three times as much as reading it. */
#ifndef ANALYZER_RECORDER_SAMPLING_TASK_FILES_H
#define ANALYZER_RECORDER_SAMPLING_TASK_FILES_H

#include "recorder/sampling/registers.h"

enum task_file { TASK_SCHEDSTAT, TASK_STAT, TASK_STATUS, TASK_SYSCALL, TASK_CHILDREN, TASK_FILES };

struct task_files {
    uint32_t pid, tid;
    uint32_t *spare_descriptors; /* how many more may stay open, for all threads; or NULL */
    int fds[TASK_FILES];
};

void task_files_init(struct task_files *files, uint32_t pid, uint32_t tid,
                     uint32_t *spare_descriptors);

/* They can still be read afterwards. */
void task_files_close(struct task_files *files);

struct task_times {
    int64_t cpu_ns; /* lags by up to a scheduler tick while the thread is on a CPU */
    int64_t ready_ns;
    int64_t timeslices;
};

struct task_stat {
    char state;
    uint32_t parent;
    int32_t cpu;
    bool is_exiting;
    bool is_bare_fork; /* the process has not called exec since its fork */
    bool catches_child_signal;
    int64_t user_ns, system_ns; /* as sampled by the kernel's tick, and rounded down to 10 ms */
    int64_t faults;
    int64_t resident_pages;  /* of the process */
    int64_t children_faults; /* grows whenever the process reaps a child */
    uint64_t layout;         /* changes at an exec */
};

/* Each is false if the file cannot be read. */
bool task_files_read_times(struct task_files *files, struct task_times *times);
bool task_files_read_stat(struct task_files *files, struct task_stat *stat);

enum { CALL_ARGUMENTS = 6 };

/* Fills in all but the time. False also if the thread is not asleep. */
bool task_files_read_sleep(struct task_files *files, struct snapshot *snapshot,
                           uint64_t arguments[CALL_ARGUMENTS]);

/* How often the thread has left a CPU to sleep, and how often in all. */
bool task_files_read_switches(struct task_files *files, int64_t *sleeps, int64_t *all);

bool task_files_has_tracer(struct task_files *files);
bool task_files_has_children(struct task_files *files);

/* Whether the process serves files or pages to the kernel, by its first descriptors. */
bool task_files_serves_kernel(const struct task_files *files);

#endif
