/* Writes a trace, or a range of it, in another form. A form is one writer here, and one row in
 * export.c. */
#ifndef ANALYZER_EXPORT_EXPORT_H
#define ANALYZER_EXPORT_EXPORT_H

#include <stdio.h>

#include "analysis/profile/profile.h"
#include "base/output.h"

struct export_job {
    const struct trace_metadata *metadata;
    struct range range;
    const char *table;   /* for CSV: the one table to write, or NULL */
    uint32_t fold_above; /* for DOT: a graph with more nodes is folded by site */
    bool redacts;        /* see export/ember/redactor.h */
    const struct progress *progress;
    struct profile_options filters; /* for a profile; its range and progress are the job's */
};

/* `stream` is at the start of an empty file. Write errors may be left in it, for its owner. */
typedef bool export_writer(const struct export_job *job, FILE *stream, GError **error);

struct exporter {
    const char *extension; /* ".json" */
    export_writer *write;
    output_recognizer *recognizes; /* what `write` wrote, in this release or an earlier one */
};

/* The form that a file's name asks for. Fails with ERROR_USAGE, and lists the known ones. */
const struct exporter *exporter_for(const char *path, GError **error);

/* Writes a form. Unlike the form's own writer, this sees to `job->redacts`. */
bool export_write(const struct exporter *form, const struct export_job *job, FILE *stream,
                  GError **error);

/* Whether a task was spawned, met its fate or ran in a range. Those are the ones to export. */
static inline bool task_bears_on(const struct task *task, const struct range *range)
{
    return task->ran_in_range || (task->spawned && range_holds(range, task->spawn_ns)) ||
           (task->fate != FATE_REMAINING && range_holds(range, task->fate_ns));
}

/* The profile that a job asks for. If it would hold nothing, this fails and says why. */
struct profile *export_profile(const struct export_job *job, GError **error);

/* Folded stacks have no comments, so emberline marks its own with a stack that took no time. */
#define FOLDED_LAST_LINE OUTPUT_MARK " 0\n"

bool export_ember_to_fd(const struct export_job *job, int fd, GError **error);

export_writer export_ember, export_chrome, export_perfetto, export_sqlite, export_csv, export_dot,
    export_folded, export_pprof;

#endif
