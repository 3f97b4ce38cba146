/* What the sampler's own files share. All of it is under the sampler's lock, unless it says so. */
#ifndef ANALYZER_RECORDER_SAMPLING_STATE_H
#define ANALYZER_RECORDER_SAMPLING_STATE_H

#include <pthread.h>

#include "recorder/inspect/inspect.h"
#include "recorder/inspect/refaults.h"
#include "recorder/interpreters/interpreter.h"
#include "recorder/sampling/address_space.h"
#include "recorder/sampling/channels.h"
#include "recorder/sampling/goroutines.h"
#include "recorder/sampling/naming.h"
#include "recorder/sampling/perf_source.h"
#include "recorder/sampling/queue.h"
#include "recorder/sampling/sampler.h"
#include "recorder/sampling/stop_source.h"
#include "recorder/sampling/task_files.h"

/* The samples of this many busy CPUs are taken at the full rate. */
enum { FULL_RATE_CPUS = 8 };

struct sampler {
    struct sampler_options options;
    int64_t period_ns;
    char rate_text[16];
    uint32_t own_pid;
    pthread_t thread;
    struct naming *naming;

    /* These three are outside the lock. */
    atomic_bool is_closing;
    _Atomic uint32_t doorbell;           /* a futex that wakes the thread */
    atomic_bool has_met_fragile_process; /* one that a child's end could disturb */

    pthread_mutex_t lock;
    GHashTable *processes, *threads; /* by id */
    GQueue active, dormant;          /* threads, with the next to visit first */
    GPtrArray *with_rings;
    struct code_cache *code_cache;
    struct channels *channels;
    uint32_t spare_descriptors;

    enum perf_access perf_access;
    size_t spare_ring_bytes;
    bool is_ring_wanted; /* by a thread that has no other source */
    struct perf_sample perf_sample;
    struct stop_source *stop_source; /* or NULL */
    GQueue turns;                    /* the threads that are yet to be stopped in this round */
    bool is_bound;                   /* to the CPU of the thread whose turn is next */
    cpu_set_t own_cpus;              /* its CPUs before that */
    int64_t turns_until_ns;          /* as long as this, threads are stopped in turns */
    cpu_set_t busy_cpus;             /* those on which this round found a runnable thread */
    uint32_t stops_left;             /* in this round */

    int64_t round_ns; /* when the sampler last woke for a round or a turn */
    bool is_round_late;
    bool is_idle; /* it has no threads, and sleeps until the doorbell rings */
    uint32_t periods_per_sample;
    int64_t window_ns,
        window_cpu_ns; /* the start of the time that decides that, and the CPU used */
};

struct sampled_process {
    uint32_t pid, thread_count;
    struct address_space *space;
    struct goroutines *goroutines; /* or NULL */
    struct inspector *inspector;
    struct refaults refaults;
    struct interpreter interpreter;
    uint64_t layout; /* as in task_stat */
    uint32_t notices_given;
    int64_t notices_ns; /* when they were first given */
    bool serves_kernel; /* as task_files_serves_kernel() last said */
    int64_t descriptors_read_ns;
    bool is_own_child;         /* of `record`, as far as has been seen */
    bool was_stopped;          /* by a signal, and has not been seen to go on */
    uint32_t fragile_sleepers; /* threads that were last seen in a call with CALL_IS_FRAGILE */
    int64_t children_faults, reaped_ns; /* the first as in task_stat, and when it last changed */
    int64_t refused_until_ns;           /* ptrace is not tried again before this */
};

struct sleep {
    struct backtrace *backtrace; /* NULL unless the thread was asleep at its last visit */
    int64_t call;
    uint64_t arguments[CALL_ARGUMENTS];
    uint32_t peer_looks; /* for channels.c */
};

struct ember_sampled_thread {
    struct sampler *sampler;
    struct sampled_process *process; /* NULL once it is no longer sampled */
    struct task_files files;
    GList link;
    bool is_dormant;
    bool is_stopped;  /* by a signal, at the last close look */
    GQueue events;    /* see queue.h */
    GQueue collected; /* the drain's, outside the lock */

    /* The latest samples in a row that were in no wrapper, and what earlier such runs have shown.
     */
    uint32_t unwrapped_count;
    int64_t unwrapped_since_ns, settled_ns;

    int64_t visited_ns, ran_ns;
    bool has_baseline;
    struct task_times times;
    bool switches_often; /* between the last two readings of those */
    int32_t cpu;         /* the last that it was seen on */
    int64_t faults;
    int64_t recent_cpu_ns, recent_ready_ns; /* sums in which older visits count for less */

    /* What the thread has used that no sample stands for yet. */
    int64_t owed_ns, owed_faults;
    uint32_t owed_faults_age; /* in samples */
    int64_t owed_system_ns;   /* by the kernel's count; negative if samples have shown more */
    int64_t system_ns;        /* that count */

    struct sleep sleep;
    int64_t interrupted_call; /* the call that restart_syscall() goes on with */

    struct perf_ring *ring;
    size_t ring_bytes;
    uint32_t ring_periods, ring_samples;
    bool has_ring_spoken;   /* since the last visit */
    int64_t ring_debt_ns;   /* what was owed when the ring was opened */
    int64_t stops_until_ns; /* stops serve it better than a ring would */

    int64_t sleeps, switches; /* as task_files_read_switches() last gave them */
    bool was_preempted;       /* it is known not to have slept when it last left a CPU */
    bool is_stop_pending;
    _Atomic int64_t stops;     /* so far; the drain reads it outside the lock */
    uint32_t skids;            /* stops in a row that were left out for having run on into a call */
    int64_t local_until_ns;    /* till then, it is stopped from its own CPU */
    int64_t fair_since_ns;     /* if it lost its CPU since then, it did so at a random moment */
    int64_t stopped_at_cpu_ns; /* the thread's CPU time at the latest stop */
};

#endif
