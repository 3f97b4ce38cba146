/* A interpreter in progress, and how the model's files call each other. Private to the model. */
#ifndef ANALYZER_MODEL_INTERPRETER_H
#define ANALYZER_MODEL_INTERPRETER_H

#include "model/model.h"

/* For what every event goes through. */
#define HOT_INLINE __attribute__((always_inline)) static inline

enum { MILLION = 1000000, SHARE_GRAIN_NS = 100000 };

/* The tasks of which more may be heard, by process and id. */
struct task_table {
    struct task **buckets;
    uint32_t shift; /* from a hash to a bucket */
    size_t count, sweep_at;
    bool eager; /* nothing can follow a task's end, so it is retired there */
    struct task *spare;
    GPtrArray *slabs;
    GArray *orphans; /* of struct task: ended tasks whose spawns a range may have passed over */
};

struct interpreter {
    const struct trace_metadata *metadata;
    struct range range;
    struct model *model;      /* a replay's is scratch, and has no threads or sites */
    struct task_table *tasks; /* NULL if only states are wanted */

    const struct observer *observers;
    uint32_t observer_count;
    uint64_t observed_types;
    uint32_t observers_of[64]; /* by type of event, a bit for each */
    uint64_t passed_types;     /* events that end no slice */
    bool steps_in_runs;        /* no observer needs each spark step on its own */
    bool slices_observed, frames_observed, tasks_observed, drawn;

    struct ember_frame closed; /* what thread->closed points to, when it is off the stack */
    bool too_deep;
};

/* thread.c */
void interpreter_init(struct interpreter *interpreter, const struct trace_metadata *metadata,
                      struct model *model, const struct observer *observers,
                      uint32_t observer_count);
void thread_init(const struct interpreter *interpreter, struct thread_state *thread, uint32_t index,
                 int64_t *state_ns);
bool interpret_run(struct interpreter *interpreter, struct thread_state *thread,
                   const struct walk_run *run, GError **error);
/* Lets the thread's state run on to `end_ns`, and closes what is open. */
void thread_close(struct interpreter *interpreter, struct thread_state *thread, int64_t end_ns);
void thread_finish(struct thread_state *thread);

/* slices.c: lets the thread's state run on to `to_ns`, through world stops and the range's ends. */
void slices_advance(const struct interpreter *interpreter, struct thread_state *thread,
                    int64_t to_ns);
/* slice_divide(), in parts, so that the running time does not all come first. */
void slices_spread(const struct interpreter *interpreter, struct thread_state *thread,
                   int64_t from_ns, int64_t to_ns);

/* `watched` is interpreter->slices_observed, which a caller may know as a constant. */
static inline void slice_put(const struct interpreter *interpreter, struct thread_state *thread,
                             int64_t from_ns, int64_t to_ns, enum state state, bool watched)
{
    thread->state_ns[state] += to_ns - from_ns;
    if (state == STATE_RUNNING && thread->task != NULL)
        thread->task->own_ns += to_ns - from_ns;
    if (!watched || to_ns == from_ns)
        return;
    for (uint32_t i = 0; i < interpreter->observer_count; i++)
        if (interpreter->observers[i].slice != NULL)
            interpreter->observers[i].slice(interpreter->observers[i].user, thread, from_ns, to_ns,
                                            state);
}

/* Takes `ppm` millionths of a length, and at most `most_ns`. What is left over stays due. */
static inline int64_t share_take(uint64_t *due, int64_t length_ns, uint32_t ppm, int64_t most_ns)
{
    uint64_t rest_ns = (uint64_t)length_ns, whole_ns = 0;
    if (G_UNLIKELY(rest_ns > UINT32_MAX)) {
        whole_ns = rest_ns / MILLION * ppm;
        rest_ns %= MILLION;
    }
    *due += rest_ns * ppm;
    const uint64_t taken_ns = MIN(whole_ns + *due / MILLION, (uint64_t)most_ns);
    *due -= (taken_ns - whole_ns) * MILLION;
    return (int64_t)taken_ns;
}

/* A stretch of the thread's own state, less the shares of a cpu_share event. */
HOT_INLINE void slice_divide(const struct interpreter *interpreter, struct thread_state *thread,
                             int64_t from_ns, int64_t to_ns, bool watched)
{
    const int64_t length_ns = to_ns - from_ns;
    const int64_t preempted_ns =
        share_take(&thread->preempted_due, length_ns, thread->preempted_ppm, length_ns);
    const int64_t asleep_ns = thread->asleep_ppm == 0
                                  ? 0
                                  : share_take(&thread->asleep_due, length_ns, thread->asleep_ppm,
                                               length_ns - preempted_ns);
    slice_put(interpreter, thread, from_ns, to_ns - asleep_ns - preempted_ns, thread->state,
              watched);
    slice_put(interpreter, thread, to_ns - asleep_ns - preempted_ns, to_ns - asleep_ns,
              STATE_PREEMPTED, watched);
    slice_put(interpreter, thread, to_ns - asleep_ns, to_ns, STATE_WAITING, watched);
}

HOT_INLINE void slice_put_shared(const struct interpreter *interpreter, struct thread_state *thread,
                                 int64_t from_ns, int64_t to_ns, bool watched)
{
    if ((thread->preempted_ppm | thread->asleep_ppm) == 0 || thread->state > STATE_OVERHEAD)
        slice_put(interpreter, thread, from_ns, to_ns, thread->state, watched);
    else if (watched && interpreter->drawn && to_ns - from_ns > SHARE_GRAIN_NS)
        slices_spread(interpreter, thread, from_ns, to_ns);
    else
        slice_divide(interpreter, thread, from_ns, to_ns, watched);
}

/* model.c */
void interpreter_oddity(const struct interpreter *interpreter, enum oddity oddity, uint32_t thread,
                        int64_t time_ns);
void interpreter_add_sites(struct model *model, uint32_t count);

static inline struct model_site *interpreter_site(const struct interpreter *interpreter,
                                                  uint32_t number)
{
    if (number >= interpreter->model->site_count)
        interpreter_add_sites(interpreter->model, number + 1);
    return &interpreter->model->sites[number];
}

/* cores.c: sets each thread's `dormant`, and the cores unless they are given. */
bool cores_count(struct model *model, GError **error);

#endif
