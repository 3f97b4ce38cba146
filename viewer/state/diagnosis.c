#include "state/diagnosis.h"

#include <math.h>

#include "report/commands.h"
#include "report/explain.h"
#include "report/place.h"
#include "runtimes/runtime.h"
#include "state/view.h"

struct diagnosis_job {
    struct job job;
    struct range range;
    bool is_for_document;
    struct diagnosis *diagnosis;
};

static void diagnosis_finish(void *data)
{
    struct diagnosis *diagnosis = data;

    for (size_t i = 0; i < diagnosis->findings.count; i++) {
        struct told_finding *finding = &diagnosis->findings.items[i];
        g_free(finding->subject);
        g_free(finding->reason);
        g_free(finding->evidence);
        g_free(finding->advice);
        g_array_unref(finding->stacks);
    }
    free(diagnosis->findings.items);
    g_free(diagnosis->failure);
    g_free(diagnosis->verdict);
    g_clear_pointer(&diagnosis->notes, g_ptr_array_unref);
    g_clear_pointer(&diagnosis->unseen, g_array_unref);
    lost_cores_finish(&diagnosis->lost);
}

struct diagnosis *diagnosis_ref(struct diagnosis *diagnosis)
{
    return g_atomic_rc_box_acquire(diagnosis);
}

void diagnosis_unref(struct diagnosis *diagnosis)
{
    g_atomic_rc_box_release_full(diagnosis, diagnosis_finish);
}

static void take_interval(void *diagnosis, const struct cause_interval *interval)
{
    lost_cores_add_interval(&((struct diagnosis *)diagnosis)->lost, interval);
}

static void take_group(void *user, const struct loss_group *group)
{
    struct diagnosis *diagnosis = user;
    GHashTableIter each;
    void *stack = NULL, *time_ns = NULL;

    lost_cores_add_group(&diagnosis->lost, group);
    if (group->finding == NO_FINDING)
        return;
    while (diagnosis->findings.count <= group->finding)
        *array_push(&diagnosis->findings) =
            (struct told_finding){.stacks = g_array_new(FALSE, FALSE, sizeof(struct blamed_stack))};
    if (group->code == NULL || !(group->code->total_ns > 0))
        return;
    g_hash_table_iter_init(&each, group->code->by_stack);
    while (g_hash_table_iter_next(&each, &stack, &time_ns)) {
        const double lost_ns = group->lost_ns * *(const double *)time_ns / group->code->total_ns;
        const struct blamed_stack blamed = {
            {.stack = GPOINTER_TO_UINT(stack), .weight.time_ns = llround(MIN(lost_ns, 0x1p62))}, 0};
        g_array_append_val(diagnosis->findings.items[group->finding].stacks, blamed);
    }
}

static void tell_finding(struct told_finding *told, const struct explanation *explanation,
                         const struct finding *finding)
{
    told->figures = *finding;
    told->subject = loss_blames_command(finding->kind) ? finding_command_label(explanation, finding)
                                                       : place_info_label(&finding->place);
    told->reason = finding_reason(explanation, finding);
    told->evidence = finding_evidence(explanation, finding);
    told->advice = finding_advice(explanation, finding);
    for (guint i = 0; i < told->stacks->len; i++) {
        struct blamed_stack *blamed = &g_array_index(told->stacks, struct blamed_stack, i);
        blamed->user_stack = samples_user_stack(explanation->samples, blamed->stack.stack);
    }
}

static bool run(struct job *job, GError **error)
{
    const struct diagnosis_job *own = (struct diagnosis_job *)job;
    struct diagnosis *diagnosis = own->diagnosis;
    const struct explain_options options = {
        .range = own->range,
        .frame_rules = runtimes_frame_rule,
        .judge_samples = runtimes_judge_samples,
        .progress = &job->progress,
        .on_interval = own->is_for_document ? take_interval : NULL,
        .on_group = take_group,
        .user = diagnosis,
    };
    struct explanation *explanation = explanation_create(job->loaded->metadata, &options, error);

    if (explanation == NULL)
        return false;
    g_assert(diagnosis->findings.count == explanation->findings->len);
    for (guint i = 0; i < explanation->findings->len; i++)
        tell_finding(&diagnosis->findings.items[i], explanation,
                     &g_array_index(explanation->findings, struct finding, i));
    diagnosis->verdict = explain_verdict(explanation);
    diagnosis->notes = explain_notes(explanation);
    diagnosis->unseen = explain_unseen(explanation);
    diagnosis->cores = explanation->cores;
    diagnosis->useful = explanation->useful;
    memcpy(diagnosis->losses, explanation->losses, sizeof diagnosis->losses);
    explanation_rank_causes(explanation, diagnosis->ranked);
    explanation_destroy(explanation);
    lost_cores_seal(&diagnosis->lost);
    return true;
}

static void finish(struct job *job, struct view *view)
{
    struct diagnosis_job *own = (struct diagnosis_job *)job;
    struct diagnosis *diagnosis = g_steal_pointer(&own->diagnosis);

    if (job->error != NULL)
        diagnosis->failure = g_strdup(job->error->message);
    *(own->is_for_document ? &job->document->diagnosis : &view->panels.diagnosis) = diagnosis;
    if (own->is_for_document && diagnosis->unseen != NULL)
        notices_set_footnote(&job->document->notices, diagnosis->unseen, "explain");
    if (diagnosis != view_diagnosis(view))
        return;
    panels_forget_sheet(view, PANEL_FINDINGS);
    view->source.is_outdated = true;
    if (diagnosis->findings.count > 0)
        source_suggest(view, finding_source(&diagnosis->findings.items[0].figures),
                       diagnosis->findings.items[0].figures.process);
}

static void clear(struct job *job)
{
    g_clear_pointer(&((struct diagnosis_job *)job)->diagnosis, diagnosis_unref);
}

static void start(struct view *view, struct document *document, bool is_for_document)
{
    static const struct job_type type = {.doing = "Explaining",
                                         .size = sizeof(struct diagnosis_job),
                                         .run = run,
                                         .finish = finish,
                                         .fail = finish,
                                         .clear = clear};
    struct diagnosis_job *own = job_create(&type, document);

    own->is_for_document = is_for_document;
    own->range =
        is_for_document ? range_whole(document->loaded->trace) : view_range(view, document);
    own->diagnosis = g_atomic_rc_box_new0(struct diagnosis);
    lost_cores_init(&own->diagnosis->lost);
    jobs_start(&view->jobs, is_for_document ? JOB_DIAGNOSIS + document->number : JOB_FINDINGS,
               &own->job);
}

void diagnosis_start(struct view *view, struct document *document)
{
    start(view, document, true);
}

void diagnosis_start_for_range(struct view *view)
{
    start(view, view_document(view), false);
}

struct diagnosis *view_diagnosis(const struct view *view)
{
    const struct document *document = view_document(view);
    return view->selected || document == NULL ? view->panels.diagnosis : document->diagnosis;
}

ember_site_info finding_source(const struct finding *finding)
{
    if (finding->place.line != 0 && finding->place.file != NULL)
        return finding->place;
    return finding->code_count > 0 ? finding->code[0].place : (ember_site_info){"", "", 0};
}

char *finding_title(const struct diagnosis *diagnosis, uint32_t number)
{
    const struct told_finding *finding = &diagnosis->findings.items[number];

    return g_strdup_printf("%u. %s, %s%s%s", number + 1, cause_name(finding->figures.cause),
                           units_share(finding->figures.share).text,
                           finding->subject != NULL ? ": " : "",
                           finding->subject != NULL ? finding->subject : "");
}

void view_select_finding(struct view *view, uint32_t number)
{
    const struct diagnosis *diagnosis = view_diagnosis(view);
    const bool exists = diagnosis != NULL && number < diagnosis->findings.count;

    if (!exists && view->finding == NO_FINDING)
        return;
    view->finding = exists ? number : NO_FINDING;
    view->source.is_outdated = true;
    view->code.is_outdated |= view->code.kind == CODE_LOST;
    panels_forget_sheet(view, PANEL_FINDINGS);
    if (!exists)
        return;

    const struct finding *finding = &diagnosis->findings.items[number].figures;
    view->panel_scrolls_to_highlight = true;
    source_open(view, finding_source(finding), finding->process);
    if (loss_blames_command(finding->kind))
        rows_show_command(view_document(view), finding->process);
}

void view_show_loss(struct view *view, uint32_t number)
{
    if (number != NO_FINDING) {
        view_select(view, 0, 0);
        if (view->panel_open && panel_shows_code(view->panel))
            code_choose(view, CODE_LOST);
        else
            panels_show(view, PANEL_FINDINGS);
    }
    view_select_finding(view, number);
}

const struct loss_layer *lost_layer_at(const struct view *view, const struct placed_track *placed,
                                       double x, double y)
{
    enum { REACH = 2 }; /* points to each side, so that a thin loss can be hit */
    const struct diagnosis *diagnosis = placed->document->diagnosis;
    const struct loss_layer *found = NULL;
    struct columns column = {0};
    float cores = 0;

    if (diagnosis == NULL)
        return NULL;
    columns_reset(&column, placed->document->loaded->begin_ns, view_time(view, x - REACH),
                  2 * REACH * view->visible_ns / view->layout.plot.w, 1);
    const double level = (placed->band.y + placed->band.h - y) / placed->band.h * diagnosis->cores;
    for (size_t i = 0; i < diagnosis->lost.layers.count && (found == NULL || cores < level); i++) {
        const float before = cores;
        integral_read(&diagnosis->lost.layers.items[i].cores, &column, &cores, 1);
        /* A point above the stack means its costliest layer, and not the sliver on top. */
        if (cores > before && (found == NULL || cores >= level))
            found = &diagnosis->lost.layers.items[i];
    }
    columns_finish(&column);
    return found;
}
