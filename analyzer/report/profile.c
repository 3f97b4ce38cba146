/* A profile for the terminal: a sentence, a main table, and the smaller tables that have rows. */
#include "report/profile.h"

#include "base/escape.h"
#include "base/units.h"
#include "report/layout.h"
#include "report/place.h"
#include "report/unseen.h"

enum { MAIN_ROWS = 20, SIDE_ROWS = 6 };

/* From this share of time in system code on, the user's own lines get a table. */
#define NOTABLE_SYSTEM_SHARE 0.1

static struct quantity share_of(const struct profile *profile, int64_t time_ns)
{
    return units_share((double)time_ns / (double)profile->graph->total.time_ns);
}

/* "solver.c:20", or else the module's name, or else nothing. */
static char *where(const struct callgraph_symbol *symbol)
{
    const char *path = symbol->file[0] != '\0' ? symbol->file : symbol->module;
    g_autofree char *name = path[0] != '\0' ? g_path_get_basename(path) : g_strdup("");
    return symbol->line != 0 && symbol->file[0] != '\0'
               ? g_strdup_printf("%s:%u", name, symbol->line)
               : g_steal_pointer(&name);
}

static char *label_of(const struct callgraph_symbol *symbol)
{
    enum { MOST_NAME_COLUMNS = 60 };
    g_autofree char *name = g_strchomp(escape_to_width(symbol->name, MOST_NAME_COLUMNS));
    g_autofree char *place = where(symbol);
    g_autofree char *shown = escape_for_display(place);
    return shown[0] != '\0' ? g_strdup_printf("%s (%s)", name, shown) : g_steal_pointer(&name);
}

static int most_charged_first(const void *left, const void *right)
{
    const struct callgraph_symbol *a = *(const void *const *)left, *b = *(const void *const *)right;
    return a->charged_ns != b->charged_ns ? EMBER_ORDER(b->charged_ns, a->charged_ns)
                                          : EMBER_ORDER(a, b);
}

static GPtrArray *charged_symbols(struct callgraph_symbol *symbols, size_t count)
{
    GPtrArray *charged = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (symbols[i].charged_ns > 0)
            g_ptr_array_add(charged, &symbols[i]);
    g_ptr_array_sort(charged, most_charged_first);
    return charged;
}

/* Names the user's costliest function, unless code that is not theirs takes more by itself. */
static void print_answer(const struct profile *profile)
{
    const struct callgraph *graph = profile->graph;
    g_autoptr(GPtrArray) charged = charged_symbols(graph->functions.items, graph->functions.count);
    const struct callgraph_symbol *top = &graph->functions.items[0];
    const struct callgraph_symbol *own = charged->len > 0 ? charged->pdata[0] : NULL;
    const bool names_own = own != NULL && own->charged_ns >= top->self.time_ns;
    g_autofree char *subject = profile_subject(profile);
    g_autofree char *label = label_of(names_own ? own : top);
    report_answer(
        "%s of the %s is in %s%s.",
        share_of(profile, names_own ? own->charged_ns : top->self.time_ns).text, subject, label,
        names_own && own->charged_ns > own->self.time_ns ? " and the system code that it calls"
                                                         : "");

    const struct weight *total = &graph->total;
    g_autofree char *source = escape_for_display(
        profile->sampling.sources != NULL ? profile->sampling.sources : "an unnamed source");
    if (profile->options.state == PROFILE_RUNNING)
        report_paragraph("", "%s of CPU time, from %s %s by %s.",
                         units_time((double)total->time_ns).text, units_count(total->samples).text,
                         total->samples == 1 ? "sample" : "samples", source);
    else
        report_paragraph("", "%s in all threads together, from %s %s.",
                         units_time((double)total->time_ns).text, units_count(total->samples).text,
                         total->samples == 1 ? "wait or sample" : "waits and samples");
}

static void print_rest(size_t count)
{
    if (count > 0)
        printf("  and %s more, which --all lists\n", units_count(count).text);
}

/* The columns of a weight. Those of the kernel are left out where they would all be empty. */
static void add_weight_columns(struct table *table, const struct profile *profile,
                               const char *first)
{
    table_column(table, first, false);
    table_column(table, "share", false);
    if (profile->graph->total.system_ns > 0)
        table_column(table, "system", false);
    if (profile->graph->total.faults > 0)
        table_column(table, "faults", false);
}

static void add_weight(struct table *table, const struct profile *profile,
                       const struct weight *weight)
{
    table_cell(table, "%s", units_time((double)weight->time_ns).text);
    table_cell(table, "%s", share_of(profile, weight->time_ns).text);
    if (profile->graph->total.system_ns > 0)
        table_cell(table, "%s", units_time((double)weight->system_ns).text);
    if (profile->graph->total.faults > 0)
        table_cell(table, "%s", units_count(weight->faults).text);
}

static void print_symbols(const struct profile *profile, bool by_line, bool all)
{
    const struct callgraph *graph = profile->graph;
    const struct callgraph_symbol *symbols = by_line ? graph->lines.items : graph->functions.items;
    const size_t count = by_line ? graph->lines.count : graph->functions.count;
    struct table *table = report_table((const char *[]){by_line ? "<line" : "<function", NULL});
    add_weight_columns(table, profile, "self");
    table_column(table, "total", false);
    table_column(table, by_line ? "function" : "costliest line", true);
    size_t listed = 0, shown = 0;
    for (size_t i = 0; i < count; i++) {
        if (!callgraph_symbol_is_listed(&symbols[i]))
            continue;
        listed++;
        /* System code that only calls other code, as a thread's start does, says nothing. */
        if (!all && (shown == MAIN_ROWS || (symbols[i].system && symbols[i].self.time_ns == 0)))
            continue;
        shown++;
        g_autofree char *place = where(&symbols[i]);
        table_cell(table, "%s", by_line ? place : symbols[i].name);
        add_weight(table, profile, &symbols[i].self);
        table_cell(table, "%s", share_of(profile, symbols[i].total_ns).text);
        table_cell(table, "%s", by_line ? symbols[i].name : place);
    }
    table_print(table);
    print_rest(listed - shown);
}

static void print_own_lines(const struct profile *profile, size_t most_rows)
{
    const struct callgraph *graph = profile->graph;
    g_autoptr(GPtrArray) lines = charged_symbols(graph->lines.items, graph->lines.count);
    double below_ns = 0;
    for (guint i = 0; i < lines->len; i++) {
        const struct callgraph_symbol *line = lines->pdata[i];
        below_ns += (double)(line->charged_ns - line->self.time_ns);
    }
    if (below_ns < NOTABLE_SYSTEM_SHARE * (double)graph->total.time_ns)
        return;
    struct table *table = report_table(
        (const char *[]){"<your line", "with system code", "share", "<function", NULL});
    for (guint i = 0; i < MIN(lines->len, most_rows); i++) {
        const struct callgraph_symbol *line = lines->pdata[i];
        g_autofree char *place = where(line);
        table_cell(table, "%s", place);
        table_cell(table, "%s", units_time((double)line->charged_ns).text);
        table_cell(table, "%s", share_of(profile, line->charged_ns).text);
        table_cell(table, "%s", line->name);
    }
    table_print(table);
    print_rest(lines->len - MIN(lines->len, most_rows));
}

static void add_group_name(struct table *table, const struct profile *profile,
                           enum profile_grouping grouping, const struct profile_group *group)
{
    const struct trace_metadata *metadata = profile->metadata;
    if (grouping == GROUP_BY_THREAD) {
        place_thread_cell(table, metadata, group->number);
    } else if (grouping == GROUP_BY_PROCESS) {
        const struct process_metadata *process = &metadata->processes[group->number];
        table_cell(table, "%u %s", process->info->id, process->command);
    } else if (grouping == GROUP_BY_OWNER) {
        place_cell(table, metadata->trace, group->number);
        table_cell(table, "%s", owner_kind_name(group->owner_kind));
    } else {
        table_cell(table, "%s", group->call);
    }
}

/* Returns whether there were any. */
static bool print_groups(const struct profile *profile, enum profile_grouping grouping,
                         size_t most_rows)
{
    g_autoptr(GArray) groups = profile_groups(profile, grouping);
    if (groups->len == 0)
        return false;
    const char *const headings[] = {
        [GROUP_BY_THREAD] = "<thread",
        [GROUP_BY_PROCESS] = "<process",
        [GROUP_BY_OWNER] = "<site",
        [GROUP_BY_CALL] =
            profile->options.state == PROFILE_RUNNING ? "<system call" : "<waiting in",
    };
    struct table *table = report_table(
        (const char *[]){headings[grouping], grouping == GROUP_BY_OWNER ? "<kind" : NULL, NULL});
    add_weight_columns(table, profile, "time");
    table_column(table, "most of all in", true);
    for (guint i = 0; i < MIN(groups->len, most_rows); i++) {
        const struct profile_group *group = &g_array_index(groups, struct profile_group, i);
        add_group_name(table, profile, grouping, group);
        add_weight(table, profile, &group->weight);
        table_cell(table, "%s", group->top_ns > 0 ? group->top.name : "");
    }
    table_print(table);
    print_rest(groups->len - MIN(groups->len, most_rows));
    return true;
}

static void print_tables(const struct profile *profile, enum profile_rows rows, bool all)
{
    const size_t main_rows = all ? SIZE_MAX : MAIN_ROWS, side_rows = all ? SIZE_MAX : SIDE_ROWS;
    if (rows == ROWS_THREAD || rows == ROWS_PROCESS) {
        print_groups(profile, rows == ROWS_THREAD ? GROUP_BY_THREAD : GROUP_BY_PROCESS, main_rows);
    } else if (rows == ROWS_SITE) {
        if (!print_groups(profile, GROUP_BY_OWNER, main_rows))
            puts("\nNone of it is in a task, a region or a span.");
    } else {
        print_symbols(profile, rows == ROWS_LINE, all);
        print_own_lines(profile, side_rows);
        print_groups(profile, GROUP_BY_CALL, side_rows);
        print_groups(profile, GROUP_BY_OWNER, side_rows);
    }
}

void profile_print(const struct profile *profile, enum profile_rows rows, bool all)
{
    const bool is_empty = profile->graph->total.time_ns == 0;
    g_autoptr(GArray) unseen = is_empty ? unseen_list(profile->metadata) : profile_unseen(profile);
    if (is_empty) {
        g_autofree char *why = profile_why_empty(profile);
        report_answer("%s", why);
    } else {
        print_answer(profile);
        print_tables(profile, rows, all);
    }
    unseen_print_section(unseen);
}
