#include "runtimes/runtime.h"

#include "runtimes/runtime_rows.h" /* made by meson.build */

#define RUNTIME(name) extern const struct runtime name##_runtime;
RUNTIMES
#undef RUNTIME

#define RUNTIME(name) &name##_runtime,
const struct runtime *const runtimes[] = {RUNTIMES NULL};

bool runtime_is_used(const struct runtime *runtime, const struct trace_metadata *metadata)
{
    for (uint32_t i = 0; i < metadata->process_count; i++)
        if (runtime->detect(&metadata->processes[i]))
            return true;
    return false;
}

static bool matches(const char *pattern, const char *text)
{
    return pattern == NULL || g_pattern_match_simple(pattern, text);
}

const struct frame_rule *runtimes_frame_rule(const ember_frame_info *frame)
{
    for (size_t i = 0; runtimes[i] != NULL; i++)
        for (const struct frame_rule *rule = runtimes[i]->frames;
             rule != NULL && (rule->module != NULL || rule->function != NULL); rule++)
            if (matches(rule->module, frame->module) && matches(rule->function, frame->name))
                return rule;
    return NULL;
}
