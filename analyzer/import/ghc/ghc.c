/* GHC's eventlog as a form of trace. */
#include <errno.h>
#include <sys/stat.h>

#include "base/units.h"
#include "import/ghc/os_threads.h"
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
    if (conversion->outside != NULL)
        os_threads_assign(conversion);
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
    if (conversion->outside == NULL)
        builder_facts(conversion->builder, conversion->process)->source_event_count =
            conversion->event_count;
    return spans_check(conversion->spans, error) && progress_report(progress, GHC_STAGE, 1, error);
}

static void conversion_destroy(struct conversion *conversion)
{
    for (uint32_t i = 0; i < GHC_MAX_CAPABILITIES; i++)
        os_threads_destroy(conversion->os_threads[i]);
    g_hash_table_unref(conversion->postings);
    g_hash_table_unref(conversion->managers);
    g_free(conversion->runtime);
    g_free(conversion->command);
    g_string_free(conversion->text, true);
    spans_destroy(conversion->spans);
    labels_finish(&conversion->labels);
    eventlog_close(conversion->log);
    g_free(conversion);
}

typedef struct conversion conversion_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(conversion_t, conversion_destroy)

static struct conversion *conversion_create(int fd, uint64_t size_bytes, struct builder *builder,
                                            GError **error)
{
    struct eventlog *log = eventlog_open(fd, size_bytes, builder, error);
    if (log == NULL)
        return NULL;
    struct conversion *conversion = g_new0(struct conversion, 1);
    conversion->log = log;
    conversion->builder = builder;
    conversion->process = 1;
    labels_init(&conversion->labels, builder);
    conversion->spans = spans_create(&conversion->labels);
    conversion->text = g_string_new(NULL);
    conversion->postings = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    conversion->managers = g_hash_table_new(NULL, NULL);
    return conversion;
}

static bool convert(int fd, uint64_t size_bytes, struct builder *builder,
                    const struct progress *progress, GError **error)
{
    g_autoptr(conversion_t) conversion = conversion_create(fd, size_bytes, builder, error);
    return conversion != NULL && run(conversion, progress, error);
}

const struct importer ghc_importer = {.recognizes = eventlog_recognizes, .convert = convert};

static uint64_t size_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool ghc_identify(int fd, struct ghc_identity *identity)
{
    struct builder *const unused = builder_create(-1);
    struct conversion *const conversion = conversion_create(fd, size_of(fd), unused, NULL);
    *identity = (struct ghc_identity){0};
    if (conversion != NULL) {
        process_read_facts(conversion);
        *identity = (struct ghc_identity){conversion->pid, conversion->wall_ns};
        conversion_destroy(conversion);
    }
    builder_destroy(unused);
    return identity->pid != 0 && identity->wall_ns != 0;
}

bool ghc_convert_with_outside(int fd, struct ghc_outside *outside, struct builder *builder,
                              GError **error)
{
    const guint problem_count = builder_problems(builder)->len;
    g_autoptr(conversion_t) conversion = conversion_create(fd, size_of(fd), builder, error);
    if (conversion == NULL)
        return false;
    conversion->outside = outside;
    conversion->process = outside->process;
    conversion->log->origin_ns = outside->origin_ns;
    if (!run(conversion, NULL, error))
        return false;
    /* The problems stay behind with the log. The trace says only that it is not whole. */
    builder_facts(builder, outside->process)->repaired =
        builder_problems(builder)->len > problem_count;
    return true;
}
