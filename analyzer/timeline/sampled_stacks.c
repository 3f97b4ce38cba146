#include "timeline/sampled_stacks.h"

enum {
    INNER_CALLS = 16,     /* that are kept of a stack that is too deep */
    MOST_CALLS = 1 << 25, /* in all paths; after that, a path has only its `own` call */
};

static guint function_hash(const void *key)
{
    const ember_frame_info *frame = key;
    return g_str_hash(frame->name) * 31 + g_str_hash(frame->module);
}

static gboolean function_equal(const void *left, const void *right)
{
    const ember_frame_info *a = left, *b = right;
    return g_str_equal(a->name, b->name) && g_str_equal(a->module, b->module);
}

static void add_call(struct sampled_stacks *stacks, GHashTable *functions,
                     const ember_frame_info *info)
{
    if (info->number >= stacks->frames->len)
        g_array_set_size(stacks->frames, info->number + 1);
    struct sampled_frame *frame =
        &g_array_index(stacks->frames, struct sampled_frame, info->number);
    if (frame->info == NULL) {
        if (!g_hash_table_contains(functions, info))
            g_hash_table_insert(functions, (void *)info,
                                GUINT_TO_POINTER(g_hash_table_size(functions) + 1));
        *frame =
            (struct sampled_frame){info, GPOINTER_TO_UINT(g_hash_table_lookup(functions, info))};
    }
    *array_push(&stacks->calls) = info->number;
}

/* `frames` has a stack's frames from the innermost. */
static struct call_path add_path(struct sampled_stacks *stacks, GHashTable *functions,
                                 const GPtrArray *frames)
{
    const ember_frame_info *const *frame = (const ember_frame_info *const *)frames->pdata;
    struct call_path path = {.first = (uint32_t)stacks->calls.count};
    guint own = 0, end = frames->len;

    while (own < end && frame[own]->system)
        own++;
    if (own == end)
        own = 0;
    else
        while (frame[end - 1]->system)
            end--;
    for (guint i = end; i-- > 0;) {
        const bool fits = i < INNER_CALLS || end - i < PATH_MAX_CALLS - INNER_CALLS;
        if (i != own && (!fits || path.first > MOST_CALLS))
            continue;
        path.own = i == own ? path.count : path.own;
        path.count++;
        add_call(stacks, functions, frame[i]);
    }
    return path;
}

/* The time that a sample is drawn over: all since the one before, unless the thread ran for less
 * than half of that. */
static struct interval interval_of(const struct timed_samples *samples, uint32_t index)
{
    const struct timed_sample *sample = &samples->items[index];
    const bool follows =
        index > 0 && (sample->time_ns - sample[-1].time_ns) / 2 < sample->duration_ns;

    return (struct interval){follows ? sample[-1].time_ns
                                     : MAX(sample->time_ns - sample->duration_ns, 0),
                             sample->time_ns};
}

static void add_thread(struct sampled_stacks *stacks, const ember_trace *trace,
                       GHashTable *functions, uint32_t number)
{
    const struct timed_samples *samples = &stacks->table->threads[number];
    struct sampled_thread *thread = &stacks->threads[number];
    g_autoptr(GPtrArray) frames = g_ptr_array_new();

    for (uint32_t i = 0; i < samples->count; i++) {
        const struct timed_sample *sample = &samples->items[i];
        struct call_path *path = &stacks->paths[sample->stack];
        if (path->count == 0) {
            g_ptr_array_set_size(frames, 0);
            for (const ember_stack_info *stack = ember_trace_stack(trace, sample->stack);
                 stack->depth > 0; stack = ember_trace_stack(trace, stack->caller))
                g_ptr_array_add(frames, (void *)stack->frame);
            *path = add_path(stacks, functions, frames);
        }
        thread->depth = MAX(thread->depth, path->count);
        thread->own_depth = (uint8_t)MAX(thread->own_depth, MIN(path->own + 1, path->count));
        if (sample->spins) {
            const struct interval when = interval_of(samples, i);
            integral_add(&thread->spinning, when, (double)(when.to_ns - when.from_ns));
            integral_add(&stacks->spinning, when, (double)(when.to_ns - when.from_ns));
        }
    }
    integral_seal(&thread->spinning);
}

struct sampled_stacks *sampled_stacks_create(const struct trace_metadata *metadata,
                                             const struct progress *progress, GError **error)
{
    struct sample_table *table = sample_table_create(metadata, progress, error);
    if (table == NULL)
        return NULL;

    g_autoptr(GHashTable) functions = g_hash_table_new(function_hash, function_equal);
    struct sampled_stacks *stacks = g_new(struct sampled_stacks, 1);
    *stacks = (struct sampled_stacks){
        .table = table,
        .threads = g_new0(struct sampled_thread, table->thread_count),
        .paths = g_new0(struct call_path, table->stack_count),
        .frames = g_array_new(FALSE, TRUE, sizeof(struct sampled_frame)),
    };
    for (uint32_t i = 0; i < table->thread_count; i++)
        add_thread(stacks, metadata->trace, functions, i);
    integral_seal(&stacks->spinning);
    return stacks;
}

void sampled_stacks_destroy(struct sampled_stacks *stacks)
{
    if (stacks == NULL)
        return;
    for (uint32_t i = 0; i < stacks->table->thread_count; i++)
        integral_finish(&stacks->threads[i].spinning);
    integral_finish(&stacks->spinning);
    sample_table_destroy(stacks->table);
    g_free(stacks->threads);
    g_free(stacks->paths);
    free(stacks->calls.items);
    g_array_unref(stacks->frames);
    g_free(stacks);
}

const struct timed_sample *sampled_stacks_in(const struct sampled_stacks *stacks, uint32_t thread,
                                             struct interval when)
{
    const struct timed_samples *samples = &stacks->table->threads[thread];
    const uint32_t next = timed_samples_seek(samples, when.from_ns + (when.from_ns < INT64_MAX));

    return next < samples->count && interval_of(samples, next).from_ns < when.to_ns
               ? &samples->items[next]
               : NULL;
}

/* By stack: its innermost frame that matches, or NULL. Free the result. */
static const ember_frame_info **
match_stacks(const struct sampled_stacks *stacks,
             bool (*matches)(const ember_frame_info *, const void *), const void *user)
{
    const ember_frame_info **found =
        g_new0(const ember_frame_info *, stacks->table->stack_count + 1);
    g_autofree bool *by_frame = g_new0(bool, stacks->frames->len + 1);

    for (guint i = 0; i < stacks->frames->len; i++) {
        const ember_frame_info *info = g_array_index(stacks->frames, struct sampled_frame, i).info;
        by_frame[i] = info != NULL && matches(info, user);
    }
    for (uint32_t stack = 0; stack < stacks->table->stack_count; stack++) {
        for (uint32_t depth = 0; depth < stacks->paths[stack].count; depth++) {
            const ember_frame_info *info =
                sampled_stacks_call(stacks, stacks->paths[stack], depth)->info;
            found[stack] = by_frame[info->number] ? info : found[stack];
        }
    }
    return found;
}

struct sampled_call sampled_stacks_find(const struct sampled_stacks *stacks,
                                        bool (*matches)(const ember_frame_info *frame,
                                                        const void *user),
                                        const void *user, int64_t from_ns, bool backwards)
{
    g_autofree const ember_frame_info **found = match_stacks(stacks, matches, user);
    struct sampled_call nearest = {0};
    uint64_t least = UINT64_MAX;

    for (uint32_t thread = 0; thread < stacks->table->thread_count; thread++) {
        const struct timed_samples *samples = &stacks->table->threads[thread];
        for (size_t i = 0; i < samples->count; i++) {
            const struct timed_sample *sample = &samples->items[i];
            /* As this wraps around, the samples on the wrong side come after all the others. */
            const uint64_t ahead = (uint64_t)sample->time_ns - (uint64_t)from_ns;
            const uint64_t distance = (backwards ? 0 - ahead : ahead) - 1;

            if (found[sample->stack] != NULL && (i == 0 || found[sample[-1].stack] == NULL) &&
                distance <= least) {
                least = distance;
                nearest = (struct sampled_call){found[sample->stack], sample->time_ns, thread};
            }
        }
    }
    return nearest;
}
