/* GHC's eventlog as a form of trace. */
#include <errno.h>

#include "base/units.h"
#include "import/ghc/conversion.h"
#include "import/importer.h"

static void report_end(const struct conversion *conversion)
{
    const struct eventlog *log = conversion->log;
    if (conversion->event_count == 0) {
        builder_problem(conversion->builder,
                        log->ended ? EMBER_PROBLEM_MISSING : EMBER_PROBLEM_CUT_OFF, log->size_bytes,
                        log->ended ? "the eventlog has no events"
                        : log->whole_header
                            ? "the eventlog has no events: it is cut off after its "
                              "header, as when a program is killed or still running"
                            : "the eventlog has no events: it is cut off in its header");
    } else if (!log->ended) {
        builder_problem(
            conversion->builder, EMBER_PROBLEM_CUT_OFF, log->size_bytes - log->torn_bytes,
            "the eventlog is cut off after %s events", units_count(conversion->event_count).text);
    }
}

static bool run(struct conversion *conversion, const struct progress *progress, GError **error)
{
    process_read_facts(conversion);
    if (!capabilities_convert(conversion, progress, error))
        return false;
    if (conversion->event_count > 0)
        process_convert(conversion);
    if (conversion->log->read_errno != 0)
        return error_set(error, ERROR_FAILED, "cannot read the eventlog: %s",
                         conversion->log->read_errno == ENODATA
                             ? "it shrank while it was being read"
                             : g_strerror(conversion->log->read_errno));
    report_end(conversion);
    builder_facts(conversion->builder, GHC_PROCESS)->source_event_count = conversion->event_count;
    return spans_check(conversion->spans, error) && progress_report(progress, GHC_STAGE, 1, error);
}

static bool convert(int fd, uint64_t size_bytes, struct builder *builder,
                    const struct progress *progress, GError **error)
{
    struct eventlog *log = eventlog_open(fd, size_bytes, builder, error);
    if (log == NULL)
        return false;
    g_autofree struct conversion *conversion = g_new0(struct conversion, 1);
    conversion->log = log;
    conversion->builder = builder;
    labels_init(&conversion->labels, builder);
    conversion->spans = spans_create(&conversion->labels);
    conversion->text = g_string_new(NULL);

    const bool done = run(conversion, progress, error);

    g_free(conversion->runtime);
    g_free(conversion->command);
    g_string_free(conversion->text, true);
    spans_destroy(conversion->spans);
    labels_finish(&conversion->labels);
    eventlog_close(log);
    return done;
}

const struct importer ghc_importer = {.recognizes = eventlog_recognizes, .convert = convert};
