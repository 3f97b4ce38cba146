/* What this library uses of OpenMP's interface for tools, whose numbers the standard fixes. It is
 * declared here so that a build with GCC alone, which has no omp-tools.h, records Clang's programs.
 */
#ifndef EMBER_PRELOAD_OPENMP_OMPT_ABI_H
#define EMBER_PRELOAD_OPENMP_OMPT_ABI_H

#include <stdint.h>

/* A word that the runtime keeps for the tool, in a task or a region. It starts as 0. */
typedef union ompt_data {
    uint64_t value;
    void *pointer;
} ompt_data;

struct ompt_dependence {
    ompt_data variable;
    int type;
};

typedef void (*ompt_function)(void);
typedef ompt_function (*ompt_lookup)(const char *name);
typedef int (*ompt_set_callback)(int event, ompt_function callback);

struct ompt_tool {
    int (*initialize)(ompt_lookup lookup, int initial_device, ompt_data *data);
    void (*finalize)(ompt_data *data);
    ompt_data data;
};

typedef int (*ompt_get_callback)(int event, ompt_function *callback);
typedef int (*ompt_get_task_info)(int ancestor_level, int *flags, ompt_data **task, void **frame,
                                  ompt_data **region, int *thread_number);

/* The type of ompt_start_tool(), by which a runtime finds a tool. NULL means that it declines. */
typedef struct ompt_tool *ompt_starter(unsigned openmp_version, const char *runtime_version);

enum {
    OMPT_ON_PARALLEL_BEGIN = 3,
    OMPT_ON_PARALLEL_END = 4,
    OMPT_ON_TASK_CREATE = 5,
    OMPT_ON_TASK_SCHEDULE = 6,
    OMPT_ON_IMPLICIT_TASK = 7,
    OMPT_ON_SYNC_REGION_WAIT = 16,
    OMPT_ON_MUTEX_RELEASED = 17,
    OMPT_ON_DEPENDENCES = 18,
    OMPT_ON_WORK = 20,
    OMPT_ON_MASKED = 21,
    OMPT_ON_SYNC_REGION = 23,
    OMPT_ON_MUTEX_ACQUIRE = 26,
    OMPT_ON_MUTEX_ACQUIRED = 27,
    OMPT_ON_NEST_LOCK = 28,
    OMPT_EVENT_LIMIT = 64, /* above all that the standard has numbered */
};

/* The least answer of ompt_set_callback() which says that the callback will be called. */
enum { OMPT_SET_SOMETIMES = 3 };

/* OpenMP 6.0, by its year and month. Later versions may report what the callbacks do not know. */
enum { OMPT_NEWEST_KNOWN_VERSION = 202411 };

enum { OMPT_SCOPE_BEGIN = 1, OMPT_SCOPE_END = 2 };

enum {
    OMPT_SYNC_BARRIER_IMPLICIT = 2,
    OMPT_SYNC_TASKWAIT = 5,
    OMPT_SYNC_TASKGROUP = 6,
    OMPT_SYNC_REDUCTION = 7,
    OMPT_SYNC_BARRIER_PARALLEL = 9,
    OMPT_SYNC_BARRIER_TEAMS = 10,
};

enum {
    OMPT_WORK_LOOP = 1,
    OMPT_WORK_SECTIONS = 2,
    OMPT_WORK_SINGLE_EXECUTOR = 3,
    OMPT_WORK_SINGLE_OTHER = 4,
    OMPT_WORK_WORKSHARE = 5,
    OMPT_WORK_TASKLOOP = 7,
    OMPT_WORK_LOOP_STATIC = 10,
    OMPT_WORK_LOOP_DYNAMIC = 11,
    OMPT_WORK_LOOP_GUIDED = 12,
    OMPT_WORK_LOOP_OTHER = 13,
};

enum {
    OMPT_MUTEX_TEST_LOCK = 2,
    OMPT_MUTEX_NEST_LOCK = 3,
    OMPT_MUTEX_TEST_NEST_LOCK = 4,
    OMPT_MUTEX_CRITICAL = 5,
    OMPT_MUTEX_ORDERED = 7,
};

enum {
    OMPT_TASK_TASKWAIT = 0x10,
    OMPT_TASK_UNDEFERRED = 0x08000000,
    OMPT_TASK_UNTIED = 0x10000000,
    OMPT_TASK_FINAL = 0x20000000,
};

enum {
    OMPT_STATUS_COMPLETE = 1,
    OMPT_STATUS_YIELD = 2,
    OMPT_STATUS_CANCEL = 3,
    OMPT_STATUS_DETACH = 4,
    OMPT_STATUS_SWITCH = 7,
    OMPT_STATUS_TASKWAIT_COMPLETE = 8,
};

enum {
    OMPT_DEPEND_IN = 1,
    OMPT_DEPEND_MUTEXINOUTSET = 4,
    OMPT_DEPEND_SOURCE = 5,
    OMPT_DEPEND_SINK = 6,
    OMPT_DEPEND_INOUTSET = 7,
    OMPT_DEPEND_OUT_ALL = 34,
    OMPT_DEPEND_INOUT_ALL = 35,
};

#endif
