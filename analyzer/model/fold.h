/* A fold in progress, and how the model's files call each other. Private to the model. */
#ifndef ANALYZER_MODEL_FOLD_H
#define ANALYZER_MODEL_FOLD_H

#include "model/model.h"

/* For what every event goes through. */
#define FOLD_INLINE __attribute__((always_inline)) static inline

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

struct fold {
    const struct survey *survey;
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

    struct ember_frame closed; /* what lane->closed points to, when it is off the stack */
    bool too_deep;
};

/* lane.c */
void fold_init(struct fold *fold, const struct survey *survey, struct model *model,
               const struct observer *observers, uint32_t observer_count);
void lane_init(const struct fold *fold, struct lane *lane, uint32_t thread, int64_t *state_ns);
bool lane_fold(struct fold *fold, struct lane *lane, const struct walk_run *run, GError **error);
/* Lets the lane's state run on to `end_ns`, and closes what is open. */
void lane_close(struct fold *fold, struct lane *lane, int64_t end_ns);
void lane_finish(struct lane *lane);

/* slices.c: lets the lane's state run on to `to_ns`, through world stops and the range's ends. */
void slices_advance(const struct fold *fold, struct lane *lane, int64_t to_ns);
/* slice_divide(), in parts, so that the running time does not all come first. */
void slices_spread(const struct fold *fold, struct lane *lane, int64_t from_ns, int64_t to_ns);

/* `watched` is fold->slices_observed, which a caller may know as a constant. */
static inline void slice_put(const struct fold *fold, struct lane *lane, int64_t from_ns,
                             int64_t to_ns, enum state state, bool watched)
{
    lane->state_ns[state] += to_ns - from_ns;
    if (state == STATE_RUNNING && lane->task != NULL)
        lane->task->own_ns += to_ns - from_ns;
    if (!watched || to_ns == from_ns)
        return;
    for (uint32_t i = 0; i < fold->observer_count; i++)
        if (fold->observers[i].slice != NULL)
            fold->observers[i].slice(fold->observers[i].user, lane, from_ns, to_ns, state);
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

/* A stretch of the lane's own state, less the shares of a cpu_share event. */
FOLD_INLINE void slice_divide(const struct fold *fold, struct lane *lane, int64_t from_ns,
                              int64_t to_ns, bool watched)
{
    const int64_t length_ns = to_ns - from_ns;
    const int64_t preempted_ns =
        share_take(&lane->preempted_due, length_ns, lane->preempted_ppm, length_ns);
    const int64_t asleep_ns =
        lane->asleep_ppm == 0
            ? 0
            : share_take(&lane->asleep_due, length_ns, lane->asleep_ppm, length_ns - preempted_ns);
    slice_put(fold, lane, from_ns, to_ns - asleep_ns - preempted_ns, lane->state, watched);
    slice_put(fold, lane, to_ns - asleep_ns - preempted_ns, to_ns - asleep_ns, STATE_PREEMPTED,
              watched);
    slice_put(fold, lane, to_ns - asleep_ns, to_ns, STATE_WAITING, watched);
}

FOLD_INLINE void slice_put_shared(const struct fold *fold, struct lane *lane, int64_t from_ns,
                                  int64_t to_ns, bool watched)
{
    if ((lane->preempted_ppm | lane->asleep_ppm) == 0 || lane->state > STATE_OVERHEAD)
        slice_put(fold, lane, from_ns, to_ns, lane->state, watched);
    else if (watched && fold->drawn && to_ns - from_ns > SHARE_GRAIN_NS)
        slices_spread(fold, lane, from_ns, to_ns);
    else
        slice_divide(fold, lane, from_ns, to_ns, watched);
}

/* model.c */
void fold_oddity(const struct fold *fold, enum oddity oddity, uint32_t thread, int64_t time_ns);
void fold_add_sites(struct model *model, uint32_t count);

static inline struct model_site *fold_site(const struct fold *fold, uint32_t number)
{
    if (number >= fold->model->site_count)
        fold_add_sites(fold->model, number + 1);
    return &fold->model->sites[number];
}

/* cores.c: sets each thread's `dormant`, and the cores unless they are given. */
bool cores_count(struct model *model, GError **error);

#endif
