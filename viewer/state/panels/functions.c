/* The Functions panel: the profile as a table, or its changes between two traces. */
#include "analysis/profile/changes.h"
#include "report/unseen.h"
#include "state/panels/parts.h"

static bool is_listed(const struct code *code, const struct callgraph_symbol *function)
{
    return callgraph_symbol_is_listed(function) &&
           (code->sought == NULL || code_symbol_matches(function, code->sought));
}

static void add_functions(struct sheet *sheet, const struct code *code)
{
    const struct callgraph *graph = code->profile->graph;
    const double all_ns = (double)graph->total.time_ns;
    uint32_t count = 0;

    sheet_section(sheet, SECTION_TABLE, "", "llrrrr",
                  CELLS("function", "where", "self", "", "total", ""));
    for (size_t i = 0; i < graph->functions.count; i++) {
        const struct callgraph_symbol *function = &graph->functions.items[i];
        const double self_ns = (double)function->self.time_ns;

        if (!is_listed(code, function) || count++ >= MOST_ROWS)
            continue;
        struct sheet_row *row = sheet_row(
            sheet, function->name, function_where(function).text, units_time(self_ns).text,
            units_share(self_ns / all_ns).text, known_time(function->total_ns).text,
            units_share((double)function->total_ns / all_ns).text);
        row->share = self_ns / all_ns;
        row->colour = function->system ? COLOUR_FAINT : STATE_GC;
        row->target = target_source(function_place(function), 0);
    }
    add_more_row(sheet, count, MOST_ROWS);
}

static struct quantity self_time(const struct callgraph_symbol *function)
{
    return known_time(function != NULL ? function->self.time_ns : 0);
}

static void add_changes(struct sheet *sheet, const struct code *code)
{
    const struct code_profile *profile = code->profile;
    const GArray *changes = profile->changes;
    uint32_t count = 0;

    sheet_section(sheet, SECTION_TABLE, "", "llrrrl",
                  CELLS("function", "where", "self before", "after", "change", ""));
    for (guint i = 0; i < changes->len; i++) {
        const struct function_change *change = &g_array_index(changes, struct function_change, i);
        const struct callgraph_symbol *own = profile->is_before ? change->before : change->after;
        const double size_ns = (double)ABS(change->change_ns);

        if (!is_listed(code, change->latest) || count++ >= MOST_ROWS)
            continue;
        struct sheet_row *row =
            sheet_row(sheet, change->latest->name, function_where(change->latest).text,
                      self_time(change->before).text, self_time(change->after).text,
                      change_label(change->change_ns).text,
                      size_ns > 0 && size_ns <= change->margin_ns ? "unsure" : "");
        row->share =
            size_ns /
            (double)MAX(ABS(g_array_index(changes, struct function_change, 0).change_ns), 1);
        row->colour = (change->change_ns > 0 ? COLOUR_SLOWER : COLOUR_FASTER) + CHANGE_COLOURS - 1;
        if (own != NULL)
            row->target = target_source(function_place(own), 0);
    }
    add_more_row(sheet, count, MOST_ROWS);
}

struct sheet *make_functions(struct view *view, struct document *document)
{
    const struct code *code = &view->code;

    if (code->kind == CODE_LOST && view_diagnosis(view) == NULL)
        return ask_for_diagnosis(view, document);
    if (!code_is_ready(view))
        return NULL;

    struct sheet *sheet = sheet_create();
    if (code->profile->why_empty != NULL) {
        sheet_note(sheet, code->profile->why_empty);
        return sheet;
    }
    (code->profile->changes != NULL ? add_changes : add_functions)(sheet, code);
    for (guint i = 0; i < code->profile->unseen->len; i++) {
        g_autofree char *text =
            unseen_text(&g_array_index(code->profile->unseen, struct unseen, i));
        if (i == 0)
            sheet_section(sheet, SECTION_PROSE, "What this profile cannot show", "", NULL);
        sheet_row(sheet, "", text);
    }
    return sheet;
}
