/* The .ember export. Converting, merging and repairing are all one job: copy what can be read. */
#include "export/ember/cut.h"

static bool copy_chunk(void *user, const struct walk_run *run, GError **error)
{
    if (!copier_begin_chunk(user, run, error))
        return false;
    for (uint32_t i = run->first; i < run->end; i++)
        copier_add(user, run->thread, &run->batch->events[i]);
    return true;
}

static bool copy_whole(struct copier *copier, GError **error)
{
    ember_trace *trace = copier->job->metadata->trace;
    g_autoptr(GArray) chunks = walk_select(trace, UINT64_MAX, 0, INT64_MAX);
    return walk(trace, chunks, WALK_BY_CHUNK, copy_chunk, copier, copier->job->progress, error);
}

bool export_ember_to_fd(const struct export_job *job, int fd, GError **error)
{
    struct copier copier;
    copier_init(&copier, job, fd);
    const bool whole = range_is_whole(&job->range, job->metadata->trace);
    const bool done = (whole ? copy_whole(&copier, error) : cut_range(&copier, error)) &&
                      copier_close(&copier, error);
    copier_finish(&copier);
    return done;
}

bool export_ember(const struct export_job *job, FILE *stream, GError **error)
{
    return export_ember_to_fd(job, fileno(stream), error);
}
