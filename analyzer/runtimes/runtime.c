#include "runtimes/runtime.h"

#include "base/wildcard.h"
#include "runtimes/runtime_rows.h" /* made by meson.build */

#define RUNTIME(name) extern const struct runtime name##_runtime;
RUNTIMES
#undef RUNTIME

#define RUNTIME(name) &name##_runtime,
const struct runtime *const runtimes[] = {RUNTIMES NULL};

bool runtime_is_used(const struct runtime *runtime, const struct trace_metadata *metadata)
{
    for (uint32_t i = 0; runtime->detect != NULL && i < metadata->process_count; i++)
        if (runtime->detect(&metadata->processes[i]))
            return true;
    return false;
}

bool runtime_is_declared(const struct process_metadata *process, const char *name)
{
    for (uint32_t i = 0; i < process->facts->len; i++) {
        const struct process_fact *fact = &g_array_index(process->facts, struct process_fact, i);
        if (strcmp(fact->key, "runtime") == 0 && g_str_has_prefix(fact->value, name))
            return true;
    }
    return false;
}

void runtimes_judge_samples(struct samples *samples)
{
    const struct trace_metadata *metadata = samples->metadata;
    for (uint32_t process = 0; process < metadata->process_count; process++)
        for (size_t i = 0; runtimes[i] != NULL; i++)
            if (runtimes[i]->judge != NULL && metadata->processes[process].info->thread_count > 0 &&
                runtimes[i]->detect(&metadata->processes[process]))
                runtimes[i]->judge(samples, process);
}

static bool is_rule(const struct frame_rule *rule)
{
    return rule != NULL && (rule->module != NULL || rule->function != NULL || rule->file != NULL);
}

bool runtime_serves(const struct runtime *runtime, const struct explanation *explanation,
                    uint32_t process)
{
    if (runtime->detect != NULL)
        return runtime->detect(&explanation->metadata->processes[process]);
    const struct frame_rule *rule = runtime->frames;
    while (is_rule(rule) && rule != explanation->samples->schedulers[process])
        rule++;
    return is_rule(rule);
}

char *runtime_advise(const struct runtime *runtime, const struct explanation *explanation,
                     const struct finding *finding)
{
    if (!runtime_serves(runtime, explanation, finding->process))
        return NULL;
    if (runtime->advise != NULL)
        return runtime->advise(explanation, finding);
    /* A share that was only held up is not mended by evening out the shares. */
    return runtime->advice != NULL && !finding->delayed ? g_strdup(runtime->advice[finding->kind])
                                                        : NULL;
}

static bool matches(const char *pattern, const char *text)
{
    return pattern == NULL || wildcard_matches(pattern, text);
}

const struct frame_rule *runtimes_frame_rule(const ember_frame_info *frame)
{
    for (size_t i = 0; runtimes[i] != NULL; i++)
        for (const struct frame_rule *rule = runtimes[i]->frames; is_rule(rule); rule++)
            if (matches(rule->module, frame->module) && matches(rule->function, frame->name) &&
                matches(rule->file, frame->file))
                return rule;
    return NULL;
}
