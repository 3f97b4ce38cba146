/* Interprets a trace's events as threads, states and tasks. It is the one place that says what
 * events mean: an analysis takes its totals, or follows it as an observer. Memory follows the
 * threads, the sites and the live tasks, not the events. */
#ifndef ANALYZER_MODEL_MODEL_H
#define ANALYZER_MODEL_MODEL_H

#include "base/histogram.h"
#include "base/task_map.h"
#include "model/observer.h"
#include "model/range.h"
#include "model/walk.h"

/* How far one thread's clock may lag another's, so that a task seems to run before its spawn. */
enum { SKEW_NS = 1000000 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ember_batch, ember_batch_destroy)

struct model_options {
    struct range range;
    uint32_t cores; /* 0: work them out */

    /* Whatever this says, a trace in which tasks suspend is walked by time. */
    enum walk_order order;

    /* Read every chunk before the range. Otherwise the model may skip those chunks, and look up
     * only the spawns that it needs. */
    bool from_the_start;

    /* No tasks are matched: activities have none, and no sites, sparks or waits are counted. */
    bool without_tasks;

    /* Only the threads' state_ns are wanted: no tasks are matched, and no cores counted. */
    bool states_only;

    const struct observer *observers;
    uint32_t observer_count; /* 32 at most */
    const struct progress *progress;
    struct workers *workers; /* to share with the caller's own jobs, or NULL */
};

/* A thread that hardly runs is for work if it waits for locks and the like for this share of its
 * life. */
#define LEAST_STARVED_SHARE 0.1

/* What a thread is for. Only one that is for work counts as a core. */
enum purpose {
    PURPOSE_WORK,
    PURPOSE_JOIN, /* it may work alone, but once it has handed work out it waits for the result */
    PURPOSE_HELP, /* a runtime's service thread, or one that hardly runs and is in no pool */
};

/* Times are clipped to the range, and counts are of events within it. */
struct model_thread {
    const ember_thread_info *info;
    struct interval life; /* not clipped; empty for EMBER_NO_THREAD */
    const char *name;     /* the last that it took, or NULL */
    uint64_t tid;         /* the kernel's, or 0 */
    uint32_t site;        /* where it was created, or 0 */
    bool was_worker;
    bool waits_for_others; /* at a join or on a condition, in the chunks that were read */
    enum purpose purpose;
    bool is_service; /* a runtime's own thread, which never runs the program's work */
    uint32_t family; /* threads that were started alike share a number, from 1 to the count; or 0 */
    int64_t state_ns[STATE_COUNT];
    uint64_t tasks, steals, lost_events;
    struct thread_totals totals_before, totals; /* at the range's start, and at its end */
};

struct model_site {
    struct histogram tasks; /* own times of the tasks that ran */
    struct histogram spans; /* whole times of spans and of users' stretches */
};

/* The waits that have one reason and one site. Their times are each one's `waited_ns`. */
struct model_wait {
    uint32_t reason, site;
    uint64_t count;
    int64_t total_ns, max_ns;
};

struct model_sparks {
    uint64_t created;
    uint64_t inherited;         /* spawned before the range, and met their fate in it */
    uint64_t fates[FATE_COUNT]; /* they add up to created + inherited */
};

struct model_oddity {
    uint64_t count;
    int64_t first_ns; /* where one can be seen */
    uint32_t first_thread;
};

struct model {
    const struct trace_metadata *metadata; /* not owned */
    struct range range;
    uint32_t cores;
    uint32_t cpus;         /* that the run was allowed, or 0 if the trace does not say */
    uint32_t most_threads; /* for work, alive at once */
    /* For the whole of a converted trace, `events` counts them in the form that was recorded. */
    uint64_t events, skipped_events, lost_events;
    bool ids_recur; /* an id names several tasks in turn, which only a walk by time tells apart */

    struct model_thread *threads; /* as the trace indexes them */
    uint32_t thread_count;
    struct model_site *sites; /* by number; later sites of the trace had no task or span */
    uint32_t site_count, site_capacity;
    struct model_sparks sparks; /* of those with ids */
    struct task_map waits;      /* of struct model_wait */

    struct model_oddity oddities[ODDITY_COUNT];
    int64_t largest_time_step_ns;
};

struct model *model_create(const struct trace_metadata *metadata,
                           const struct model_options *options, GError **error);
void model_destroy(struct model *model);

/* Whether a thread has a row in a report: it is a thread, and it lives in the range. */
bool model_thread_is_shown(const struct model *model, uint32_t thread);

/* Shows an observer one chunk alone, as a close view needs: its changes, the slices from its start
 * to that of the thread's next chunk (or the thread's end), and every activity open in that time,
 * closed at its end at the latest. Tasks are not matched. `batch` is for scratch; if it is NULL,
 * the call fails as out of memory. */
bool model_replay(const struct trace_metadata *metadata, uint32_t chunk, ember_batch *batch,
                  const struct observer *observer, GError **error);

/* Replays each of `chunks` (uint32_t) in that way, by their start. */
bool model_replay_chunks(const struct trace_metadata *metadata, const GArray *chunks,
                         const struct observer *observer, const struct progress *progress,
                         GError **error);

/* Replays only the chunks that may hold a change that the observer wants between two times, ends
 * included. This is the cheap way to look up rare events. Chunks come whole, so check each time. */
bool model_scan(const struct trace_metadata *metadata, const struct observer *observer,
                int64_t from_ns, int64_t to_ns, const struct progress *progress, GError **error);

#endif
