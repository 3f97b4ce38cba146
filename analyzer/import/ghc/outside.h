/* Converts an eventlog together with what `record` saw of the same process from outside.
 *
 * A log tells of capabilities, and the kernel of OS threads. The log also says which capability
 * each of the runtime's OS threads serves. So a capability gets the samples, the CPU time and the
 * preemption of its OS threads. What they ran beyond the capability's own work was in safe foreign
 * calls, which hold no capability, and which get threads of their own in the trace. */
#ifndef ANALYZER_IMPORT_GHC_OUTSIDE_H
#define ANALYZER_IMPORT_GHC_OUTSIDE_H

#include "import/builder.h"

/* CPU time is compared with the log in windows of this length, which count from the time 0. */
#define GHC_WINDOW_NS INT64_C(10000000)

struct os_usage {
    int64_t cpu_ns, ready_ns; /* on a CPU, and waiting for one */
};

/* Its sites and stacks have the builder's numbers, and its texts outlast the conversion. */
struct kept_event {
    int64_t time_ns; /* first, for sorting */
    uint32_t type;
    bool has_callers; /* a sample in C, as the stack of Haskell code cannot be unwound */
    ember_value field[EMBER_MAX_FIELDS];
};

struct os_thread {
    uint64_t tid;
    int64_t first_window;
    GArray *windows;    /* of os_usage */
    GArray *events;     /* of kept_event: its samples, cpu_totals and thread_usage */
    bool is_in_runtime; /* set by the conversion; the others are left to the caller */
};

struct ghc_outside {
    uint32_t process;           /* its id in the builder */
    int64_t begin_ns, end_ns;   /* of its life */
    int64_t origin_ns;          /* the log's time 0 */
    uint64_t cpus;              /* that it could use */
    GArray *process_events;     /* of kept_event: its begin and end, facts and what was unseen */
    GPtrArray *threads;         /* of os_thread */
    uint32_t first_free_thread; /* set by the conversion: no id from this one up is in use */
};

struct ghc_identity {
    uint64_t pid, wall_ns; /* the second is that of the log's time 0 */
};

/* False if the file is no eventlog, or lacks these, as it does when its program was killed. */
bool ghc_identify(int fd, struct ghc_identity *identity);

bool ghc_convert_with_outside(int fd, struct ghc_outside *outside, struct builder *builder,
                              GError **error);

#endif
