/* The parts of `stats` on processes, the kernel's share of their time, and what they waited for. */
#include "report/layout.h"
#include "report/place.h"
#include "report/stats.h"

enum { MOST_ROWS = 20 };

struct quantity stats_count(int64_t count)
{
    return count == UNKNOWN ? (struct quantity){"-"} : units_count((uint64_t)count);
}

void stats_print_kernel(const struct summary *summary)
{
    const struct summary_usage usage = summary_usage_of(summary, 0, summary->model->thread_count);
    if (usage.system_ns == UNKNOWN)
        return;
    g_autofree char *share =
        usage.cpu_ns > 0
            ? g_strdup_printf(
                  " (%s of the CPU time)",
                  units_share(MIN((double)usage.system_ns / (double)usage.cpu_ns, 1)).text)
            : g_strdup("");
    report_paragraph("  ", "System time was %s%s, with %s page fault%s.",
                     stats_time(usage.system_ns).text, share, stats_count(usage.page_faults).text,
                     usage.page_faults == 1 ? "" : "s");
}

void stats_print_programs(const struct summary *summary, bool all)
{
    g_autoptr(GArray) programs = summary_programs(summary, all);
    const struct summary_program *rows = (const struct summary_program *)(void *)programs->data;
    if (programs->len == 0 || (programs->len == 1 && rows[0].count == 1))
        return;
    const uint32_t count = all ? programs->len : MIN(programs->len, MOST_ROWS);
    struct table *table = report_table((const char *[]){
        "<command", "processes", "elapsed", "longest", "CPU", "system", "faults", "failed", NULL});
    for (const struct summary_program *row = rows; row < rows + count; row++) {
        table_cell(table, "%s", row->name[0] != '\0' ? row->name : "(unknown)");
        table_cell(table, "%s", units_count(row->count).text);
        table_cell(table, "%s", stats_time(row->elapsed_ns).text);
        table_cell(table, "%s", stats_time(row->longest_ns).text);
        table_cell(table, "%s", stats_time(row->usage.cpu_ns).text);
        table_cell(table, "%s", stats_time(row->usage.system_ns).text);
        table_cell(table, "%s", stats_count(row->usage.page_faults).text);
        table_cell(table, "%s", units_count(row->failed).text);
    }
    table_print(table);
    stats_print_rest(programs->len - count, "took");
}

void stats_print_waits(const struct summary *summary, bool all)
{
    const uint32_t count = all ? summary->wait_count : MIN(summary->wait_count, MOST_ROWS);
    if (count == 0)
        return;
    struct table *table =
        report_table((const char *[]){"<wait", "count", "total", "max", "<where", NULL});
    for (const struct model_wait *row = summary->waits; row < summary->waits + count; row++) {
        g_autofree char *reason = g_strdup(ember_constant_name("REASON", row->reason));
        table_cell(table, "%s", g_strdelimit(reason, "_", ' '));
        table_cell(table, "%s", units_count(row->count).text);
        table_cell(table, "%s", stats_time(row->total_ns).text);
        table_cell(table, "%s", stats_time(row->max_ns).text);
        if (row->site != 0)
            place_cell(table, summary->model->metadata->trace, row->site);
        else
            table_cell(table, "-");
    }
    table_print(table);
    stats_print_rest(summary->wait_count - count, "took");
}
