/* The parts of an index in the making, each fed by build.c. For this folder alone. */
#ifndef ANALYZER_TIMELINE_PARTS_H
#define ANALYZER_TIMELINE_PARTS_H

#include "timeline/index.h"

/* Copies texts and sites into an index (build.c). */
struct names {
    ember_trace *trace;
    struct index *index;
    GArray *sites; /* uint32_t: the index's number for each of the reader's, or 0 */
};

uint32_t names_site(struct names *names, uint32_t site);

/* Sparks, the heap, counters and ticks (graphs.c). */
struct graphs;

struct graphs *graphs_create(const ember_trace *trace);
void graphs_destroy(struct graphs *graphs);
#define GRAPH_CHANGES                                                                              \
    (TICK_CHANGES | CHANGE_BIT(COUNTER) | CHANGE_BIT(HEAP_SIZE) | CHANGE_BIT(HEAP_LIVE) |          \
     CHANGE_BIT(SPARK_TOTALS) | SPARK_STEP_CHANGES)
void graphs_event(struct graphs *graphs, struct names *names, const struct thread_state *thread,
                  const struct change *change);
void graphs_steps(struct graphs *graphs, const struct thread_state *thread,
                  const ember_event *first, const ember_event *end);
void graphs_task(struct graphs *graphs, const struct task *task);

/* Lists them as they are now, in an index that has its threads' series. */
void graphs_list(const struct graphs *graphs, struct index *index);

/* The rows of CPUs, and of tasks that are a runtime's own threads (stints.c). */
struct stints;

struct stints *stints_create(const struct trace_metadata *metadata);
void stints_destroy(struct stints *stints);
#define CPU_ROW_CHANGES (CHANGE_BIT(CPU) | CHANGE_BIT(GAP_BEGIN))
#define TASK_ROW_CHANGES                                                                           \
    (CHANGE_BIT(SPAWN) | CHANGE_BIT(RUN) | CHANGE_BIT(SUSPEND) | CHANGE_BIT(WAKE) |                \
     CHANGE_BIT(DONE))
void stints_event(struct stints *stints, const struct thread_state *thread,
                  const struct change *change);
void stints_task(struct stints *stints, struct names *names, const struct task *task);

/* Appends their series, once, at the end. */
void stints_list(struct stints *stints, struct index *index);

/* Puts the series into rows, and the stretches among unsorted bars into lanes (rows.c). */
void rows_pack(struct index *index, const struct trace_metadata *metadata);
void rows_pack_stretches(struct index *index, GArray *stretches);

#endif
