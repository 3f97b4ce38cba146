/* What a run would take on another number of cores, by its graph. Several threads may make
 * these calls on one graph at once. */
#ifndef ANALYZER_ANALYSIS_GRAPH_PREDICT_H
#define ANALYZER_ANALYSIS_GRAPH_PREDICT_H

#include "analysis/graph/graph.h"

enum { PREDICT_MAX_CORES = 1 << 20 }; /* stands for as many as could be used */

/* Replays a graph that exists under a greedy scheduler, which takes tasks in their recorded order
 * and pays the graph's costs. World stops are added as they were. Locks, I/O and sleeps are no part
 * of a graph. Fails, with -1, only if cancelled. */
int64_t predict_elapsed_ns(const struct graph *graph, uint32_t cores,
                           const struct progress *progress, GError **error);

/* Sets `range` to the least and the greatest of three times: `recorded_ns`, from the call above,
 * and those with the longest and with the shortest ready task taken first. Both ends are
 * `recorded_ns` if the three are within 5% of each other. Fails only if cancelled. */
bool predict_order_range(const struct graph *graph, uint32_t cores, int64_t recorded_ns,
                         struct interval *range, const struct progress *progress, GError **error);

/* A number of cores that comes within 2% of any larger one, or PREDICT_MAX_CORES if more always
 * gain. It is at most 3% above the fewest that do, or twice as many for a graph of over a million
 * strands. It takes several replays. Fails, with 0, only if cancelled. */
uint32_t predict_enough_cores(const struct graph *graph, const struct progress *progress,
                              GError **error);

/* By Amdahl's law. What cannot be shared is the span, less the loops in it that were not shown. */
double predict_amdahl_ns(const struct graph *graph, uint32_t cores);

/* What a plain call would save: a task's spawn, start and join. 0 if the trace does not tell. */
double predict_task_cost_ns(const struct graph *graph);

/* The least depth from which a task, with all that it spawns, has less work than it costs to spawn
 * and start; or -1. */
int32_t predict_cutoff_depth(const struct graph *graph);

/* How long the world was stopped, in the process where that was longest. */
int64_t predict_stopped_ns(const struct graph *graph);

#endif
