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

const struct frame_rule *samples_frame_rule(struct samples *samples, const ember_frame_info *frame)
{
    void *rule = NULL;
    if (samples->find_rule != NULL &&
        !g_hash_table_lookup_extended(samples->rules, frame, NULL, &rule))
        g_hash_table_insert(samples->rules, (void *)frame,
                            rule = (void *)samples->find_rule(frame));
    return rule;
}

/* Whether a rule's meaning takes the place of that of a rule further in, which may be NULL. */
static bool outranks(const struct frame_rule *rule, const struct frame_rule *inner)
{
    if (inner == NULL || !meaning_is_set(rule->meaning))
        return meaning_is_set(rule->meaning);
    return inner->rank == RANK_FALLBACK
               ? rule->rank != RANK_FALLBACK
               : inner->rank == RANK_PLAIN && rule->rank == RANK_OVERRIDING;
}

static const struct stack_view *view_of(struct samples *samples, uint32_t stack)
{
    struct stack_view *view = g_hash_table_lookup(samples->views, GUINT_TO_POINTER(stack));
    if (view != NULL)
        return view;
    view = g_new0(struct stack_view, 1);
    g_hash_table_insert(samples->views, GUINT_TO_POINTER(stack), view);
    const struct frame_rule *chosen = NULL;
    bool has_ruled_frame = false, has_left_runtime = false;
    for (uint32_t at = stack; view->user_stack == 0;) {
        const ember_stack_info *info = ember_trace_stack(samples->metadata->trace, at);
        if (info->depth == 0)
            break;
        const struct frame_rule *rule = samples_frame_rule(samples, info->frame);
        if (rule == NULL && !info->frame->system &&
            !is_linked_library(samples->metadata->trace, info) && !is_comparator(samples, info))
            view->user_stack = at;
        else if (rule != NULL && !has_left_runtime && outranks(rule, chosen) &&
                 !(rule->is_innermost && has_ruled_frame))
            view->meaning = (chosen = rule)->meaning;
        has_ruled_frame |= rule != NULL;
        has_left_runtime |= rule != NULL && rule->rank == RANK_WORK;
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

struct meaning samples_site_meaning(const struct samples *samples, uint32_t site)
{
    const ember_site_info *place = ember_trace_site(samples->metadata->trace, site);
    const struct frame_rule *rule =
        samples->find_rule != NULL && place->name[0] == '('
            ? samples->find_rule(&(ember_frame_info){.name = place->name, .file = "", .module = ""})
            : NULL;
    return rule != NULL ? rule->meaning : (struct meaning){0};
}

/* A semaphore's futex is its first word. */
static bool could_be_in(const struct thread_sample *sleep, const struct activity *wait)
{
    return wait->variety == EMBER_REASON_CONDITION || wait->variety == EMBER_REASON_LOCK
               ? sleep->object == wait->id
               : !g_str_has_prefix(sleep->call, "futex");
}

const struct thread_sample *samples_of_wait(const struct thread_samples *thread,
                                            const struct activity *wait, int64_t now_ns)
{
    enum { NEIGHBOURS = 8 };
    const struct sample_list *list = &thread->asleep;
    const uint32_t next = sample_list_after(list, now_ns);
    if (next > 0 && list->items[next - 1].time_ns > wait->begin_ns &&
        could_be_in(&list->items[next - 1], wait))
        return &list->items[next - 1];
    for (uint32_t i = 0; i < NEIGHBOURS; i++) {
        if (next + i < list->count && could_be_in(&list->items[next + i], wait))
            return &list->items[next + i];
        if (i < next && could_be_in(&list->items[next - 1 - i], wait))
            return &list->items[next - 1 - i];
    }
    return NULL;
}

/* A thread that is told to stop may first get a CPU for a moment, only to do so. */
static void note_switch(struct thread_samples *own, const struct thread_state *thread)
{
    enum { MOMENT_NS = 50000 };
    if (thread->cpu >= 0)
        own->entered_ns = thread->now_ns;
    else if (thread->now_ns - own->entered_ns > MOMENT_NS)
        own->left_ns = thread->now_ns;
}

/* A sample by ptrace is taken while its thread stands still, but shows where it last ran. */
static int64_t when_running_ns(const struct thread_samples *own, const struct thread_state *thread)
{
    const size_t count = own->running.count;
    const int64_t previous_ns = count > 0 ? own->running.items[count - 1].time_ns : 0;
    return thread->cpu < 0 && own->left_ns > previous_ns ? own->left_ns : thread->now_ns;
}

int64_t samples_not_work_ns(const struct thread_samples *thread, struct interval when)
{
    const struct sample_list *list = &thread->running;
    int64_t sum_ns = 0;
    for (uint32_t i = sample_list_after(list, when.from_ns);
         i < list->count && when.from_ns < when.to_ns; i++) {
        const struct thread_sample *sample = &list->items[i];
        if (!sample->in_work || sample->duration_ns == 0)
            continue;
        const int64_t to_ns = MIN(sample->time_ns, when.to_ns);
        sum_ns += meaning_is_set(sample->meaning) ? to_ns - when.from_ns : 0;
        when.from_ns = to_ns;
    }
    return sum_ns;
}

/* A short yield, or a read or write that does not block, leaves no event, unless the stop for a
 * sample makes it look like a wait. */
static bool is_in_work(const struct thread_state *thread, const struct sample *sample)
{
    const struct activity *top = thread_top(thread);
    if (top == NULL)
        return !thread->worker;
    if (top->kind == ACTIVITY_WAIT && top->variety == EMBER_REASON_IO)
        return sample->state == EMBER_SAMPLE_SYSTEM;
    return top->kind == ACTIVITY_TASK ||
           (top->kind == ACTIVITY_WAIT && top->variety == EMBER_REASON_YIELD && !thread->worker &&
            sample->spin == EMBER_SPIN_LOCK &&
            thread->now_ns - top->begin_ns < sample->duration_ns / 8 &&
            thread->now_ns - thread->last_wait.end_ns > sample->duration_ns / 4);
}

static void take_sample(void *user, const struct thread_state *thread, const struct change *change)
{
    struct samples *samples = user;
    if (change->kind == CHANGE_PEER) {
        peers_add(samples->peers, thread, change);
        return;
    }
    if (change->kind == CHANGE_CPU) {
        note_switch(&samples->threads[thread->index], thread);
        return;
    }
    const struct sample *sample = &change->sample;
    if (sample->state == EMBER_SAMPLE_ASLEEP && strcmp(sample->call, "stopped") == 0) {
        *array_push(&samples->stops) =
            (struct interval){thread->now_ns - sample->duration_ns, thread->now_ns};
        return;
    }
    const struct stack_view *view = view_of(samples, sample->stack);
    struct thread_samples *own = &samples->threads[thread->index];
    const bool is_asleep = sample->state == EMBER_SAMPLE_ASLEEP;
    struct sample_list *list = is_asleep ? &own->asleep : &own->running;
    samples->running_count += !is_asleep;
    const int64_t time_ns = is_asleep ? thread->now_ns : when_running_ns(own, thread);
    *array_push(list) = (struct thread_sample){
        .time_ns = time_ns,
        .duration_ns = sample->duration_ns,
        .call = g_string_chunk_insert_const(samples->calls, sample->call),
        .object = sample->object,
        .faults = (uint32_t)MIN(sample->faults, UINT32_MAX),
        .thread = thread->index,
        .stack = sample->stack,
        .user_stack = view->user_stack,
        .state = (uint8_t)MIN(sample->state, UINT8_MAX),
        .in_work = is_in_work(thread, sample),
        .meaning = view->meaning,
        .spin = sample->spin,
        .access = sample->access,
        .is_refault = sample->is_refault,
        .transfer_bytes = sample->transfer_bytes,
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
    ember_sort(list->items, list->count, sizeof *list->items, by_leading_int64);
}

struct samples *samples_create(const struct trace_metadata *metadata, frame_rule_finder *find_rule,
                               sample_judge *judge, const struct progress *progress, GError **error)
{
    struct samples *samples = g_new(struct samples, 1);
    *samples = (struct samples){
        .metadata = metadata,
        .threads = g_new0(struct thread_samples, metadata->thread_count),
        .peers = peers_create(metadata),
        .find_rule = find_rule,
        .views = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .schedulers = g_new0(const struct frame_rule *, metadata->process_count + 1),
        .rules = g_hash_table_new(NULL, NULL),
        .calls = g_string_chunk_new(256),
    };
    const struct observer observer = {.user = samples,
                                      .wants =
                                          CHANGE_BIT(SAMPLE) | CHANGE_BIT(PEER) | CHANGE_BIT(CPU),
                                      .change = take_sample};
    if (trace_has(metadata->trace, CHANGE_BIT(SAMPLE) | CHANGE_BIT(PEER)) &&
        !model_scan(metadata, &observer, 0, INT64_MAX, progress, error)) {
        samples_destroy(samples);
        return NULL;
    }
    for (uint32_t i = 0; i < metadata->thread_count; i++) {
        sort_list(&samples->threads[i].running);
        sort_list(&samples->threads[i].asleep);
    }
    peers_sort(samples->peers);
    if (judge != NULL)
        judge(samples);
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
    free(samples->stops.items);
    g_free(samples->schedulers);
    g_hash_table_unref(samples->rules);
    g_hash_table_unref(samples->views);
    g_string_chunk_free(samples->calls);
    g_free(samples);
}
