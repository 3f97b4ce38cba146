#include "analysis/summary/parts.h"

#include "model/sites.h"

static int by_total(const void *left, const void *right, void *trace)
{
    const struct summary_site *a = left, *b = right;
    int order = EMBER_ORDER(b->times->total, a->times->total);
    order = order != 0 ? order : site_order(trace, a->number, b->number);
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
    g_array_sort_with_data(sites, by_total, model->metadata->trace);
    summary->site_count = sites->len;
    summary->sites = (struct summary_site *)g_array_free(sites, FALSE);
}

static int by_waiting_time(const void *left, const void *right, void *trace)
{
    const struct model_wait *a = left, *b = right;
    int order = EMBER_ORDER(b->total_ns, a->total_ns);
    order = order != 0 ? order : site_order(trace, a->site, b->site);
    return order != 0 ? order : EMBER_ORDER(a->reason, b->reason);
}

static void list_waits(struct summary *summary)
{
    GArray *waits = g_array_new(FALSE, FALSE, sizeof(struct model_wait));
    TASK_MAP_FOR_EACH (struct model_wait, wait, &summary->model->waits)
        g_array_append_vals(waits, wait, 1);
    g_array_sort_with_data(waits, by_waiting_time, summary->model->metadata->trace);
    summary->wait_count = waits->len;
    summary->waits = (struct model_wait *)g_array_free(waits, FALSE);
}

static bool gather(struct summary *summary, const struct trace_metadata *metadata,
                   const struct model_options *options, GError **error)
{
    struct gathering gathering = {
        .summary = summary, .metadata = metadata, .range = options->range};
    const struct observer ours[] = {summary_start_tasks(&gathering), summary_start_gc(&gathering),
                                    summary_start_cpu(&gathering)};
    g_autofree struct observer *observers =
        g_new(struct observer, G_N_ELEMENTS(ours) + options->observer_count);
    struct model_options with_ours = *options;
    with_ours.observers = observers;
    with_ours.observer_count = 0;
    /* Each observer costs time at every task, so one that would hear nothing is left out. */
    for (size_t i = 0; i < G_N_ELEMENTS(ours); i++)
        if (ours[i].retired != NULL || trace_has(metadata->trace, ours[i].wants))
            observers[with_ours.observer_count++] = ours[i];
    for (uint32_t i = 0; i < options->observer_count; i++)
        observers[with_ours.observer_count++] = options->observers[i];
    summary->model = model_create(metadata, &with_ours, error);
    summary_finish_tasks(&gathering);
    summary_finish_gc(&gathering);
    return summary->model != NULL;
}

static const char *find_scheduler(const struct trace_metadata *metadata)
{
    const char *found = NULL;
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const char *source = metadata_fact(&metadata->processes[i], "scheduler");
        if (source == NULL || metadata->processes[i].is_stub)
            continue;
        if (found != NULL && strcmp(found, source) != 0)
            return "mixed";
        found = source;
    }
    return found;
}

static void add_up(struct summary *summary)
{
    const struct model *model = summary->model;
    const struct trace_metadata *metadata = model->metadata;
    summary->complete = metadata_is_complete(metadata);
    summary->events = model->events;
    summary->scheduler = find_scheduler(metadata);
    summary->elapsed_ns = model->range.to_ns - model->range.from_ns;

    for (uint32_t i = 0; i < model->thread_count && summary->work_ns != UNKNOWN; i++)
        if (__builtin_add_overflow(summary->work_ns, model->threads[i].state_ns[STATE_RUNNING],
                                   &summary->work_ns))
            summary->work_ns = UNKNOWN;
    /* Without the tasks, no worker is ever seen to run. */
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (!summary->has_tasks && model->threads[i].was_worker)
            summary->work_ns = UNKNOWN;
    list_sites(summary);
    list_waits(summary);
}

struct summary *summary_create(const struct trace_metadata *metadata,
                               const struct model_options *options, GError **error)
{
    struct summary *summary = g_new0(struct summary, 1);
    summary->generations = g_new0(struct summary_generation, SUMMARY_MAX_GENERATIONS);
    summary->threads = g_new(struct summary_thread, metadata->thread_count);
    for (uint32_t i = 0; i < metadata->thread_count; i++)
        summary->threads[i] = SUMMARY_UNKNOWN_THREAD;

    uint64_t omitted = metadata->process_count > 0 ? 0 : UINT64_MAX;
    for (uint32_t i = 0; i < metadata->process_count; i++)
        omitted |= metadata->processes[i].omitted;
    summary->has_tasks = (omitted & EMBER_CLASS_TASKS) == 0;
    summary->has_gc = (omitted & EMBER_CLASS_GC) == 0 && !metadata_hides_collections(metadata);

    struct interval middle;
    const bool gathered = gather(summary, metadata, options, error);
    /* Another's observers cannot be taken through the trace a second time. */
    if (gathered && summary->model->ids_recur && options->order != WALK_BY_TIME &&
        options->observer_count == 0) {
        struct model_options by_time = *options;
        by_time.order = WALK_BY_TIME;
        summary_destroy(summary);
        return summary_create(metadata, &by_time, error);
    }
    if (gathered) {
        add_up(summary);
        if (summary_measure_phases(summary, &middle, error) &&
            summary_share_out_cpu(summary, middle, error))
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
    histogram_finish(&summary->spark_times);
    histogram_finish(&summary->stopping);
    histogram_finish(&summary->concurrent);
    histogram_finish(&summary->concurrent_syncs);
    model_destroy(summary->model);
    g_free(summary->blocked);
    g_free(summary->generations);
    g_free(summary->threads);
    g_free(summary->sites);
    g_free(summary->waits);
    g_free(summary);
}
