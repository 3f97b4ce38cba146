/* An open trace, shared by the window and the jobs that read it. Any thread may hold one. */
#ifndef VIEWER_STATE_SOURCE_H
#define VIEWER_STATE_SOURCE_H

#include "analysis/graph/graph.h"
#include "timeline/index.h"

struct source {
    ember_trace *trace;
    struct trace_metadata *metadata;
    int64_t begin_ns, elapsed_ns;
    bool converted;      /* from another form, anew at each opening */
    struct index *index; /* NULL until it is whole; jobs other than its loader start after that */

    GMutex graph_lock;
    struct graph *graph;
};

/* Takes over the trace, which was opened from `path`, and the metadata. */
struct source *source_create(const char *path, ember_trace *trace, struct trace_metadata *metadata);
struct source *source_open(const char *path, const struct progress *progress, GError **error);
struct source *source_ref(struct source *source);
void source_unref(struct source *source);

/* From the cache, or else built and, if the trace is large and finished, saved there. */
struct index *source_make_index(const struct source *source, index_previewer *preview, void *user,
                                const struct progress *progress, GError **error);

/* The whole trace's graph, made at first use. Give it back unless the result is NULL. */
const struct graph *source_take_graph(struct source *source, const struct progress *progress,
                                      GError **error);
void source_give_graph(struct source *source);

static inline bool source_has(const struct source *source, uint64_t types)
{
    return (ember_trace_describe(source->trace)->types & types) != 0;
}

/* About how many events a range holds. */
uint64_t source_events_in(const struct source *source, struct range range);

#endif
