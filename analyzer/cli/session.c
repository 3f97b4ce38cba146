/* Opens the trace that a command is about, and says what is wrong with it. */
#include <inttypes.h>
#include <string.h>

#include "analysis/explain/explain.h"
#include "base/units.h"
#include "cli/command.h"
#include "import/import.h"
#include "model/model.h"
#include "runtimes/runtime.h"

struct search {
    const char *text;
    int64_t after_ns, found_ns;
};

static void on_mark(void *user, const struct thread_state *thread, const struct change *change)
{
    struct search *search = user;
    if (thread->now_ns > search->after_ns &&
        (search->found_ns < 0 || thread->now_ns < search->found_ns) &&
        strcmp(change->note.text, search->text) == 0)
        search->found_ns = thread->now_ns;
}

/* A time from the trace's start, or else the first mark with that text after `after_ns`. */
static bool resolve(const struct trace_metadata *metadata, const char *option, const char *text,
                    int64_t after_ns, int64_t *time_ns, GError **error)
{
    const int64_t begin_ns = ember_trace_describe(metadata->trace)->begin_ns;
    g_autoptr(GError) no_time = NULL;
    if (units_parse_time(text, time_ns, &no_time)) {
        *time_ns = begin_ns + MIN(*time_ns, INT64_MAX - begin_ns);
        return true;
    }
    struct search search = {text, after_ns, -1};
    const struct observer observer = {&search, CHANGE_BIT(MARK), .change = on_mark};
    if (!model_scan(metadata, &observer, after_ns, INT64_MAX, command_progress(), error))
        return false;
    *time_ns = search.found_ns;
    return search.found_ns >= 0 ||
           error_set(error, ERROR_USAGE, "%s: %s, or the text of a%s mark", option,
                     no_time->message, after_ns >= 0 ? " later" : "");
}

static bool choose_range(struct session *session, const char *from, const char *to, GError **error)
{
    const ember_trace_info *info = ember_trace_describe(session->trace);
    int64_t from_ns = -1, to_ns = INT64_MAX;
    if ((from != NULL && !resolve(session->metadata, "--from", from, -1, &from_ns, error)) ||
        (to != NULL && !resolve(session->metadata, "--to", to, from_ns, &to_ns, error)))
        return false;
    if (to_ns < from_ns)
        return error_set(error, ERROR_USAGE, "--to %s is before --from %s", to, from);
    if (from_ns > info->end_ns)
        return error_set(error, ERROR_USAGE, "--from %s is past the end of %s, which lasts %s",
                         from, session->name,
                         units_time((double)(info->end_ns - info->begin_ns)).text);
    session->range = range_of(session->trace, from_ns, to_ns);
    return true;
}

bool session_open(struct session *session, const char *const *paths, const char *from,
                  const char *to, GError **error)
{
    *session = (struct session){0};
    if (paths[0] == NULL)
        return error_set(error, ERROR_USAGE, "name a trace%s",
                         g_file_test("trace.ember", G_FILE_TEST_EXISTS) ? ", such as trace.ember"
                                                                        : "");
    session->paths = g_strdupv((char **)paths);
    session->name = paths[1] == NULL ? g_strdup(import_name(paths[0]))
                                     : g_strdup_printf("%s and %u more", import_name(paths[0]),
                                                       g_strv_length(session->paths) - 1);
    session->trace = import_open(paths, command_progress(), error);
    if (session->trace != NULL) {
        session->metadata = metadata_create(session->trace, command_progress(), error);
        if (session->metadata == NULL)
            g_prefix_error(error, "%s: ", session->name);
    }
    if (session->metadata != NULL && choose_range(session, from, to, error))
        return true;
    session_close(session);
    return false;
}

static bool warn_of_problems(const struct session *session)
{
    ember_problem first, other;
    if (!ember_trace_problem(session->trace, 0, &first))
        return false;
    uint32_t count = 1;
    while (ember_trace_problem(session->trace, count, &other))
        count++;
    const ember_trace_info *info = ember_trace_describe(session->trace);
    command_warn("warning: %s: at byte %" PRIu64 ", %s%s; what is sound of %s was read",
                 import_name(session->paths[first.file]), first.offset_bytes, first.message,
                 count > 1 ? " ('emberline check' lists more)" : "",
                 units_time((double)(info->end_ns - info->begin_ns)).text);
    return true;
}

static void warn_of_processes(const struct session *session)
{
    uint32_t unended = 0, repaired = 0;
    for (uint32_t i = 0; i < session->metadata->process_count; i++) {
        unended += !session->metadata->processes[i].ended;
        repaired += session->metadata->processes[i].info->repaired;
    }
    if (repaired > 0)
        command_warn("warning: %s: was repaired from a damaged or cut-off trace, and is incomplete",
                     session->name);
    else if (unended > 0)
        command_warn("warning: %s: is incomplete: %u of %u processes left no process_end",
                     session->name, unended, session->metadata->process_count);
}

void session_warn(const struct session *session)
{
    if (session->metadata->lost_events > 0)
        command_warn("warning: %s: %s events were lost, and their time counts as unknown",
                     session->name, units_count(session->metadata->lost_events).text);
    if (session->metadata->unseen.any_missing)
        command_warn("warning: %s: is incomplete: something that ran was not recorded",
                     session->name);
    if (!warn_of_problems(session))
        warn_of_processes(session);
    if (session->metadata->process_count == 0)
        command_warn("warning: %s: has no events", session->name);
    if (session->metadata->missing_ranks > 0)
        command_warn("warning: %s: lacks %s", session->name, session->metadata->missing_ranks_text);
    if (ember_trace_describe(session->trace)->clock_error_ns < 0)
        command_warn("warning: %s: its hosts are lined up by their wall clocks alone",
                     session->name);
}

struct explanation *session_explain(const struct session *session, uint32_t cores,
                                    const struct explanation *baseline, GError **error)
{
    const struct explain_options options = {.range = session->range,
                                            .cores = cores,
                                            .baseline = baseline,
                                            .frame_rules = runtimes_frame_rule,
                                            .judge_samples = runtimes_judge_samples,
                                            .progress = command_progress()};
    struct explanation *explanation = explanation_create(session->metadata, &options, error);
    if (explanation != NULL)
        session_warn(session);
    else
        g_prefix_error(error, "%s: ", session->name);
    return explanation;
}

void session_close(struct session *session)
{
    metadata_destroy(session->metadata);
    ember_trace_close(session->trace);
    g_strfreev(session->paths);
    g_free(session->name);
    *session = (struct session){0};
}
