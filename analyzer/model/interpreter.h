/* The interpreter, which applies events to thread states and tasks, and how its files call each
 * other. Private to the model. */
#ifndef ANALYZER_MODEL_INTERPRETER_H
#define ANALYZER_MODEL_INTERPRETER_H

#include "model/model.h"
#include "model/wait_reasons.h"

/* For what nearly every event goes through. */
#define HOT_INLINE __attribute__((always_inline)) static inline

enum { MILLION = 1000000 };

/* How much the interpreter must do for one type of event. */
enum route {
    ROUTE_PASS,  /* it ends no slice, and no observer wants it */
    ROUTE_APPLY, /* no observer wants it */
    ROUTE_TELL,
    ROUTE_MENTION, /* an observer wants it, but it ends no slice, as none of them wants slices */
};

struct interpreter {
    const struct trace_metadata *metadata;
    struct range range;
    struct model *model;      /* a replay's is scratch, and has no threads or sites */
    struct task_table *tasks; /* NULL if tasks are not matched */

    const struct observer *observers;
    uint32_t observer_count;
    uint8_t routes[EMBER_EV_LIMIT];           /* enum route, by type of event */
    uint32_t observers_of[CHANGE_KIND_COUNT]; /* a bit for each observer */
    bool steps_in_runs;                       /* no observer needs each spark step on its own */
    bool slices_observed, closings_observed, tasks_observed, drawn;
    bool splits_at_every_stop; /* an observer needs each slice in its true place */

    struct wait_reasons wait_reasons;
    struct activity loose; /* what a change points to, when that is on no stack */
    bool too_deep;
};

/* Applies change->event to the thread that it happened on, and describes it in `change`, whose
 * `kind` is set and whose `activity` is NULL. */
typedef void event_handler(struct thread_state *thread, struct change *change);

/* In a handler, a field of the event. */
#define FIELD(name) (change->event->field[EMBER_F_##name])

/* reports.c */
event_handler on_task_depend, on_task_access, on_task_sync, on_post, on_await, on_lock_holder,
    on_loop_chunk, on_thread_name, on_cpu_totals, on_spark_totals, on_spark_step, on_gc_request,
    on_gc_stats, on_heap_info, on_heap_allocated, on_heap_level, on_counter, on_mark, on_phase,
    on_sample, on_thread_usage, on_wait_peer;

/* interpreter.c */
void interpreter_init(struct interpreter *interpreter, struct model *model,
                      const struct observer *observers, uint32_t observer_count);
void thread_init(struct thread_state *thread, struct interpreter *interpreter, uint32_t index,
                 int64_t *state_ns);
bool thread_interpret(struct thread_state *thread, const struct walk_run *run, GError **error);
/* Lets the thread's state run on to `end_ns`, and closes what is open. */
void thread_close(struct thread_state *thread, int64_t end_ns);
void thread_finish(struct thread_state *thread);

/* replay.c: as model_replay(), for one thread's chunks from `first` to just before `end`. */
bool replay_consecutive(const struct trace_metadata *metadata, uint32_t first, uint32_t end,
                        ember_batch *batch, const struct observer *observer, GError **error);

/* model.c */
void interpreter_oddity(const struct interpreter *interpreter, enum oddity oddity, uint32_t thread,
                        int64_t time_ns);
void model_add_sites(struct model *model, uint32_t count);

static inline void thread_oddity(const struct thread_state *thread, enum oddity oddity)
{
    interpreter_oddity(thread->interpreter, oddity, thread->index, thread->now_ns);
}

/* The one rule for who ended a wait. A runtime declares the edge either inside the wait or straight
 * after it, with nothing between but other such edges and the kernel's records. */
static inline const struct activity *wait_ended_by(const struct thread_state *thread,
                                                   const struct change *edge)
{
    if (edge->event == thread->after_wait)
        return &thread->last_wait;
    const struct activity *top = thread_top(thread);
    return top != NULL && top->kind == ACTIVITY_WAIT ? top : NULL;
}

static inline struct model_site *model_site(struct model *model, uint32_t number)
{
    if (number >= model->site_count)
        model_add_sites(model, number + 1);
    return &model->sites[number];
}

/* purposes.c: sets each thread's `purpose` and `family`. */
bool purposes_find(struct model *model, GError **error);

/* cores.c: does that, and counts the CPUs, the threads, and the cores unless they are given. */
bool cores_count(struct model *model, GError **error);

#endif
