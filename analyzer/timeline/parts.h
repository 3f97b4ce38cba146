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

/* Sparks, the heap, counters, ticks and the density of bars (charts.c). */
struct charts;

struct charts *charts_create(const ember_trace *trace);
void charts_destroy(struct charts *charts);
#define CHART_CHANGES                                                                              \
    (TICK_CHANGES | CHANGE_BIT(COUNTER) | CHANGE_BIT(HEAP_SIZE) | CHANGE_BIT(HEAP_LIVE) |          \
     CHANGE_BIT(SPARK_TOTALS) | SPARK_STEP_CHANGES)
void charts_change(struct charts *charts, struct names *names, const struct thread_state *thread,
                   const struct change *change);
void charts_steps(struct charts *charts, const struct thread_state *thread,
                  const ember_event *first, const ember_event *end);
struct time_series *charts_density(struct charts *charts, uint32_t thread);
void charts_task(struct charts *charts, const struct task *task);

/* Lists them as they are now, in an index that has its threads' series. */
void charts_list(const struct charts *charts, struct index *index);

/* The rows of CPUs, and of tasks that are a runtime's own threads (extra_series.c). */
struct extra_series;

struct extra_series *extra_series_create(const struct trace_metadata *metadata);
void extra_series_destroy(struct extra_series *extra);
#define CPU_ROW_CHANGES (CHANGE_BIT(CPU) | CHANGE_BIT(GAP_BEGIN))
#define TASK_ROW_CHANGES                                                                           \
    (CHANGE_BIT(SPAWN) | CHANGE_BIT(RUN) | CHANGE_BIT(SUSPEND) | CHANGE_BIT(WAKE) |                \
     CHANGE_BIT(DONE))
void extra_series_change(struct extra_series *extra, const struct thread_state *thread,
                         const struct change *change);
void extra_series_task(struct extra_series *extra, struct names *names, const struct task *task);

/* Appends their series, once, at the end. */
void extra_series_list(struct extra_series *extra, struct index *index);

/* Puts the series into rows, and the stretches among unsorted bars into lanes (rows.c). */
void rows_pack(struct index *index, const struct trace_metadata *metadata);
void rows_pack_stretches(struct index *index, GArray *stretches);

#endif
