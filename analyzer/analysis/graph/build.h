/* What the files share that write the vertices' programs. */
#ifndef ANALYZER_ANALYSIS_GRAPH_BUILD_H
#define ANALYZER_ANALYSIS_GRAPH_BUILD_H

#include "analysis/graph/prune.h"

/* One unbroken run of a vertex on a thread. Its strands join the vertex's program when it ends. */
struct task_slice {
    uint32_t vertex;
    uint32_t first, last; /* its strands so far */
    uint32_t barrier;     /* in an implicit task, the sync node that it passed last; else 0 */
    uint32_t singles;     /* how many `single` regions it is in */
    struct unpruned unpruned;
    enum vertex_kind kind;
    uint64_t id; /* of a task */
    int64_t begin_ns;
    int64_t work_ns, work_begin_ns; /* since its last strand */
    int64_t waiting_ns;
};

struct thread_build {
    EMBER_ARRAY(struct task_slice) slices; /* the thread's own, and then outermost first */
    int64_t overhead_ns;                   /* since it last did anything else */
    uint64_t implicit_id, implicit_region; /* of the implicit task that it is about to run */
    double spawn_ns, spawn_due_ns; /* what a spawn costs it, and such costs in the time to come */
    int64_t joined_ns;             /* when it last took an edge that waits */
    bool owes_join; /* it has waited to join, and taken no such edge since that began */

    const struct process_link *next_link; /* the first of those that it has yet to make */
    uint32_t link_count;
    bool has_children; /* so its waits to join may be for processes, whose edges are links */
};

/* What the id of a sync node is. Each process has its own of every space but the first two. */
enum space {
    SPACE_JOB_KEY,
    SPACE_LINK, /* between processes */
    SPACE_KEY,
    SPACE_FORK,    /* the start of the region with that id */
    SPACE_TEAM,    /* its end */
    SPACE_BARRIER, /* the barrier that follows the sync node with that number */
    SPACE_COUNT,
};

/* A post that is the last thing that a task does. */
struct last_post {
    uint32_t task, sync_node;
};

struct build {
    struct graph *graph;
    struct dag *dag;
    struct pruner *pruner; /* or NULL */
    const struct trace_metadata *metadata;
    struct range range;
    const struct progress *progress;

    struct samples *samples;
    struct thread_build *threads;
    struct idmap sync_nodes;
    struct store fragments;
    EMBER_ARRAY(struct process_link) links; /* by thread and time */
    GHashTable *accesses; /* from a parent vertex to the addresses that its children have named */
    EMBER_ARRAY(struct last_post) last_posts;
    bool suspends, dependences;
    uint32_t unspawned; /* how many task vertices lack their spawn */
    struct histogram local_starts, stolen_starts;
};

/* build.c */
uint32_t build_vertex(struct build *build, enum vertex_kind kind, uint64_t id, uint32_t thread);
uint32_t build_task(struct build *build, const struct thread_state *thread, uint64_t id);
uint32_t build_sync_node(struct build *build, const struct thread_state *thread, enum space space,
                         uint64_t id);
struct task_slice *build_open_slice(struct build *build, uint32_t thread, uint32_t vertex,
                                    int64_t now_ns);
void build_close_slice(struct build *build, uint32_t thread, size_t index, int64_t now_ns,
                       bool suspended);
/* Ends the thread's current strand with an action. */
void build_act(struct build *build, const struct thread_state *thread, enum action action,
               uint32_t target);
void build_act_at(struct build *build, uint32_t thread, int64_t time_ns, enum action action,
                  uint32_t target);
uint32_t build_link_node(struct build *build, uint32_t thread, uint64_t id);
void build_depend(struct build *build, int64_t now_ns, uint32_t before, uint32_t after,
                  uint64_t bytes);
void build_append_strands(struct dag *dag, uint32_t vertex, uint32_t first, uint32_t last);

/* dependences.c */
void build_access(struct build *build, const struct thread_state *thread,
                  const struct change *change);
/* The tasks that this thread's task spawns from now on are not ordered with its earlier ones. */
void build_forget_accesses(struct build *build, const struct thread_state *thread);
void build_finish_dependences(struct build *build); /* once every program is whole */

/* processes.c */
void build_plan_links(struct build *build);
/* Makes a thread's links up to the end of a slice, and adds the slice's work between them. */
void build_make_links(struct build *build, uint32_t thread, struct interval slice, bool is_running);

/* regions.c */
void build_region_change(struct build *build, const struct thread_state *thread,
                         const struct change *change);
void build_region_end(struct build *build, const struct thread_state *thread,
                      const struct activity *region);

static inline struct task_slice *top_slice(const struct build *build,
                                           const struct thread_state *thread)
{
    const struct thread_build *own = &build->threads[thread->index];
    return &own->slices.items[own->slices.count - 1];
}

static inline void build_add_work(struct build *build, uint32_t thread, struct interval when)
{
    const struct thread_build *own = &build->threads[thread];
    struct task_slice *slice = &own->slices.items[own->slices.count - 1];
    if (slice->work_ns == 0)
        slice->work_begin_ns = when.from_ns;
    slice->work_ns += when.to_ns - when.from_ns;
    build->graph->work_ns += when.to_ns - when.from_ns;
}

#endif
