/* The graph as it is stored, for this folder alone.
 *
 * A task, a thread or a loop chunk is a vertex with a little program: a chain of strands, each of
 * them some work and then one action. A sync node is a vertex with no program, where posts meet
 * awaits. build.c writes the programs, in whatever order the threads are read. replay.c runs them,
 * and so finds an order in which every cause comes before its effect, whatever the clocks said.
 *
 * A vertex's span is the length of the longest chain of work that ends with it. Strands and
 * vertices are known by their numbers in a store, where 0 is none. */
#ifndef ANALYZER_ANALYSIS_GRAPH_DAG_H
#define ANALYZER_ANALYSIS_GRAPH_DAG_H

#include "analysis/graph/graph.h"
#include "analysis/graph/idmap.h"
#include "base/task_map.h"

enum action {
    ACTION_NONE,
    ACTION_SPAWN,  /* starts the target */
    ACTION_POST,   /* to the target, a sync node, which is done once it has had all its posts */
    ACTION_DEPEND, /* these three wait until the target is done */
    ACTION_JOIN,
    ACTION_AWAIT,
    ACTION_SYNC_CHILDREN,
    ACTION_SYNC_SCOPE, /* waits for all that descends from the vertex's innermost scope */
    ACTION_SCOPE_BEGIN,
    ACTION_SCOPE_END,
};

#define STRAND_MAX_WORK_NS ((INT64_C(1) << 55) - 1) /* over a year */

struct strand {
    uint64_t work_ns : 55;
    uint64_t action : 4;      /* enum action */
    uint64_t has_payload : 1; /* the next item in the store is its struct payload */
    uint64_t divisible : 1;   /* the work is a share of a loop that the runtime did not show */
    /* It waited for a vertex with a longer span than its own, and that vertex is now `target`. */
    uint64_t has_critical_predecessor : 1;
    uint64_t critical : 1; /* the critical path takes its edge */
    uint64_t cut : 1;      /* its edge closed a cycle, and is left out */
    int64_t time_ns;       /* when its work, or a dependence's task, began in the trace */
    uint32_t next;         /* a strand */
    uint32_t target;       /* a vertex */
};

/* What travels along an edge. */
struct payload {
    uint64_t bytes;
    uint32_t site; /* of a post */
};

struct vertex_program {
    uint32_t first; /* a strand */
    /* The vertex that waits for it without naming it, or 0: for an implicit task, the sync node at
     * its region's end; for any other, the owner of the scope that it ended in. */
    uint32_t joiner;
};

struct sync_node {
    uint32_t posts;   /* how many it must get */
    uint32_t awaiter; /* the first vertex to await it, or 0 */
};

/* A graph may have billions of vertices, so each keeps only what its present stage needs. A
 * program is `built` until the measuring replay ends it, and `measured` from then on, as a sync
 * node always is. Once `critical` is set, it has critical_ns in place of its span. */
struct __attribute__((packed, aligned(4))) built_vertex {
    int64_t waiting_ns; /* for its children, with nothing else to run */
    uint32_t last;      /* a strand */
};

struct __attribute__((packed, aligned(4))) measured_vertex {
    int64_t span_ns;
    uint32_t exit_entry; /* its last strand that has a critical predecessor, or 0 */
};

struct vertex {
    uint64_t id;
    uint32_t site, thread;
    uint32_t source;       /* what spawned it; of a sync node, the poster with the longest span */
    uint32_t source_entry; /* the source's last strand with a critical predecessor by then, or 0 */
    union {                /* by `kind` */
        struct vertex_program program;
        struct sync_node sync;
    };
    union { /* by stage */
        struct built_vertex built;
        struct measured_vertex measured;
        struct __attribute__((packed, aligned(4))) {
            int64_t critical_ns; /* the part of its work that is on the critical path */
        };
    };
    uint32_t kind : 2; /* enum vertex_kind */
    uint32_t implicit : 1, spawned : 1;
    uint32_t seen : 1; /* it ran, or was discarded */
    /* It is a sync node between two groups of tasks, of which each depends on all of the other. It
     * is `seen` if all of the first group are, and ends when the last of them does. */
    uint32_t between_groups : 1;
    uint32_t running : 1,
        done : 1;               /* while it is built; `done` only if ids recur or tasks suspend */
    uint32_t counted : 1;       /* it is a task of the range */
    uint32_t critical : 1;      /* the critical path goes through it */
    uint32_t critical_sync : 1; /* and leaves it by a sync */
};

_Static_assert(sizeof(struct vertex) == 48, "a vertex has no padding");

/* The critical path's way through one vertex. */
struct path_step {
    int64_t work_ns;
    int64_t from_ns, to_ns; /* the vertex did that work between these times */
    uint32_t vertex;
};

/* The first vertices are the trace's threads, in their order. */
struct dag {
    struct store strands, vertices;
    struct store steps;    /* the critical path, from its end */
    struct store ends;     /* of int64_t by vertex: when it ended. Only if there are dependences */
    struct idmap tasks;    /* by process */
    GArray *roots;         /* of uint32_t: the vertices that nothing spawns */
    uint32_t startable;    /* how many vertices are roots, or are spawned */
    struct task_map flows; /* of graph_flow, by its two sites */
    struct pruner *pruner; /* NULL if the graph is whole */
    bool ids_recur; /* an id names several tasks in turn, so the trace must be read by time */
    struct store_pool pool;
};

static inline struct strand *dag_strand(const struct dag *dag, uint32_t strand)
{
    return (struct strand *)dag->strands.items + strand;
}

static inline struct vertex *dag_vertex(const struct dag *dag, uint32_t vertex)
{
    return (struct vertex *)dag->vertices.items + vertex;
}

static inline struct payload strand_payload(const struct strand *strand)
{
    struct payload payload = {0};
    if (strand->has_payload)
        memcpy(&payload, strand + 1, sizeof payload);
    return payload;
}

static inline bool strand_waits_for_target(const struct strand *strand)
{
    return strand->action >= ACTION_DEPEND && strand->action <= ACTION_AWAIT;
}

/* False if only an edge names it, or if it is a sync node that nothing posts to. */
static inline bool vertex_is_known(const struct vertex *vertex)
{
    return vertex->kind == VERTEX_SYNC ? vertex->sync.posts > 0 : vertex->spawned || vertex->seen;
}

/* Whether it counts in the table of depths. */
static inline bool vertex_is_explicit_task(const struct vertex *vertex)
{
    return vertex->kind == VERTEX_TASK && !vertex->implicit;
}

static inline bool vertex_recurs(const struct vertex *parent, const struct vertex *child)
{
    return parent->site == child->site && vertex_is_explicit_task(parent) &&
           vertex_is_explicit_task(child);
}

/* Call this at each item of a scan, with a count that it keeps. Now and then it gives the mapped
 * pages back to the system, so that a scan does not fill memory, and returns true. */
static inline bool dag_release_pages(const struct dag *dag, uint32_t *items)
{
    if (G_LIKELY(++*items % (1U << 21) != 0))
        return false;
    store_release(&dag->strands);
    store_release(&dag->vertices);
    store_release(&dag->steps);
    return true;
}

/* The stages of graph_create(), in order. Each fills in its part of the graph. */
bool graph_build(struct graph *graph, const struct trace_metadata *metadata, struct range range,
                 const struct progress *progress, GError **error);
bool graph_measure(struct graph *graph, const struct progress *progress, GError **error);

/* processes.c: whether any process has an edge from the one that started it. */
bool graph_links_processes(const struct commands *commands);

/* totals.c */

void graph_count_flow(struct graph *graph, uint32_t from_site, uint32_t to_site, uint64_t bytes);
void graph_list_flows(struct graph *graph);
struct graph_depth *graph_depth_at(struct graph *graph, uint32_t depth);

static inline void graph_depth_add(struct graph_depth *sum, struct graph_depth more)
{
    sum->tasks += more.tasks;
    sum->work_ns += more.work_ns;
    sum->waiting_ns += more.waiting_ns;
}

/* Follows the longest chain back from the vertex in which it ends. */
void graph_trace_path(struct graph *graph, uint32_t last);

#endif
