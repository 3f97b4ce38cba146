#include "analysis/explain/code.h"

void stack_weights_add(struct stack_weights *weights, uint32_t stack, double time_ns)
{
    if (weights->by_stack == NULL)
        weights->by_stack = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    double *sum_ns = g_hash_table_lookup(weights->by_stack, GUINT_TO_POINTER(stack));
    if (sum_ns == NULL)
        g_hash_table_insert(weights->by_stack, GUINT_TO_POINTER(stack), sum_ns = g_new0(double, 1));
    *sum_ns += time_ns;
    weights->total_ns += time_ns;
    weights->count++;
}

static void merge_stack(void *stack, void *time_ns, void *to)
{
    stack_weights_add(to, GPOINTER_TO_UINT(stack), *(const double *)time_ns);
}

void stack_weights_merge(struct stack_weights *to, const struct stack_weights *from)
{
    const uint64_t count = to->count + from->count;
    if (from->by_stack != NULL)
        g_hash_table_foreach(from->by_stack, merge_stack, to);
    to->count = count;
}

void stack_weights_clear(struct stack_weights *weights)
{
    if (weights->by_stack != NULL)
        g_hash_table_unref(weights->by_stack);
    *weights = (struct stack_weights){0};
}

void stack_weights_add_sample(struct stack_weights *weights, const struct thread_sample *sample,
                              double cores)
{
    stack_weights_add(weights, sample->stack, cores * (double)sample->duration_ns);
    if (sample->meaning.loss == LOSS_PAGING)
        weights->paging_ns += cores * (double)sample->duration_ns;
}

bool sample_shows_work(const struct thread_sample *sample)
{
    const bool waits =
        sample->meaning.is_idle || (sample->meaning.loss != LOSS_NONE &&
                                    code_source_of(sample->meaning.loss) == CODE_OF_OTHERS);
    return sample->in_work && !waits && sample->duration_ns > 0;
}

/* One function can have several lines, and a template's line several functions. */
static int by_place(const ember_site_info *a, const ember_site_info *b)
{
    const int order = a->line != b->line ? EMBER_ORDER(a->line, b->line) : strcmp(a->file, b->file);
    return order != 0 || a->line != 0 ? order : strcmp(a->name, b->name);
}

static int by_falling_share(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    if (a->share != b->share)
        return EMBER_ORDER(b->share, a->share);
    const int order = by_place(&a->place, &b->place);
    return order != 0 ? order : EMBER_ORDER(a->stack, b->stack);
}

static int by_place_and_share(const void *left, const void *right)
{
    const struct hot_line *a = left, *b = right;
    const int order = by_place(&a->place, &b->place);
    return order != 0 ? order : by_falling_share(left, right);
}

/* A hot_line for each stack that has a frame of the user's. */
static GArray *lines_of_stacks(const struct stack_weights *weights, struct samples *samples)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct hot_line));
    GHashTableIter each;
    void *stack = NULL, *time_ns = NULL;
    g_hash_table_iter_init(&each, weights->by_stack);
    while (g_hash_table_iter_next(&each, &stack, &time_ns)) {
        const uint32_t user_stack = samples_user_stack(samples, GPOINTER_TO_UINT(stack));
        if (user_stack == 0)
            continue;
        const ember_frame_info *frame =
            ember_trace_stack(samples->metadata->trace, user_stack)->frame;
        const struct hot_line line = {{frame->name, frame->file, frame->line},
                                      GPOINTER_TO_UINT(stack),
                                      user_stack,
                                      *(const double *)time_ns / weights->total_ns};
        g_array_append_vals(lines, &line, 1);
    }
    return lines;
}

uint32_t stack_weights_hot_lines(const struct stack_weights *weights, struct samples *samples,
                                 struct hot_line *lines, uint32_t most)
{
    if (weights->total_ns <= 0)
        return 0;
    g_autoptr(GArray) found = lines_of_stacks(weights, samples);
    g_array_sort(found, by_place_and_share);
    struct hot_line *all = (struct hot_line *)found->data;
    uint32_t count = 0;
    for (uint32_t i = 0; i < found->len; i++) {
        if (count > 0 && by_place(&all[count - 1].place, &all[i].place) == 0)
            all[count - 1].share += all[i].share;
        else
            all[count++] = all[i];
    }
    g_array_sort(g_array_set_size(found, count), by_falling_share);
    for (uint32_t i = 0; i < MIN(count, most); i++)
        lines[i] = all[i];
    return MIN(count, most);
}

bool stack_weights_main_call(const struct stack_weights *weights, struct samples *samples,
                             struct hot_line *call)
{
    const ember_trace *trace = samples->metadata->trace;
    struct stack_weights calls = {0};
    g_autoptr(GArray) lines = lines_of_stacks(weights, samples);
    uint32_t most_depth = 0;
    for (guint i = 0; i < lines->len; i++) {
        const struct hot_line *line = &g_array_index(lines, struct hot_line, i);
        for (uint32_t at = line->user_stack; at != 0;) {
            const ember_stack_info *info = ember_trace_stack(trace, at);
            const ember_frame_info *frame = info->frame;
            stack_weights_add(&calls, at, line->share);
            const double share =
                *(double *)g_hash_table_lookup(calls.by_stack, GUINT_TO_POINTER(at));
            if (share > 0.5 && info->depth >= most_depth) {
                most_depth = info->depth;
                *call = (struct hot_line){{frame->name, frame->file, frame->line}, at, at, share};
            }
            at = samples_user_stack(samples, info->caller);
        }
    }
    stack_weights_clear(&calls);
    return most_depth > 0;
}
