#include "analysis/explain/hidden.h"

#include "analysis/explain/schedulers.h"

static const enum loss_kind hidden_kinds[] = {LOSS_SPIN_LOCK,     LOSS_LIBRARY_LOCK,
                                              LOSS_FALSE_SHARING, LOSS_SHARED_WRITE,
                                              LOSS_PAGING,        LOSS_FINE_TRANSFERS};

bool loss_is_hidden(enum loss_kind kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(hidden_kinds); i++)
        if (hidden_kinds[i] == kind)
            return true;
    return false;
}

bool name_has_word(const char *name, const char *const *words)
{
    while (*words != NULL && strstr(name, *words) == NULL)
        words++;
    return *words != NULL;
}

static int by_time(const void *left, const void *right)
{
    const struct thread_sample *a = *(struct thread_sample *const *)left;
    const struct thread_sample *b = *(struct thread_sample *const *)right;
    return a->time_ns != b->time_ns ? EMBER_ORDER(a->time_ns, b->time_ns)
                                    : EMBER_ORDER(a->thread, b->thread);
}

static void add_list(struct process_samples *process, const struct sample_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        *array_push(process) = &list->items[i];
}

/* Free its `items`. */
static struct process_samples samples_of_process(struct samples *samples, uint32_t index)
{
    const ember_process_info *info = ember_trace_process(samples->metadata->trace, index);
    struct process_samples process = {.all = samples, .info = info};
    for (uint32_t i = 0; i < info->thread_count; i++) {
        add_list(&process, &samples->threads[info->first_thread + i].running);
        add_list(&process, &samples->threads[info->first_thread + i].asleep);
    }
    ember_sort(process.items, process.count, sizeof *process.items, by_time);
    return process;
}

/* A system call costs as much as copying some thousands of bytes, so nearly all the time of one
 * that moves a few hundred is the call's own. */
static void mark_tiny_transfers(const struct process_samples *process)
{
    enum { TINY_BYTES = 256 };
    for (size_t i = 0; i < process->count; i++) {
        struct thread_sample *sample = process->items[i];
        if (sample->transfer_bytes > 0 && sample->transfer_bytes <= TINY_BYTES &&
            !meaning_is_set(sample->meaning))
            sample->meaning.loss = LOSS_FINE_TRANSFERS;
    }
}

/* Takes back a kind that has too few samples, and returns their time. */
static int64_t drop_if_few(const struct process_samples *process, enum loss_kind kind)
{
    struct thread_sample *few[LEAST_HIDDEN_SAMPLES];
    uint32_t count = 0;
    for (size_t i = 0; i < process->count && count < LEAST_HIDDEN_SAMPLES; i++)
        if (process->items[i]->meaning.loss == kind)
            few[count++] = process->items[i];
    int64_t dropped_ns = 0;
    for (uint32_t i = 0; i < count && count < LEAST_HIDDEN_SAMPLES; i++) {
        /* The events show a sleep, however seldom it was sampled. */
        if (few[i]->state != EMBER_SAMPLE_ASLEEP) {
            few[i]->meaning = (struct meaning){0};
            dropped_ns += MIN(few[i]->duration_ns, INT32_MAX);
        }
    }
    return dropped_ns;
}

int64_t hidden_apply_rules(struct samples *samples)
{
    int64_t unjudged_ns = 0;
    for (uint32_t i = 0; i < samples->metadata->process_count; i++) {
        const struct process_samples process = samples_of_process(samples, i);
        schedulers_mark(&process, i);
        shared_lines_find_fights(&process);
        spins_mark(&process);
        library_locks_mark(&process);
        shared_lines_mark(&process);
        paging_mark(&process);
        mark_tiny_transfers(&process);
        for (size_t k = 0; k < G_N_ELEMENTS(hidden_kinds); k++)
            unjudged_ns += drop_if_few(&process, hidden_kinds[k]);
        free(process.items);
    }
    return unjudged_ns;
}

/* Counts names, and keeps the commonest. */
struct vote {
    GHashTable *counts;
    const char *leader;
    uint64_t most;
};

static void vote_for(struct vote *vote, const char *name)
{
    const size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(vote->counts, name)) + 1;
    g_hash_table_insert(vote->counts, (void *)name, GSIZE_TO_POINTER(count));
    if (count > vote->most)
        *vote = (struct vote){vote->counts, name, count};
}

/* A header's function that only allocates or frees serves many callers, and one of those is to
 * blame.
 */
static void leave_wrappers(struct hot_line *line, struct samples *samples)
{
    static const char *const words[] = {"alloc",   "Alloc",   "free", "Free",
                                        "release", "Release", NULL};
    const ember_trace *trace = samples->metadata->trace;
    while (line->user_stack != 0 && name_has_word(line->place.name, words)) {
        const uint32_t caller =
            samples_user_stack(samples, ember_trace_stack(trace, line->user_stack)->caller);
        const ember_frame_info *frame = ember_trace_stack(trace, caller)->frame;
        if (caller == 0 || frame->line == 0 || strcmp(frame->file, line->place.file) == 0)
            return;
        line->user_stack = caller;
        line->place = (ember_site_info){frame->name, frame->file, frame->line};
    }
}

static void gather_paging(struct hidden_evidence *evidence, const struct process_samples *process)
{
    struct stack_weights steps[PAGING_RELEASES + 1] = {0};
    for (size_t i = 0; i < process->count; i++) {
        const struct thread_sample *sample = process->items[i];
        if (sample->meaning.loss == LOSS_PAGING) {
            evidence->faults += sample->faults;
            stack_weights_add(&steps[paging_step_of(process->all, sample)], sample->stack, 1);
        }
    }
    /* One sample could be in any allocation that came between. */
    if (steps[PAGING_ALLOCATES].count > 1)
        stack_weights_hot_lines(&steps[PAGING_ALLOCATES], process->all, &evidence->allocation, 1);
    stack_weights_hot_lines(&steps[PAGING_RELEASES], process->all, &evidence->release, 1);
    leave_wrappers(&evidence->allocation, process->all);
    leave_wrappers(&evidence->release, process->all);
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        stack_weights_clear(&steps[i]);
}

struct hidden_evidence hidden_gather(struct samples *samples, uint32_t index, enum loss_kind kind)
{
    const struct process_samples process = samples_of_process(samples, index);
    g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) functions = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) writers = g_hash_table_new(NULL, NULL);
    struct vote variable = {variables, "", 0}, function = {functions, "", 0};
    struct hidden_evidence evidence = {0};
    uint64_t atomic_count = 0;
    for (size_t i = 0; i < process.count; i++) {
        const struct thread_sample *sample = process.items[i];
        if (sample->meaning.loss != kind)
            continue;
        const ember_frame_info *entry = c_library_entry(samples, sample);
        evidence.sample_count++;
        atomic_count += sample->access == EMBER_MEMORY_ATOMIC;
        evidence.transfer_bytes = MAX(evidence.transfer_bytes, sample->transfer_bytes);
        vote_for(&function, kind == LOSS_FINE_TRANSFERS ? sample->call
                            : entry != NULL             ? entry->name
                                                        : "");
        if (sample->cache_line != 0)
            vote_for(&variable, sample->variable);
        g_hash_table_add(threads, GUINT_TO_POINTER(sample->thread));
        if (sample->access != EMBER_MEMORY_READ)
            g_hash_table_add(writers, GUINT_TO_POINTER(sample->thread));
    }
    evidence.thread_count = g_hash_table_size(threads);
    evidence.has_reader = g_hash_table_size(writers) < evidence.thread_count;
    evidence.is_atomic = atomic_count * 2 > evidence.sample_count;
    evidence.variable = variable.leader;
    evidence.function = function.leader;
    if (kind == LOSS_PAGING)
        gather_paging(&evidence, &process);
    free(process.items);
    return evidence;
}
