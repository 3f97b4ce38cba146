#include "export/export.h"

#include <string.h>
#include <unistd.h>

#include "export/recognize.h"
#include "import/import.h"
#include "report/profile.h"

static const struct exporter forms[] = {
    {".ember", export_ember, recognize_ember},
    {".json", export_chrome, recognize_chrome},
    {".pftrace", export_perfetto, recognize_perfetto},
    {".sqlite", export_sqlite, recognize_sqlite},
    {".csv", export_csv, recognize_csv},
    {".dot", export_dot, recognize_dot},
    {".folded", export_folded, recognize_folded},
    {".pb.gz", export_pprof, output_has_mark},
};

const struct exporter *exporter_for(const char *path, GError **error)
{
    g_autofree char *lower = g_ascii_strdown(path, -1);
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
        if (g_str_has_suffix(lower, forms[i].extension))
            return &forms[i];
        g_string_append_printf(known, "%s%s", i > 0 ? ", " : "", forms[i].extension);
    }
    error_set(error, ERROR_USAGE, "%s: unknown extension; the known ones are %s", path, known->str);
    return NULL;
}

struct profile *export_profile(const struct export_job *job, GError **error)
{
    struct profile_options options = job->filters;
    options.range = job->range;
    options.progress = job->progress;
    struct profile *profile = profile_create(job->metadata, &options, error);
    if (profile != NULL && profile->graph->total.time_ns == 0) {
        g_autofree char *why = profile_why_empty(profile);
        error_set(error, ERROR_FAILED, "%s", why);
        g_clear_pointer(&profile, profile_destroy);
    }
    return profile;
}

/* A redacted copy of the whole trace, in a scratch file. Its times are those of the original. */
static ember_trace *open_redacted(const struct export_job *job, GError **error)
{
    const int fd = output_scratch_fd(error);
    if (fd < 0)
        return NULL;
    struct export_job whole = *job;
    whole.range = range_whole(job->metadata->trace);
    if (!export_ember_to_fd(&whole, fd, error)) {
        close(fd);
        return NULL;
    }
    ember_error failure;
    ember_trace *trace = ember_trace_open_fds(&fd, 1, &failure);
    if (trace == NULL)
        error_set(error, ERROR_FAILED, "cannot read the redacted copy: %s", failure.message);
    return trace;
}

/* The other forms are made from a redacted trace, so none of them can let anything slip. */
bool export_write(const struct exporter *form, const struct export_job *job, FILE *stream,
                  GError **error)
{
    if (!job->redacts || form->write == export_ember)
        return form->write(job, stream, error);
    g_autoptr(ember_trace) trace = open_redacted(job, error);
    struct trace_metadata *metadata =
        trace != NULL ? metadata_create(trace, job->progress, error) : NULL;
    struct export_job redacted = *job;
    redacted.metadata = metadata;
    const bool done = metadata != NULL && form->write(&redacted, stream, error);
    metadata_destroy(metadata);
    return done;
}
