/* The part of `stats` that is about the heap and its collector. */
#include <math.h>

#include "report/stats.h"
#include "report/table.h"

static void print_heap(const struct summary_heap *heap)
{
    const struct {
        int64_t bytes;
        const char *meaning;
    } lines[] = {
        {heap->allocated_bytes, "allocated in the heap"}, {heap->copied_bytes, "copied during GC"},
        {heap->max_residency_bytes, "maximum residency"}, {heap->max_slop_bytes, "maximum slop"},
        {heap->max_size_bytes, "maximum heap size"},
    };
    const char *gap = "\n";
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++) {
        if (lines[i].bytes == UNKNOWN)
            continue;
        printf("%s  %17s bytes %s\n", gap, units_count((uint64_t)lines[i].bytes).text,
               lines[i].meaning);
        gap = "";
    }
}

static void add_times(struct table *table, const struct histogram *times)
{
    table_cell(table, "%s", units_time(times->total).text);
    table_cell(table, "%s", stats_time(histogram_percentile(times, 50)).text);
    table_cell(table, "%s", stats_time(histogram_percentile(times, 99)).text);
    table_cell(table, "%s", stats_time(times->max).text);
}

static void print_pauses(const struct summary *summary)
{
    static const char *const headings[] = {"elapsed", "p50 pause", "p99 pause", "max pause"};
    const bool knows_parallel = summary->heap.copied_bytes != UNKNOWN;
    struct table *table = table_create();
    table_column(table, "GC", true);
    table_column(table, "count", false);
    if (knows_parallel)
        table_column(table, "parallel", false);
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        table_column(table, headings[i], false);
    for (uint32_t i = 0; i < summary->generation_count; i++) {
        const struct summary_generation *generation = &summary->generations[i];
        table_cell(table, "Gen %u", i);
        table_cell(table, "%s", units_count(generation->collections).text);
        if (knows_parallel)
            table_cell(table, "%s", units_count(generation->parallel).text);
        add_times(table, &generation->pauses);
    }
    const struct histogram *const others[] = {&summary->stopping, &summary->concurrent_syncs};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (others[i]->count == 0)
            continue;
        table_cell(table, "%s", i == 0 ? "stopping the world" : "concurrent syncs");
        table_cell(table, "%s", units_count(others[i]->count).text);
        if (knows_parallel)
            table_cell(table, "%s", "");
        add_times(table, others[i]);
    }
    putchar('\n');
    table_print(table);
}

void stats_print_gc(const struct summary *summary)
{
    print_heap(&summary->heap);
    if (summary->generation_count > 0 || summary->concurrent_syncs.count > 0)
        print_pauses(summary);
    if (summary->concurrent.count > 0)
        printf("\n  The collector also worked for %s beside the program.\n",
               units_time(summary->concurrent.total).text);
    if (!isnan(summary->work_balance))
        printf("\n  Parallel GC work balance: %.2f%% (serial 0%%, perfect 100%%)\n",
               100 * summary->work_balance);
}
