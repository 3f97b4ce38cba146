#include "analysis/explain/samples.h"

#include "analysis/explain/handovers.h"
#include "analysis/explain/hidden.h"

struct stack_view {
    uint32_t user_stack;
    struct meaning meaning; /* by the frame rules */
};

/* A library that is linked into the program has no lines, while the code that calls it has. */
static bool is_linked_library(const ember_trace *trace, const ember_stack_info *info)
{
    const ember_frame_info *frame = info->frame;
    while (info->depth > 1 && (info->frame->line == 0 || info->frame->system) &&
           strcmp(info->frame->module, frame->module) == 0)
        info = ember_trace_stack(trace, info->caller);
    return frame->line == 0 && info->frame->line != 0 && !info->frame->system &&
           strcmp(info->frame->module, frame->module) == 0;
}

/* A sort's time is told at the call of the sort, and not in the function that compares for it. */
static bool is_comparator(const struct samples *samples, const ember_stack_info *info)
{
    bool is_in_sort = false;
    for (info = ember_trace_stack(samples->metadata->trace, info->caller);
         info->depth > 0 && info->frame->system;
         info = ember_trace_stack(samples->metadata->trace, info->caller))
        is_in_sort |= strstr(info->frame->name, "sort") != NULL;
    return is_in_sort && info->depth > 0;
}

static const struct stack_view *view_of(struct samples *samples, uint32_t stack)
{
    struct stack_view *view = g_hash_table_lookup(samples->views, GUINT_TO_POINTER(stack));
    if (view != NULL)
        return view;
    view = g_new0(struct stack_view, 1);
    g_hash_table_insert(samples->views, GUINT_TO_POINTER(stack), view);
    for (uint32_t at = stack; view->user_stack == 0;) {
        const ember_stack_info *info = ember_trace_stack(samples->metadata->trace, at);
        if (info->depth == 0)
            break;
        const struct frame_rule *rule =
            samples->find_rule != NULL ? samples->find_rule(info->frame) : NULL;
        if (rule == NULL && !info->frame->system &&
            !is_linked_library(samples->metadata->trace, info) && !is_comparator(samples, info))
            view->user_stack = at;
        else if (rule != NULL && !meaning_is_set(view->meaning))
            view->meaning = rule->meaning;
        at = info->caller;
    }
    return view;
}

uint32_t samples_user_stack(struct samples *samples, uint32_t stack)
{
    return view_of(samples, stack)->user_stack;
}

bool samples_next_caller(struct samples *samples, uint32_t *stack, ember_site_info *place)
{
    const ember_trace *trace = samples->metadata->trace;
    *stack = samples_user_stack(samples, ember_trace_stack(trace, *stack)->caller);
    if (*stack == 0)
        return false;
    const ember_frame_info *frame = ember_trace_stack(trace, *stack)->frame;
    *place = (ember_site_info){frame->name, frame->file, frame->line};
    return true;
}

struct meaning samples_stack_meaning(struct samples *samples, uint32_t stack)
{
    return view_of(samples, stack)->meaning;
}

uint32_t sample_list_after(const struct sample_list *list, int64_t time_ns)
{
    uint32_t index = 0;
    BINARY_SEARCH(index, (uint32_t)list->count, list->items[index].time_ns <= time_ns);
    return index;
}

static void take_sample(void *user, const struct thread_state *thread, const struct change *change)
{
    struct samples *samples = user;
    if (change->kind == CHANGE_PEER) {
        peers_add(samples->peers, thread, change);
        return;
    }
    const struct sample *sample = &change->sample;
    const struct activity *top = thread_top(thread);
    const struct stack_view *view = view_of(samples, sample->stack);
    struct thread_samples *own = &samples->threads[thread->index];
    const bool is_asleep = sample->state == EMBER_SAMPLE_ASLEEP;
    struct sample_list *list = is_asleep ? &own->asleep : &own->running;
    samples->running_count += !is_asleep;
    *array_push(list) = (struct thread_sample){
        .time_ns = thread->now_ns,
        .duration_ns = sample->duration_ns,
        .call = g_string_chunk_insert_const(samples->calls, sample->call),
        .object = sample->object,
        .faults = (uint32_t)MIN(sample->faults, UINT32_MAX),
        .thread = thread->index,
        .stack = sample->stack,
        .user_stack = view->user_stack,
        .state = (uint8_t)MIN(sample->state, UINT8_MAX),
        .in_work = top != NULL ? top->kind == ACTIVITY_TASK : !thread->worker,
        .meaning = view->meaning,
        .spin = sample->spin,
        .access = sample->access,
        .is_refault = sample->is_refault,
        .cache_line = sample->cache_line,
        .bytes = sample->bytes,
        .variable = g_string_chunk_insert_const(samples->calls, sample->variable),
    };
}

/* A rule leaves alone the samples that have a meaning already, so the surest come first. */
static void apply_rules(struct samples *samples)
{
    for (uint32_t i = 0; i < samples->metadata->thread_count; i++)
        peers_mark_sleeps(samples->peers, i, &samples->threads[i].asleep);
    samples->unjudged_ns = hidden_apply_rules(samples);
    handovers_mark(samples);
}

static void sort_list(struct sample_list *list)
{
    if (list->count > 1)
        qsort(list->items, list->count, sizeof *list->items, by_leading_int64);
}

struct samples *samples_create(const struct trace_metadata *metadata, frame_rule_finder *find_rule,
                               const struct progress *progress, GError **error)
{
    struct samples *samples = g_new(struct samples, 1);
    *samples = (struct samples){
        .metadata = metadata,
        .threads = g_new0(struct thread_samples, metadata->thread_count),
        .peers = peers_create(metadata),
        .find_rule = find_rule,
        .views = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .calls = g_string_chunk_new(256),
    };
    const struct observer observer = {
        .user = samples, .wants = CHANGE_BIT(SAMPLE) | CHANGE_BIT(PEER), .change = take_sample};
    if (trace_has(metadata->trace, observer.wants) &&
        !model_scan(metadata, &observer, 0, INT64_MAX, progress, error)) {
        samples_destroy(samples);
        return NULL;
    }
    for (uint32_t i = 0; i < metadata->thread_count; i++) {
        sort_list(&samples->threads[i].running);
        sort_list(&samples->threads[i].asleep);
    }
    peers_sort(samples->peers);
    apply_rules(samples);
    return samples;
}

void samples_destroy(struct samples *samples)
{
    if (samples == NULL)
        return;
    for (uint32_t i = 0; i < samples->metadata->thread_count; i++) {
        free(samples->threads[i].running.items);
        free(samples->threads[i].asleep.items);
    }
    g_free(samples->threads);
    peers_destroy(samples->peers);
    g_hash_table_unref(samples->views);
    g_string_chunk_free(samples->calls);
    g_free(samples);
}
