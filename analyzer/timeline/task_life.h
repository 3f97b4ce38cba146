/* The life of one task, from the part of the trace that it lasts. */
#ifndef ANALYZER_TIMELINE_TASK_LIFE_H
#define ANALYZER_TIMELINE_TASK_LIFE_H

#include "model/nearby.h"

enum { LIFE_MAX_STEPS = 4096, LIFE_MAX_CHILDREN = 100 };

struct life_step {
    int64_t from_ns, to_ns; /* they differ only for a run */
    uint64_t reason;        /* of a suspension */
    uint32_t thread;
    enum change_kind kind; /* CHANGE_RUN, CHANGE_SUSPEND, CHANGE_WAKE or CHANGE_MOVE */
};

struct life_child {
    int64_t spawn_ns;
    uint64_t id;
    uint32_t site;
};

struct task_life {
    struct task task;   /* as the model tells it */
    struct place spawn; /* if it was spawned */
    uint64_t parent;    /* 0 if none */
    uint32_t parent_site;
    GArray *steps;    /* of life_step, by time: the first that were read */
    GArray *children; /* of life_child, by time: the same */
    uint64_t step_count, run_count, child_count;
};

/* Fails if the trace does not know the task. `process` is an index. */
struct task_life *task_life_create(const struct trace_metadata *metadata, uint32_t process,
                                   uint64_t id, const struct progress *progress, GError **error);
void task_life_destroy(struct task_life *life);

#endif
