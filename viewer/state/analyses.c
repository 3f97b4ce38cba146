/* Starts what the tracks need beyond the index: the samples, the diagnosis and the critical path.
 */
#include "state/view.h"

struct samples_job {
    struct job job;
    struct sampled_stacks *stacks;
};

static bool read_samples(struct job *job, GError **error)
{
    struct samples_job *own = (struct samples_job *)job;

    own->stacks = sampled_stacks_create(job->loaded->metadata, &job->progress, error);
    return own->stacks != NULL;
}

static void keep_samples(struct job *job, struct view *view)
{
    job->loaded->stacks = g_steal_pointer(&((struct samples_job *)job)->stacks);
    tracks_add_samples(&job->document->tracks, job->loaded);
    if (job->loaded->stacks->spinning.points.count > 0 && job->document->number == view->active) {
        jobs_cancel(&view->jobs, JOB_FIGURES);
        panels_forget_sheet(view, PANEL_WAITS);
    }
}

static void clear_samples(struct job *job)
{
    sampled_stacks_destroy(((struct samples_job *)job)->stacks);
}

static bool is_quick(const struct document *document)
{
    return ember_trace_describe(document->loaded->trace)->event_count <= EAGER_DIAGNOSIS_EVENTS;
}

/* Both jobs read the trace again, and a picture waits for them. So for a long trace it has their
 * tracks only if --tracks names them. */
static bool picture_needs(const struct view *view, const struct document *document,
                          enum layer layer)
{
    return view_shows(view, layer) && (is_quick(document) || view->layers != ALL_LAYERS);
}

static bool needs_samples(const struct view *view, const struct document *document)
{
    return !view->is_picture || is_quick(document) || picture_needs(view, document, LAYER_STACKS);
}

static bool needs_diagnosis(const struct view *view, const struct document *document)
{
    return view->is_picture ? picture_needs(view, document, LAYER_LOST)
                            : document->wants_diagnosis || is_quick(document);
}

void documents_analyse(struct view *view)
{
    static const struct job_type samples = {.doing = "Reading the samples",
                                            .size = sizeof(struct samples_job),
                                            .run = read_samples,
                                            .finish = keep_samples,
                                            .clear = clear_samples};

    for (uint32_t i = 0; i < view->document_count; i++) {
        struct document *document = view->documents[i];
        if (document->loaded->index == NULL)
            continue;
        if (!document->began_samples && needs_samples(view, document)) {
            document->began_samples = true;
            jobs_start(&view->jobs, JOB_SAMPLES + i, job_create(&samples, document));
        }
        if (!document->began_diagnosis && needs_diagnosis(view, document)) {
            document->began_diagnosis = true;
            diagnosis_start(view, document);
        }
    }
    critical_update(view);
}
