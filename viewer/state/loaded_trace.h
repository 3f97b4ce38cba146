/* An open trace with its metadata, index, samples and task graph. The window and the jobs that read
 * it share it by reference counting, so a job can outlive the document that started it. */
#ifndef VIEWER_STATE_LOADED_TRACE_H
#define VIEWER_STATE_LOADED_TRACE_H

#include "analysis/graph/graph.h"
#include "timeline/command_lanes.h"
#include "timeline/index.h"
#include "timeline/sampled_stacks.h"

struct loaded_trace {
    ember_trace *trace;
    struct trace_metadata *metadata;
    int64_t begin_ns, elapsed_ns;
    bool converted;                 /* from an eventlog or text, so its index cannot be cached */
    struct index *index;            /* NULL until it is built; jobs that need it start after that */
    struct sampled_stacks *stacks;  /* the same; they are read after the index */
    struct command_lanes *commands; /* NULL unless it has many */

    GMutex graph_lock;
    struct graph *graph;
};

/* Takes over the trace, which was opened from `path`, and the metadata. */
struct loaded_trace *loaded_trace_create(const char *path, ember_trace *trace,
                                         struct trace_metadata *metadata);
struct loaded_trace *loaded_trace_open(const char *path, const struct progress *progress,
                                       GError **error);
struct loaded_trace *loaded_trace_ref(struct loaded_trace *loaded);
void loaded_trace_unref(struct loaded_trace *loaded);

/* Loads the index from the cache, or else builds it. The index of a large, finished recording is
 * saved to the cache. */
struct index *loaded_trace_make_index(const struct loaded_trace *loaded, index_previewer *preview,
                                      void *user, const struct progress *progress, GError **error);

/* Locks the whole trace's task graph, which is built at first use. Unlock it after use, unless the
 * result is NULL. */
const struct graph *loaded_trace_lock_graph(struct loaded_trace *loaded,
                                            const struct progress *progress, GError **error);
void loaded_trace_unlock_graph(struct loaded_trace *loaded);

/* About how many events a range holds. */
uint64_t loaded_trace_events_in(const struct loaded_trace *loaded, struct range range);

#endif
