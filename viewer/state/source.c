#include "state/source.h"

#include <sys/stat.h>

#include "import/import.h"
#include "timeline/cache.h"

/* A smaller trace is indexed in less time than a window takes to open. */
enum { CACHED_EVENTS = 4000000 };

struct source *source_create(const char *path, ember_trace *trace, struct trace_metadata *metadata)
{
    const ember_trace_info *info = ember_trace_describe(trace);
    struct source *source = g_atomic_rc_box_new0(struct source);
    struct stat status;

    source->trace = trace;
    source->metadata = metadata;
    source->begin_ns = info->begin_ns;
    source->elapsed_ns = info->end_ns - info->begin_ns;
    source->converted = stat(path, &status) != 0 || (uint64_t)status.st_size != info->size_bytes;
    g_mutex_init(&source->graph_lock);
    return source;
}

struct source *source_open(const char *path, const struct progress *progress, GError **error)
{
    g_autoptr(ember_trace) trace = input_open((const char *[]){path, NULL}, progress, error);
    struct trace_metadata *metadata =
        trace != NULL ? metadata_create(trace, progress, error) : NULL;
    return metadata != NULL ? source_create(path, g_steal_pointer(&trace), metadata) : NULL;
}

struct source *source_ref(struct source *source)
{
    return g_atomic_rc_box_acquire(source);
}

static void source_finish(void *data)
{
    struct source *source = data;

    g_clear_pointer(&source->graph, graph_destroy);
    g_mutex_clear(&source->graph_lock);
    index_destroy(source->index);
    metadata_destroy(source->metadata);
    ember_trace_close(source->trace);
}

void source_unref(struct source *source)
{
    g_atomic_rc_box_release_full(source, source_finish);
}

struct index *source_make_index(const struct source *source, index_previewer *preview, void *user,
                                const struct progress *progress, GError **error)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "emberline", NULL);
    const bool large =
        !source->converted && ember_trace_describe(source->trace)->event_count >= CACHED_EVENTS;
    struct index *index = large ? cache_load(folder, source->trace) : NULL;

    if (index != NULL)
        return index;
    index = index_build(source->metadata, preview, user, progress, error);
    /* Damage is found only by reading, so a damaged trace must be read each time. */
    if (index != NULL && large && metadata_is_intact(source->metadata))
        cache_save(folder, source->trace, index, CACHE_MAX_BYTES);
    return index;
}

const struct graph *source_take_graph(struct source *source, const struct progress *progress,
                                      GError **error)
{
    g_mutex_lock(&source->graph_lock);
    if (source->graph == NULL)
        source->graph = graph_create(source->metadata, range_whole(source->trace), progress, error);
    const struct graph *graph = source->graph;
    if (graph == NULL)
        source_give_graph(source);
    return graph;
}

void source_give_graph(struct source *source)
{
    g_mutex_unlock(&source->graph_lock);
}

uint64_t source_events_in(const struct source *source, struct range range)
{
    uint64_t count = 0;

    for (uint32_t i = 0; i < ember_trace_describe(source->trace)->chunk_count; i++) {
        const ember_chunk_info *chunk = ember_trace_chunk(source->trace, i);
        if (chunk->end_ns >= range.from_ns && chunk->begin_ns <= range.to_ns)
            count += chunk->event_count;
    }
    return count;
}
