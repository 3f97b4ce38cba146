/* Prints the code that a finding is about: its source, its callers, and the hot lines. */
#include "base/escape.h"
#include "base/units.h"
#include "report/explain.h"
#include "report/layout.h"
#include "report/place.h"
#include "report/source.h"

enum {
    LINES_BEFORE = 1,
    LINES_AFTER = 1,
    MARGIN_COLUMNS = 13,
    MOST_CALLERS = 4,
    MOST_HOT_LINES = 3
};

/* A line with less of the samples than this is not worth the reader's time. */
#define LEAST_HOT_SHARE 0.05

static const char *module_of(const ember_trace *trace, const struct finding *finding)
{
    return finding->user_stack != 0 ? ember_trace_stack(trace, finding->user_stack)->frame->module
                                    : NULL;
}

static void print_source(const struct explanation *explanation, const struct finding *finding)
{
    const struct trace_metadata *metadata = explanation->metadata;
    const uint32_t line = finding->place.line;
    g_auto(GStrv) lines =
        line != 0 ? source_read(&metadata->processes[finding->process], finding->place.file,
                                module_of(metadata->trace, finding))
                  : NULL;
    if (lines == NULL || line > g_strv_length(lines))
        return;
    const uint32_t first = line > LINES_BEFORE ? line - LINES_BEFORE : 1;
    const uint32_t last = MIN(line + LINES_AFTER, g_strv_length(lines));
    size_t indent = SIZE_MAX;
    for (uint32_t at = first; at <= last; at++)
        if (g_strchomp(lines[at - 1])[0] != '\0')
            indent = MIN(indent, strspn(lines[at - 1], " \t"));
    for (uint32_t at = first; at <= last; at++) {
        if (lines[at - 1][0] == '\0')
            continue;
        g_autoptr(GString) text = g_string_new(lines[at - 1] + indent);
        g_string_replace(text, "\t", "    ", 0);
        g_autofree char *shown = escape_to_width(text->str, REPORT_COLUMNS - MARGIN_COLUMNS);
        printf("   %c %5u | %s%s%s\n", at == line ? '>' : ' ', at, at == line ? report_bold() : "",
               g_strchomp(shown), at == line ? report_plain() : "");
    }
}

static void print_callers(const struct explanation *explanation, const struct finding *finding)
{
    g_autoptr(GString) path = g_string_new(NULL);
    uint32_t stack = finding->user_stack;
    ember_site_info caller;
    for (uint32_t count = 0;
         count <= MOST_CALLERS && samples_next_caller(explanation->samples, &stack, &caller);
         count++) {
        g_autofree char *label = place_info_label(&caller);
        g_string_append_printf(path, "%s%s", count > 0 ? " < " : "",
                               count < MOST_CALLERS && label != NULL ? label : "...");
    }
    if (path->len > 0)
        report_paragraph("   From:  ", "%s", path->str);
}

static void print_hot_lines(const struct finding *finding)
{
    for (uint32_t i = 0; i < MIN(finding->code_count, (uint32_t)MOST_HOT_LINES); i++) {
        g_autofree char *label = place_info_label(&finding->code[i].place);
        if (label == NULL || finding->code[i].share < LEAST_HOT_SHARE)
            break;
        report_paragraph(i == 0 ? "   Hot:   " : "          ", "%s %s",
                         units_share(finding->code[i].share).text, label);
    }
}

void finding_print_code(const struct explanation *explanation, const struct finding *finding)
{
    if (finding->cause != CAUSE_PREEMPTED) /* its line only says which threads are meant */
        print_source(explanation, finding);
    print_callers(explanation, finding);
    print_hot_lines(finding);
}
