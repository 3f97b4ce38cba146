#include "analysis/summary/parts.h"

#include <string.h>

#include "read/array.h"

static const struct part *const parts[] = {&sparks_part, &blocked_part, &collections_part,
                                           &heap_part, &cpu_part};

static guint hash_task(const void *data)
{
    const struct task_key *key = data;
    return (guint)((key->id + ((uint64_t)key->process << 40)) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static gboolean is_same_task(const void *left, const void *right)
{
    const struct task_key *a = left, *b = right;
    return a->id == b->id && a->process == b->process;
}

GHashTable *task_notes_create(void)
{
    return g_hash_table_new_full(hash_task, is_same_task, g_free, NULL);
}

int site_order(const ember_trace *trace, uint32_t a, uint32_t b)
{
    const ember_site_info *x = ember_trace_site(trace, a), *y = ember_trace_site(trace, b);
    int order = strcmp(x->name, y->name);
    order = order != 0 ? order : strcmp(x->file, y->file);
    return order != 0 ? order : EMBER_ORDER(x->line, y->line);
}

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

static bool fold(struct summary *summary, const struct trace_metadata *metadata,
                 const struct model_options *options, GError **error)
{
    const uint32_t part_count = G_N_ELEMENTS(parts);
    g_autofree struct observer *observers =
        g_new(struct observer, part_count + options->observer_count);
    struct model_options with_ours = *options;
    with_ours.observers = observers;
    with_ours.observer_count = 0;
    void *states[G_N_ELEMENTS(parts)];
    for (uint32_t i = 0; i < part_count; i++) {
        const struct observer observer = parts[i]->start(summary, metadata, &options->range);
        states[i] = observer.user;
        /* Each observer costs time at every task, so one that would hear nothing is left out. */
        if (metadata_has(metadata, observer.types))
            observers[with_ours.observer_count++] = observer;
    }
    for (uint32_t i = 0; i < options->observer_count; i++)
        observers[with_ours.observer_count++] = options->observers[i];
    summary->model = model_create(metadata, &with_ours, error);
    for (uint32_t i = 0; i < part_count; i++)
        if (parts[i]->finish != NULL)
            parts[i]->finish(states[i]);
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
    const uint64_t source_events = ember_trace_describe(metadata->trace)->source_event_count;
    summary->complete = metadata_is_complete(metadata);
    summary->events = source_events != 0 && range_is_whole(&model->range, metadata->trace)
                          ? source_events
                          : model->events;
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
}

struct summary *summary_create(const struct trace_metadata *metadata,
                               const struct model_options *options, GError **error)
{
    struct summary *summary = g_new0(struct summary, 1);
    summary->generations = g_new0(struct summary_generation, SUMMARY_MAX_GENERATIONS);
    summary->threads = g_new(struct summary_thread, metadata->thread_count);
    for (uint32_t i = 0; i < metadata->thread_count; i++)
        summary->threads[i] = (struct summary_thread){UNKNOWN, UNKNOWN, UNKNOWN, 0};

    uint64_t omitted = metadata->process_count > 0 ? 0 : UINT64_MAX;
    for (uint32_t i = 0; i < metadata->process_count; i++)
        omitted |= metadata->processes[i].omitted;
    summary->has_tasks = (omitted & EMBER_CLASS_TASKS) == 0;
    summary->has_gc = (omitted & EMBER_CLASS_GC) == 0;

    struct interval middle;
    if (fold(summary, metadata, options, error)) {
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
    histogram_finish(&summary->spark_times);
    histogram_finish(&summary->stopping);
    histogram_finish(&summary->concurrent);
    histogram_finish(&summary->concurrent_syncs);
    model_destroy(summary->model);
    g_free(summary->blocked);
    g_free(summary->generations);
    g_free(summary->threads);
    g_free(summary->sites);
    g_free(summary);
}
