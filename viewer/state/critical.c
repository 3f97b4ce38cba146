/* Finds each trace's critical path in the background, for the view to highlight. */
#include "state/view.h"

/* In a trace with more than EXACT_EVENTS events, the path is only found to a millionth of the
 * trace's length, which bounds its memory. */
enum { EXACT_EVENTS = 4000000, MOST_STRETCHES = 1000000 };

struct critical_job {
    struct job job;
    GArray *stretches;
    int64_t work_ns, span_ns;
};

static bool run(struct job *job, GError **error)
{
    struct critical_job *path = (struct critical_job *)job;
    struct loaded_trace *loaded = job->loaded;
    const bool exact = ember_trace_describe(loaded->trace)->event_count <= EXACT_EVENTS;
    const struct graph *graph = loaded_trace_lock_graph(loaded, &job->progress, error);

    if (graph == NULL)
        return false;
    path->work_ns = graph->work_ns;
    path->span_ns = graph->span_ns;
    if (graph->exists)
        path->stretches = graph_critical_intervals(
            graph, exact ? 0 : loaded->elapsed_ns / MOST_STRETCHES, &job->progress, error);
    else
        error_set(
            error, ERROR_FAILED,
            "The trace does not tell which work waited for which, so it has no critical path.");
    loaded_trace_unlock_graph(loaded);
    return path->stretches != NULL;
}

/* A launcher is on every path, for the moment that it takes to start a command. */
static void mark_commands(struct document *document)
{
    const struct command_lanes *commands = document->loaded->commands;

    document->is_critical_command = g_new0(bool, commands->bars.count);
    for (guint i = 0; i < document->critical->len; i++) {
        const uint32_t thread = g_array_index(document->critical, struct graph_interval, i).thread;
        const uint32_t bar =
            commands->bar_of_process[ember_trace_thread(document->loaded->trace, thread)->process];
        document->is_critical_command[bar] = !commands->bars.items[bar].is_launcher;
    }
}

static void finish(struct job *job, struct view *view)
{
    struct critical_job *path = (struct critical_job *)job;

    job->document->critical = g_steal_pointer(&path->stretches);
    if (job->loaded->commands != NULL)
        mark_commands(job->document);
    if (view->highlights_critical)
        view_set_message(view, "The critical path holds %s of the %s of work.",
                         units_time((double)path->span_ns).text,
                         units_time((double)path->work_ns).text);
}

static void fail(struct job *job, struct view *view)
{
    if (view->highlights_critical)
        view_set_message(view, "%s", job->error->message);
    view->highlights_critical = false;
}

static void clear(struct job *job)
{
    g_clear_pointer(&((struct critical_job *)job)->stretches, g_array_unref);
}

void critical_update(struct view *view)
{
    static const struct job_type type = {.doing = "Finding the critical path",
                                         .size = sizeof(struct critical_job),
                                         .run = run,
                                         .finish = finish,
                                         .fail = fail,
                                         .clear = clear};

    for (uint32_t i = 0; i < view->document_count; i++) {
        struct document *document = view->documents[i];
        const struct loaded_trace *loaded = document->loaded;
        const bool is_for_commands =
            !document->began_critical && loaded->commands != NULL &&
            view_shows(view, LAYER_COMMANDS) &&
            ember_trace_describe(loaded->trace)->event_count <= EXACT_EVENTS;

        if ((view->highlights_critical || is_for_commands) && document->critical == NULL &&
            loaded->index != NULL && view->jobs.slots[JOB_CRITICAL + i] == NULL) {
            document->began_critical = true;
            jobs_start(&view->jobs, JOB_CRITICAL + i, job_create(&type, document));
        }
    }
}
