/* One pass over a trace in the order of time, which books every core at every instant.
 * sweep.c keeps the clock, seat.c charges each thread, bounds.c cuts its work into pieces, and
 * parked.c follows the tasks that are suspended. */
#ifndef ANALYZER_ANALYSIS_EXPLAIN_SWEEP_H
#define ANALYZER_ANALYSIS_EXPLAIN_SWEEP_H

#include "analysis/explain/stance.h"
#include "analysis/graph/graph.h"
#include "base/heap.h"

/* Returns the range's summary, from the same pass. `graph` may be NULL if the trace has none of
 * DEPENDENCE_CHANGES. */
struct summary *sweep_trace(struct ledger *ledger, const struct trace_metadata *metadata,
                            const struct explain_options *options, const struct graph *graph,
                            GError **error);

/* The rest is for those four files. */

struct sweep_process {
    const struct process_metadata *metadata;
    double event_ns, spawn_ns; /* calibrated costs, or 0 */
    GQueue seats;              /* those that are alive */
    bool stopped;
    bool outside_main; /* its runtime is starting or exiting */
    uint32_t next_stop;
    uint32_t gc_site;
    struct moment fork; /* of its latest parallel region */
};

/* What kind of work a piece is, as far as its words go. */
enum piece_kind { PIECE_THREAD, PIECE_TASK, PIECE_SHARE, PIECE_CHUNK };

/* A thread. */
struct seat {
    struct runner runner; /* first, so that a runner leads to its seat */
    struct sweep_process *process;
    uint32_t thread;
    bool alive, over;
    GList among_process, among_spinners;

    struct stance_facts facts;
    struct stance wanted; /* by its own events */
    struct stance stance; /* the same, unless its world is stopped */
    struct claim claim, preempted, asleep;
    int64_t stance_ns, caught_up_ns;
    double event_debt_ns, spawn_debt_ns; /* costs that lie in the time to come */
    double tracing_ns, spawning_ns;      /* and those found since the stance was booked */
    uint64_t cpus;
    uint32_t holder_site;

    enum piece_kind kind;
    bool fresh;           /* the piece began with its task */
    uint32_t task_site;   /* of the piece's task */
    uint32_t loop_site;   /* of the piece's latest loop */
    uint32_t single_site; /* of the `single` that the piece is in */
    uint32_t recent_site; /* of the latest parallel work that it made or took */
    uint32_t team_site;   /* of the latest parallel region that it had a share of */
    uint32_t spawn_site;
    struct moment loop;     /* when it came to its latest loop */
    struct moment kept_off; /* since when its next piece has lacked only a CPU; or all zero */

    /* Losses whose cause or site the thread's next event will tell. */
    struct booking condition;
    struct piece unplaced;
    bool has_unplaced; /* piece_owes(&unplaced), which every event asks */
};

struct sweep {
    const struct model *model; /* for its threads; it has no totals */
    const struct graph *graph;
    struct ledger *ledger;
    struct meter meter;
    struct pool pool;
    struct pieces pieces;
    struct seat *seats;
    struct sweep_process *processes;
    struct heap timers;
    GHashTable *parked;
    GQueue spinners; /* seats preempted in a wait that is not yet over, from the earliest */
    uint32_t alive, expecting_company;
    uint32_t outside_main; /* how many processes are */
    uint32_t spawn_site;   /* the latest of any thread */
};

/* Accounts for a thread's time up to now. Call it before anything about the seat changes. */
void seat_catch_up(struct sweep *sweep, struct seat *seat);

/* Takes up `wanted`, or the stance of a world stop, and books the stance before. */
void seat_take_stance(struct sweep *sweep, struct seat *seat);

/* Books the condition waits that have ended, if `event` tells how they did. NULL is the end. */
void seat_resolve_condition(struct sweep *sweep, struct seat *seat,
                            const struct thread_state *thread, const struct change *event);

/* Ends and begins pieces at an event, which leaves the thread in `activity`. `ready` is for a task
 * that the event starts. With `event` NULL the thread ends, or takes up a chunk's context. */
void bounds_follow(struct sweep *sweep, struct seat *seat, const struct thread_state *thread,
                   const struct change *event, enum effort activity, struct moment ready);

GHashTable *parked_table_create(void);
void parked_add(struct sweep *sweep, const struct seat *seat, const struct task *task,
                uint64_t reason, const struct piece *piece);
void parked_wake(struct sweep *sweep, uint32_t process, uint64_t id);

/* The task runs again, in the seat's new piece; with `seat` NULL it never will. */
void parked_remove(struct sweep *sweep, struct seat *seat, uint32_t process, uint64_t id);
void parked_remove_all(struct sweep *sweep);

/* The scheduler's events are not written by the threads that they tell of. */
static inline bool event_is_schedulers(const struct change *event)
{
    return change_is(event, SCHEDULER_CHANGES);
}

/* From a time until now, clipped to the range. */
static inline struct interval sweep_since(const struct sweep *sweep, int64_t from_ns)
{
    const struct range *range = &sweep->meter.range;
    const int64_t to_ns = CLAMP(sweep->meter.now_ns, range->from_ns, range->to_ns);
    return (struct interval){CLAMP(from_ns, range->from_ns, to_ns), to_ns};
}

#endif
