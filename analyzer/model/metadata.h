/* What must be known of a whole trace before any thread's states can be told: its processes and
 * threads, and when each world was stopped. Only chunks that hold such events are read. The
 * metadata never changes once made, so any thread may use it. */
#ifndef ANALYZER_MODEL_METADATA_H
#define ANALYZER_MODEL_METADATA_H

#include <emberline/reader.h>

#include "base/progress.h"
#include "model/capabilities.h"
#include "model/unseen.h"

struct interval {
    int64_t from_ns, to_ns;
};

struct process_fact {
    const char *key, *value;
};

struct process_metadata {
    const ember_process_info *info;
    bool began, ended; /* whether it has those events; without them their fields are 0 or empty */

    const char *command, *host, *cpu_list, *clock;
    uint64_t cpus, pid, parent, wall_ns, omitted;
    int64_t rank; /* -1 if none */

    int64_t status;
    uint64_t signal;
    bool replaced; /* by exec */
    bool is_stub;  /* it did next to nothing before that, like a shell's child: not worth a row */

    uint32_t capabilities, contents;           /* bits of enum capability and enum content */
    uint64_t job_ranks;                        /* how many processes its job has, or 0 */
    uint64_t cost_ps[EMBER_COST_RECORDER + 1]; /* 0 if not measured */
    GArray *facts;                             /* of process_fact, from its info events */
    GArray *world_stops;                       /* of interval: in order, and apart */
    int64_t *stopped_before_ns;                /* for each of those, the sum of the earlier ones */
};

struct thread_metadata {
    const char *name; /* the last that it took, or NULL */
    uint64_t tid;     /* the kernel's, or 0 */
    uint32_t site;    /* where it was created, or 0 */
    int64_t end_ns;   /* of its life */
    bool ended;       /* whether an event says so; if not, it lasts as long as its process */
};

struct trace_metadata {
    ember_trace *trace; /* not owned */
    struct process_metadata *processes;
    struct thread_metadata *threads;
    uint32_t process_count, thread_count;
    uint32_t stub_count;
    uint64_t missing_ranks;   /* of the job, that left no events */
    char *missing_ranks_text; /* "ranks 2, 5-9 of 64", or NULL */

    uint32_t capabilities, contents; /* of any process */
    struct unseen_set unseen;        /* from `unseen` events, and from notes */
    bool has_gaps;        /* the recorder marked times in which a thread's events are missing */
    uint64_t lost_events; /* in those gaps, as far as they could be counted */

    /* Private. A trace may have very many processes, so they share what they can. */
    GStringChunk *texts;
    GArray *no_facts, *no_stops;
};

struct trace_metadata *metadata_create(ember_trace *trace, const struct progress *progress,
                                       GError **error);
void metadata_destroy(struct trace_metadata *metadata);

/* The value of a process's last info event with that key, or NULL. */
const char *metadata_fact(const struct process_metadata *process, const char *key);

/* The index of the first world stop that ends after time_ns. */
uint32_t metadata_stop_after(const struct process_metadata *process, int64_t time_ns);

/* How long the process's world was stopped before time_ns. */
int64_t metadata_stopped_ns(const struct process_metadata *process, int64_t time_ns);

/* The index of the thread that a process began with. */
uint32_t metadata_main_thread(const struct trace_metadata *metadata, uint32_t process);

/* From a thread's first event to its thread_end, or else to the end of its process. */
struct interval metadata_thread_life(const struct trace_metadata *metadata, uint32_t thread);

/* Whether every process has its end, and no problem has been found in what has been read. */
bool metadata_is_undamaged(const struct trace_metadata *metadata);

/* Whether it is undamaged, and no rank of its job is missing. */
bool metadata_is_intact(const struct trace_metadata *metadata);

/* Whether it is intact, and nothing that ran is missing: no event, thread or process. */
bool metadata_is_complete(const struct trace_metadata *metadata);

/* Whether a thread, a process or a rank may have been at work at any time without leaving a sign.
 */
static inline bool metadata_lacks_threads(const struct trace_metadata *metadata)
{
    return metadata->unseen.any_missing || metadata->missing_ranks > 0;
}

/* The name of a command's program, without its folder; free it. The first word may be in quotes.
 * `arguments`, unless it is NULL, is set to the rest of the command. */
char *command_program(const char *command, const char **arguments);

#endif
