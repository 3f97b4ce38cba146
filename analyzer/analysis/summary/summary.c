#include "analysis/summary/parts.h"

#include <string.h>

#include "read/array.h"

struct summarizing {
    struct summary *summary;
    struct range range;
};

static int64_t from_ordinal(ember_value value)
{
    return (int64_t)MIN(value.u, INT64_MAX) - 1;
}

static void take_totals(void *user, const struct lane *lane, const ember_event *event)
{
    struct summary_thread *thread = &((struct summarizing *)user)->summary->threads[lane->thread];
    thread->cpu_ns = (int64_t)MIN(event->field[EMBER_F_CPU_TOTALS_CPU_NS].u, INT64_MAX);
    thread->voluntary_switches = from_ordinal(event->field[EMBER_F_CPU_TOTALS_VOLUNTARY]);
    thread->involuntary_switches = from_ordinal(event->field[EMBER_F_CPU_TOTALS_INVOLUNTARY]);
}

static void take_collection(void *user, const struct lane *lane, const struct ember_frame *frame,
                            uint32_t depth)
{
    (void)depth;
    if (frame->type != EMBER_EV_GC_BEGIN)
        return;
    const struct summarizing *summarizing = user;
    struct summary *summary = summarizing->summary;
    const int64_t pause_ns = range_overlap_ns(&summarizing->range, frame->time_ns, lane->now_ns);
    const bool began_here = range_holds(&summarizing->range, frame->time_ns);
    summary->threads[lane->thread].collecting_ns += pause_ns;
    if (frame->field[EMBER_F_GC_BEGIN_SCOPE].u == EMBER_SCOPE_HELPER ||
        (!began_here && pause_ns == 0))
        return;

    const uint32_t number =
        (uint32_t)MIN(frame->field[EMBER_F_GC_BEGIN_GENERATION].u, SUMMARY_MAX_GENERATIONS - 1);
    struct summary_generation *generation = &summary->generations[number];
    summary->generation_count = MAX(summary->generation_count, number + 1);
    generation->collections += began_here;
    if (generation->pauses.count == 0 || pause_ns > generation->pauses.max)
        generation->longest_pause_at_ns = frame->time_ns;
    histogram_add(&generation->pauses, pause_ns);
}

static int by_total(const void *left, const void *right, void *trace)
{
    const struct summary_site *a = left, *b = right;
    const ember_site_info *x = ember_trace_site(trace, a->number);
    const ember_site_info *y = ember_trace_site(trace, b->number);
    int order = EMBER_ORDER(b->times->total, a->times->total);
    order = order != 0 ? order : strcmp(x->name, y->name);
    order = order != 0 ? order : strcmp(x->file, y->file);
    order = order != 0 ? order : EMBER_ORDER(x->line, y->line);
    return order != 0 ? order : a->is_span - b->is_span;
}

static void list_sites(struct summary *summary)
{
    const struct model *model = summary->model;
    GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct summary_site));
    for (uint32_t number = 0; number < model->site_count; number++) {
        const struct summary_site kinds[] = {{number, false, &model->sites[number].tasks},
                                             {number, true, &model->sites[number].spans}};
        for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
            if (kinds[i].times->count > 0)
                g_array_append_val(sites, kinds[i]);
    }
    g_array_sort_with_data(sites, by_total, model->survey->trace);
    summary->site_count = sites->len;
    summary->sites = (struct summary_site *)g_array_free(sites, FALSE);
}

static bool fold(struct summary *summary, const struct survey *survey,
                 const struct model_options *options, GError **error)
{
    struct summarizing summarizing = {summary, options->range};
    const bool collects = (ember_trace_describe(survey->trace)->types & EMBER_BIT(GC_BEGIN)) != 0;
    g_autofree struct observer *observers = g_new(struct observer, options->observer_count + 1);
    observers[0] = (struct observer){
        .user = &summarizing,
        .types = EMBER_BIT(CPU_TOTALS),
        .event = take_totals,
        .frame = collects ? take_collection : NULL,
    };
    for (uint32_t i = 0; i < options->observer_count; i++)
        observers[i + 1] = options->observers[i];
    struct model_options with_ours = *options;
    with_ours.observers = observers;
    with_ours.observer_count++;
    summary->model = model_create(survey, &with_ours, error);
    return summary->model != NULL;
}

static void add_up(struct summary *summary)
{
    const struct model *model = summary->model;
    const struct survey *survey = model->survey;
    const uint64_t source_events = ember_trace_describe(survey->trace)->source_event_count;
    summary->complete = survey_is_complete(survey);
    summary->events = source_events != 0 && range_is_whole(&model->range, survey->trace)
                          ? source_events
                          : model->events;
    summary->elapsed_ns = model->range.to_ns - model->range.from_ns;
    summary->sparks = model->sparks;

    uint64_t omitted = 0;
    for (uint32_t i = 0; i < survey->process_count; i++)
        omitted |= survey->processes[i].omitted;
    summary->has_tasks = (omitted & EMBER_CLASS_TASKS) == 0;
    summary->has_gc = (omitted & EMBER_CLASS_GC) == 0;

    for (uint32_t i = 0; i < model->thread_count && summary->work_ns != UNKNOWN; i++)
        if (__builtin_add_overflow(summary->work_ns, model->threads[i].state_ns[STATE_RUNNING],
                                   &summary->work_ns))
            summary->work_ns = UNKNOWN;
    list_sites(summary);
}

struct summary *summary_create(const struct survey *survey, const struct model_options *options,
                               GError **error)
{
    struct summary *summary = g_new0(struct summary, 1);
    summary->generations = g_new0(struct summary_generation, SUMMARY_MAX_GENERATIONS);
    summary->threads = g_new(struct summary_thread, survey->thread_count);
    for (uint32_t i = 0; i < survey->thread_count; i++)
        summary->threads[i] = (struct summary_thread){UNKNOWN, UNKNOWN, UNKNOWN, 0};

    struct interval middle;
    if (fold(summary, survey, options, error)) {
        add_up(summary);
        if (phases_measure(summary, &middle, error) && cpu_share_out(summary, middle, error))
            return summary;
    }
    summary_destroy(summary);
    return NULL;
}

void summary_destroy(struct summary *summary)
{
    if (summary == NULL)
        return;
    for (uint32_t i = 0; i < summary->generation_count; i++)
        histogram_finish(&summary->generations[i].pauses);
    model_destroy(summary->model);
    g_free(summary->generations);
    g_free(summary->threads);
    g_free(summary->sites);
    g_free(summary);
}
