/* The parts of an index in the making, each fed by build.c. For this folder alone. */
#ifndef ANALYZER_TIMELINE_PARTS_H
#define ANALYZER_TIMELINE_PARTS_H

#include "model/task.h"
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
uint64_t graphs_types(const ember_trace *trace);
void graphs_event(struct graphs *graphs, struct names *names, const struct thread_state *thread,
                  const ember_event *event);
void graphs_steps(struct graphs *graphs, const struct thread_state *thread,
                  const ember_event *first, const ember_event *end);
void graphs_task(struct graphs *graphs, const struct task *task);

/* Lists them as they are now, in an index that has its threads' series. */
void graphs_list(const struct graphs *graphs, struct index *index);

/* The rows of CPUs, and of tasks that are a runtime's own threads (stints.c). */
struct stints;

struct stints *stints_create(const struct trace_metadata *metadata);
void stints_destroy(struct stints *stints);
uint64_t stints_types(const ember_trace *trace);
void stints_event(struct stints *stints, const struct thread_state *thread,
                  const ember_event *event);
void stints_task(struct stints *stints, struct names *names, const struct task *task);

/* Appends their series, once, at the end. */
void stints_list(struct stints *stints, struct index *index);

/* Puts the series into rows, and the stretches among unsorted bars into lanes (rows.c). */
void rows_pack(struct index *index, const struct trace_metadata *metadata);
void rows_pack_stretches(struct index *index, GArray *stretches);

/* Whether a trace may have tasks that are a runtime's threads. Only then is each spawn looked at.
 */
static inline bool has_thread_tasks(const ember_trace *trace)
{
    return (ember_trace_describe(trace)->types & EMBER_BIT(TASK_SUSPEND)) != 0;
}

#endif
