/* The graph as it is stored, for this folder alone.
 *
 * Each vertex is a little program: a chain of strands, each of them some work and then one action.
 * build.c writes the programs, in whatever order the threads are read. replay.c runs them, and so
 * finds an order in which every cause comes before its effect, whatever the clocks said. */
#ifndef ANALYZER_ANALYSIS_GRAPH_DAG_H
#define ANALYZER_ANALYSIS_GRAPH_DAG_H

#include "analysis/graph/graph.h"
#include "analysis/graph/idmap.h"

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
    uint64_t action : 4;
    uint64_t has_payload : 1;              /* the next item is its struct payload */
    uint64_t divisible : 1;                /* the work is a share of a loop that was not shown */
    uint64_t has_critical_predecessor : 1; /* what it waited for had the longer span, and is now the
                                              target */
    uint64_t critical : 1;                 /* the critical path takes its edge */
    uint64_t cut : 1;                      /* its edge closed a cycle */
    int64_t time_ns;                       /* when its work began in the trace */
    uint32_t next, target;
};

struct payload {
    uint64_t bytes;
    uint32_t site; /* of a post */
};

struct vertex {
    uint64_t id;
    union {
        int64_t waiting_ns;  /* as built */
        int64_t span_ns;     /* at its end, once measured */
        int64_t critical_ns; /* once it is `critical` */
    };
    uint32_t site, thread;
    union {
        uint32_t first; /* strand */
        uint32_t posts; /* of a sync node */
    };
    uint32_t source;       /* what spawned it; of a sync node, the poster with the longest span */
    uint32_t source_entry; /* the last strand that the source had won by then, or 0 */
    union {
        uint32_t last;       /* strand, as built; of a team's sync node, that of its next barrier */
        uint32_t exit_entry; /* the last strand that it won, or 0 */
    };
    union {
        uint32_t scope_owner; /* the vertex whose scope it ended in, or 0 */
        uint32_t team;        /* of an implicit task: the sync node at its region's end */
        uint32_t awaiter;     /* of a sync node: the first, or 0 */
    };
    uint32_t kind : 2;
    uint32_t implicit : 1, spawned : 1, seen : 1; /* `seen`: it ran, or was discarded */
    uint32_t counted : 1;                         /* it is a task of the range */
    uint32_t critical : 1, critical_sync : 1;     /* the second: the path leaves it by a sync */
};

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
    GHashTable *flows;     /* of graph_flow, as its own key */
    struct pruner *pruner; /* NULL if the graph is whole */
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

static inline bool vertex_is_known(const struct vertex *vertex)
{
    return vertex->kind == VERTEX_SYNC ? vertex->posts > 0 : vertex->spawned || vertex->seen;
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

/* To be called at each item of a scan. Now and then it releases the pages, and returns true. */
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

/* totals.c */
GHashTable *graph_flow_table_create(void);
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
