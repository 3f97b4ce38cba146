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

static void finish(struct job *job, struct view *view)
{
    struct critical_job *path = (struct critical_job *)job;

    job->document->critical = g_steal_pointer(&path->stretches);
    view_set_message(view, "The critical path holds %s of the %s of work.",
                     units_time((double)path->span_ns).text,
                     units_time((double)path->work_ns).text);
}

static void fail(struct job *job, struct view *view)
{
    view->highlights_critical = false;
    view_set_message(view, "%s", job->error->message);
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
        if (document->critical == NULL && document->loaded->index != NULL &&
            view->jobs.slots[JOB_CRITICAL + i] == NULL)
            jobs_start(&view->jobs, JOB_CRITICAL + i, job_create(&type, document));
    }
}
