/* The dependency graph of a run: its work, its span, its critical path and the bytes on its edges.
 * A large graph lives in mapped scratch files. One thread at a time may use a graph. */
#ifndef ANALYZER_ANALYSIS_GRAPH_GRAPH_H
#define ANALYZER_ANALYSIS_GRAPH_GRAPH_H

#include "model/commands.h"
#include "model/model.h"

enum vertex_kind {
    VERTEX_TASK,
    VERTEX_THREAD, /* what a thread does outside every task */
    VERTEX_CHUNK,  /* iterations of a loop, which any thread could have taken */
    VERTEX_SYNC,   /* a sync node, or "gate", where posts meet awaits: as at a key or a barrier */
};

enum edge_kind { EDGE_SPAWN, EDGE_DEPEND, EDGE_JOIN, EDGE_POST, EDGE_AWAIT };

/* Vertices are numbered from 1 to graph.vertex_count. Threads and processes are indexes. */
struct graph_vertex {
    enum vertex_kind kind;
    uint64_t id; /* a task's id, a thread's T, or a sync node's key */
    uint32_t process;
    uint32_t thread; /* where it first ran, or else where it was first named */
    uint32_t site;   /* or 0 */
    int64_t work_ns;
    int64_t critical_ns; /* the part of its work that is on the critical path */
    bool critical;       /* the path goes through it, perhaps in no time */
    bool unknown; /* only an edge names it, or it is a key that nobody awaits: it has no edges */
};

struct graph_edge {
    uint32_t from, to; /* vertices */
    enum edge_kind kind;
    uint64_t bytes;
    bool critical;
};

/* The critical path's way through one vertex. */
struct graph_step {
    uint32_t vertex;
    int64_t work_ns;
    enum vertex_kind kind; /* these are the vertex's, which graph_vertex() is slower to give */
    uint64_t id;
    uint32_t process, site;
};

/* Running time that is on the critical path. */
struct graph_interval {
    int64_t from_ns, to_ns;
    uint32_t thread;
};

struct graph_site {
    uint32_t site; /* 0: outside every task */
    int64_t critical_ns;
};

struct graph_flow {
    uint32_t from_site, to_site;
    uint64_t edges, bytes;
};

/* The tasks that have so many tasks above them, not counting implicit ones. */
struct graph_depth {
    uint64_t tasks;
    int64_t work_ns;
    int64_t waiting_ns; /* for children, with nothing else to run */
};

/* What the runtime takes for one of each, or 0 if the trace does not tell. */
struct graph_costs {
    double spawn_ns; /* paid by the task that spawns */
    double start_ns; /* the workers' time between tasks */
    double steal_ns, join_ns;
};

struct graph {
    struct model *model;
    struct commands *commands;
    bool exists;  /* if not, the trace has no ids to join, and only the model and work_ns hold */
    bool partial; /* events are missing, so the figures are lower bounds */
    bool infers_order; /* of a parallel build's jobs, as jobs.h says */

    uint64_t tasks, implicit_tasks; /* apart: the first does not count the second */
    uint64_t bytes;
    int64_t work_ns, span_ns;
    uint64_t cycles, unknown_edges; /* each is an edge that was left out */
    uint64_t bare_joins; /* waits to join that did not say what for, so the span may be too short */
    uint32_t vertex_count, step_count;
    struct graph_costs costs;
    int64_t unshown_span_ns; /* the part of the span that is the work below */
    int64_t unshown_loop_ns; /* work in parallel regions whose division the runtime did not show */

    GArray *critical_sites; /* of graph_site, largest first */
    GArray *flows;          /* of graph_flow, largest first */
    GArray *depths;         /* of graph_depth, from 0; the last holds all deeper ones too */
    bool recursive;         /* some task has the site of its parent */

    struct dag *dag; /* private */
};

/* `metadata` must outlive the graph. `progress` may be NULL. */
struct graph *graph_create(const struct trace_metadata *metadata, struct range range,
                           const struct progress *progress, GError **error);
/* The same figures and critical path, in far less time and memory if tasks fork and join. Its
 * vertex_count may be 0: it is not for predictions, nor for any call below but graph_step(). */
struct graph *graph_create_pruned(const struct trace_metadata *metadata, struct range range,
                                  const struct progress *progress, GError **error);
void graph_destroy(struct graph *graph);

const char *vertex_kind_name(enum vertex_kind kind); /* "task" */
const char *edge_kind_name(enum edge_kind kind);     /* "spawn" */

/* The first adds up the vertex's work, which takes as long as its program is. */
struct graph_vertex graph_vertex(const struct graph *graph, uint32_t vertex);
struct graph_vertex graph_vertex_without_work(const struct graph *graph, uint32_t vertex);
uint32_t graph_find_task(const struct graph *graph, uint32_t process, uint64_t id); /* or 0 */

/* When the last of a task's predecessors ended: 0 if it has none, INT64_MAX if one never ran. */
int64_t graph_ready_ns(const struct graph *graph, uint32_t process, uint64_t id);

/* Visits every edge once. Order within a vertex is no edge. Returns false if `visit` did. */
bool graph_each_edge(const struct graph *graph,
                     bool (*visit)(void *user, const struct graph_edge *edge), void *user);

/* The edges (graph_edge) from and to a vertex, `limit` at most. It scans the whole graph. A
 * dependence that goes through a sync node is given as an edge between its two tasks. */
GArray *graph_edges_of(const struct graph *graph, uint32_t vertex, uint32_t limit);

/* The critical path in order, for `index` below step_count. The steps' work adds up to the span. */
struct graph_step graph_step(const struct graph *graph, uint32_t index);

struct graph_command {
    uint32_t command; /* an index in graph.commands */
    int64_t critical_ns;
};

/* The commands (graph_command) that have work on the critical path, largest first. Unref it. */
GArray *graph_critical_commands(const struct graph *graph);

/* The critical path on the timeline (graph_interval), by thread and then time. Intervals less than
 * `gap_ns` apart are merged, which bounds their number. It reads the trace again. */
GArray *graph_critical_intervals(const struct graph *graph, int64_t gap_ns,
                                 const struct progress *progress, GError **error);

#endif
