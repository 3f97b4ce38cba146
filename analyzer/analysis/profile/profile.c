#include "analysis/profile/profile.h"

#include <string.h>

#include "analysis/profile/collect.h"
#include "model/change.h"

bool profile_is_possible(const struct trace_metadata *metadata, enum profile_state state)
{
    return trace_has(metadata->trace,
                     CHANGE_BIT(SAMPLE) | (state == PROFILE_WAITING ? CHANGE_BIT(WAIT_BEGIN) : 0));
}

static void collect_from_table(struct profile *profile)
{
    const struct profile_options *options = &profile->options;
    const struct sample_table *table = options->samples;
    g_autofree struct weight *weights = g_new0(struct weight, table->stack_count + 1);

    for (uint32_t thread = 0; thread < table->thread_count; thread++) {
        const struct timed_samples *samples = &table->threads[thread];
        if (options->threads != NULL && !options->threads[thread])
            continue;
        for (uint32_t i = timed_samples_seek(samples, options->range.from_ns);
             i < samples->count && samples->items[i].time_ns <= options->range.last_ns; i++) {
            const struct timed_sample *sample = &samples->items[i];
            weight_add(&weights[sample->stack],
                       &(struct weight){sample->duration_ns,
                                        sample->in_kernel ? sample->duration_ns : 0, 1, 0});
        }
    }
    for (uint32_t stack = 0; stack < table->stack_count; stack++)
        if (weights[stack].samples > 0)
            *array_push(&profile->entries) =
                (struct profile_entry){.stack = {stack, 0, weights[stack]}, .call = ""};
    profile->on_cpu_ns = UNKNOWN;
}

struct profile *profile_create(const struct trace_metadata *metadata,
                               const struct profile_options *options, GError **error)
{
    struct profile *profile = g_new0(struct profile, 1);
    profile->metadata = metadata;
    profile->options = *options;
    profile->sampling = sampling_describe(metadata);
    profile->texts = g_string_chunk_new(256);
    if (options->inside != NULL)
        profile->options.inside = g_string_chunk_insert(profile->texts, options->inside);
    if (options->samples != NULL && options->state == PROFILE_RUNNING && !options->by_cause &&
        options->inside == NULL) {
        collect_from_table(profile);
    } else if (!profile_collect(profile, options->progress, error)) {
        profile_destroy(profile);
        return NULL;
    }
    profile->options.threads = NULL;
    profile->options.samples = NULL;
    profile->options.progress = NULL;
    profile->graph = callgraph_create(metadata->trace, profile->entries.items,
                                      profile->entries.count, sizeof(struct profile_entry));
    return profile;
}

void profile_destroy(struct profile *profile)
{
    if (profile == NULL)
        return;
    callgraph_destroy(profile->graph);
    free(profile->entries.items);
    g_string_chunk_free(profile->texts);
    g_free(profile->sampling.sources);
    g_free(profile);
}

static int by_key(const struct profile_group *a, const struct profile_group *b)
{
    if (a->number != b->number)
        return EMBER_ORDER(a->number, b->number);
    return a->owner_kind != b->owner_kind ? EMBER_ORDER(a->owner_kind, b->owner_kind)
                                          : g_strcmp0(a->call, b->call);
}

static int by_key_and_function(const void *left, const void *right)
{
    const struct profile_group *a = left, *b = right;
    int order = by_key(a, b);
    order = order != 0 ? order : strcmp(a->top.name, b->top.name);
    order = order != 0 ? order : strcmp(a->top.file, b->top.file);
    return order != 0 ? order : strcmp(a->top.module, b->top.module);
}

static int largest_first(const void *left, const void *right)
{
    const struct profile_group *a = left, *b = right;
    return a->weight.time_ns != b->weight.time_ns
               ? EMBER_ORDER(b->weight.time_ns, a->weight.time_ns)
               : by_key(a, b);
}

/* Adds a group of one entry for each group that the entry is in. */
static void add_parts(const struct profile *profile, const struct profile_entry *entry,
                      enum profile_grouping grouping, GArray *parts)
{
    const ember_trace *trace = profile->metadata->trace;
    struct profile_group part = {.weight = entry->stack.weight,
                                 .top = weighted_stack_frame(trace, &entry->stack)};
    part.top.line = 0;
    if (grouping == GROUP_BY_OWNER) {
        for (part.owner_kind = 0; part.owner_kind < OWNER_KIND_COUNT; part.owner_kind++) {
            part.number = entry->owners[part.owner_kind];
            if (part.number != 0)
                g_array_append_val(parts, part);
        }
    } else if (grouping == GROUP_BY_CALL) {
        part.call = entry->call;
        if (part.call[0] != '\0')
            g_array_append_val(parts, part);
    } else {
        part.number = grouping == GROUP_BY_THREAD
                          ? entry->thread
                          : ember_trace_thread(trace, entry->thread)->process;
        g_array_append_val(parts, part);
    }
}

GArray *profile_groups(const struct profile *profile, enum profile_grouping grouping)
{
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(struct profile_group));
    for (size_t i = 0; i < profile->entries.count; i++)
        add_parts(profile, &profile->entries.items[i], grouping, sorted);
    g_array_sort(sorted, by_key_and_function);

    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct profile_group));
    const struct profile_group *parts = (const struct profile_group *)sorted->data;
    struct weight of_function = {0};
    for (guint i = 0; i < sorted->len; i++) {
        const bool starts_group = i == 0 || by_key(&parts[i - 1], &parts[i]) != 0;
        if (starts_group)
            g_array_append_val(groups, parts[i]);
        struct profile_group *group = &g_array_index(groups, struct profile_group, groups->len - 1);
        if (!starts_group)
            weight_add(&group->weight, &parts[i].weight);
        if (i > 0 && by_key_and_function(&parts[i - 1], &parts[i]) != 0)
            of_function = (struct weight){0};
        weight_add(&of_function, &parts[i].weight);
        if (of_function.time_ns > group->top_ns) {
            group->top = parts[i].top;
            group->top_ns = of_function.time_ns;
        }
    }
    g_array_sort(groups, largest_first);
    return groups;
}
