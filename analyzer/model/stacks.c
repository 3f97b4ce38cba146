#include "model/stacks.h"

const char *owner_kind_name(enum owner_kind kind)
{
    static const char *const names[OWNER_KIND_COUNT] = {"task", "region", "span"};
    return names[kind];
}

const struct activity *thread_owner(const struct thread_state *thread, enum owner_kind kind)
{
    return kind == OWNER_TASK ? thread_task(thread)
                              : thread_innermost(thread, kind == OWNER_SPAN ? EMBER_NESTING_SPAN
                                                                            : EMBER_NESTING_REGION);
}

struct sampling sampling_describe(const struct trace_metadata *metadata)
{
    enum { MOST_SOURCES = 4 };
    const char *sources[MOST_SOURCES + 1] = {0};
    uint32_t source_count = 0;
    struct sampling sampling = {0};
    for (uint32_t i = 0; i < metadata->process_count; i++) {
        const struct process_metadata *process = &metadata->processes[i];
        sampling.was_off |= (process->omitted & EMBER_CLASS_SAMPLES) != 0;
        for (guint k = 0; k < process->facts->len; k++) {
            const struct process_fact *fact =
                &g_array_index(process->facts, struct process_fact, k);
            if (g_str_equal(fact->key, "sample_rate"))
                sampling.rate = MAX(sampling.rate, g_ascii_strtoull(fact->value, NULL, 10));
            else if (g_str_equal(fact->key, "sampler") && source_count < MOST_SOURCES &&
                     !g_strv_contains(sources, fact->value))
                sources[source_count++] = fact->value;
        }
    }
    sampling.sources = source_count > 0 ? g_strjoinv("+", (char **)sources) : NULL;
    return sampling;
}
