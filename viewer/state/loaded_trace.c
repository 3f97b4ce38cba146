#include "state/loaded_trace.h"

#include <sys/stat.h>

#include "import/import.h"
#include "timeline/cache.h"

/* A smaller trace is indexed in less time than a window takes to open. */
enum { CACHED_EVENTS = 4000000 };

struct loaded_trace *loaded_trace_create(const char *path, ember_trace *trace,
                                         struct trace_metadata *metadata)
{
    const ember_trace_info *info = ember_trace_describe(trace);
    struct loaded_trace *loaded = g_atomic_rc_box_new0(struct loaded_trace);
    struct stat status;

    loaded->trace = trace;
    loaded->metadata = metadata;
    loaded->begin_ns = info->begin_ns;
    loaded->elapsed_ns = info->end_ns - info->begin_ns;
    loaded->converted = stat(path, &status) != 0 || (uint64_t)status.st_size != info->size_bytes;
    loaded->commands = command_lanes_create(metadata);
    g_mutex_init(&loaded->graph_lock);
    return loaded;
}

struct loaded_trace *loaded_trace_open(const char *path, const struct progress *progress,
                                       GError **error)
{
    g_autoptr(ember_trace) trace = import_open((const char *[]){path, NULL}, progress, error);
    struct trace_metadata *metadata =
        trace != NULL ? metadata_create(trace, progress, error) : NULL;
    return metadata != NULL ? loaded_trace_create(path, g_steal_pointer(&trace), metadata) : NULL;
}

struct loaded_trace *loaded_trace_ref(struct loaded_trace *loaded)
{
    return g_atomic_rc_box_acquire(loaded);
}

static void loaded_trace_finish(void *data)
{
    struct loaded_trace *loaded = data;

    g_clear_pointer(&loaded->graph, graph_destroy);
    g_mutex_clear(&loaded->graph_lock);
    index_destroy(loaded->index);
    sampled_stacks_destroy(loaded->stacks);
    command_lanes_destroy(loaded->commands);
    metadata_destroy(loaded->metadata);
    ember_trace_close(loaded->trace);
}

void loaded_trace_unref(struct loaded_trace *loaded)
{
    g_atomic_rc_box_release_full(loaded, loaded_trace_finish);
}

struct index *loaded_trace_make_index(const struct loaded_trace *loaded, index_previewer *preview,
                                      void *user, const struct progress *progress, GError **error)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "emberline", NULL);
    const bool large =
        !loaded->converted && ember_trace_describe(loaded->trace)->event_count >= CACHED_EVENTS;
    struct index *index = large ? cache_load(folder, loaded->trace) : NULL;

    if (index != NULL)
        return index;
    index = index_build(loaded->metadata, preview, user, progress, error);
    /* Damage is found only by reading, so a damaged trace must be read each time. */
    if (index != NULL && large && metadata_is_intact(loaded->metadata))
        cache_save(folder, loaded->trace, index, CACHE_MAX_BYTES);
    return index;
}

const struct graph *loaded_trace_lock_graph(struct loaded_trace *loaded,
                                            const struct progress *progress, GError **error)
{
    g_mutex_lock(&loaded->graph_lock);
    if (loaded->graph == NULL)
        loaded->graph = graph_create(loaded->metadata, range_whole(loaded->trace), progress, error);
    const struct graph *graph = loaded->graph;
    if (graph == NULL)
        loaded_trace_unlock_graph(loaded);
    return graph;
}

void loaded_trace_unlock_graph(struct loaded_trace *loaded)
{
    g_mutex_unlock(&loaded->graph_lock);
}

uint64_t loaded_trace_events_in(const struct loaded_trace *loaded, struct range range)
{
    uint64_t count = 0;

    for (uint32_t i = 0; i < ember_trace_describe(loaded->trace)->chunk_count; i++) {
        const ember_chunk_info *chunk = ember_trace_chunk(loaded->trace, i);
        if (chunk->end_ns >= range.from_ns && chunk->begin_ns <= range.to_ns)
            count += chunk->event_count;
    }
    return count;
}
