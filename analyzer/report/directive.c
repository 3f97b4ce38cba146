#include "report/directive.h"

#include "report/place.h"
#include "report/source.h"

enum {
    /* In a program that did run parallel regions, a directive further up may be another loop's. */
    NEAR_LINES = 4,
    MOST_CALLERS = 32,
};

#define DIRECTIVE "^\\s*(#\\s*pragma\\s+|[!c*]\\$)omp\\s+"

static bool is_directive(const char *line, const char *pattern)
{
    return g_utf8_validate(line, -1, NULL) &&
           g_regex_match_simple(pattern, line, G_REGEX_CASELESS, 0);
}

/* The number of the nearest line with such a directive, at most `reach` above `line`; or 0. */
static uint32_t find_above(char *const *lines, uint32_t line, uint32_t reach, const char *pattern)
{
    for (uint32_t at = line; at > 0 && line - at <= reach; at--)
        if (strpbrk(lines[at - 1], "#$") != NULL && is_directive(lines[at - 1], pattern))
            return at;
    return 0;
}

char *directive_advice(const struct explanation *explanation, const struct finding *finding)
{
    const ember_trace *trace = explanation->metadata->trace;
    const struct process_metadata *process = &explanation->metadata->processes[finding->process];
    const bool ran_regions = (process->contents & HOLDS_TASKS) != 0;
    const uint32_t reach = ran_regions ? NEAR_LINES : UINT32_MAX;
    ember_site_info loop = {0};
    uint32_t stack =
        finding->cause == CAUSE_SERIAL && finding->code_count > 0 ? finding->code[0].user_stack : 0;
    for (uint32_t i = 0; stack != 0 && i < MOST_CALLERS; i++) {
        const ember_stack_info *info = ember_trace_stack(trace, stack);
        const ember_frame_info *frame = info->frame;
        stack = samples_user_stack(explanation->samples, info->caller);
        g_auto(GStrv) lines = source_read(process, frame->file, NULL);
        if (lines == NULL || frame->line > g_strv_length(lines))
            continue;
        const uint32_t team = find_above(lines, frame->line, reach, DIRECTIVE "parallel\\b");
        const uint32_t share = find_above(lines, frame->line, reach, DIRECTIVE "(for|do)\\b");
        if (team != 0 && !ran_regions) {
            g_autofree char *place = place_info_text(&(ember_site_info){"", frame->file, team});
            return g_strdup_printf(
                "Compile and link with -fopenmp. There is an OpenMP directive at "
                "%s, but no parallel region ran.",
                place);
        }
        if (share > team && loop.line == 0)
            loop = (ember_site_info){"", frame->file, share};
    }
    if (loop.line == 0)
        return NULL;
    g_autofree char *place = place_info_text(&loop);
    return g_strdup_printf(
        "The loop directive at %s ran outside any parallel region, so one thread "
        "took every iteration. Add `parallel` to it, or put a parallel region "
        "round it.",
        place);
}
