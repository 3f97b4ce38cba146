#include "report/stats.h"

#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/units.h"
#include "read/array.h"
#include "report/layout.h"
#include "report/place.h"
#include "report/unseen.h"

enum { THREAD_ROWS = 32, SITE_ROWS = 20, BAR_COLUMNS = 30, NOTE_LINES = 8 };

struct quantity stats_time(int64_t ns)
{
    return ns == UNKNOWN ? (struct quantity){"-"} : units_time((double)ns);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void stats_print_rest(uint32_t count, const char *verb)
{
    if (count > 0)
        printf("  and %s more that %s less (--all lists them)\n", units_count(count).text, verb);
}

static void print_heading(const struct summary *summary)
{
    const struct model *model = summary->model;
    const struct trace_metadata *metadata = model->metadata;
    if (metadata->process_count > 0 && metadata->processes[0].command[0] != '\0') {
        g_autofree char *command = escape_to_width(metadata->processes[0].command, REPORT_COLUMNS);
        printf("%s%s%s\n", report_bold(), g_strchomp(command), report_plain());
    }
    printf("%s on %u core%s", stats_time(summary->elapsed_ns).text, model->cores,
           plural(model->cores));
    if (!range_is_whole(&model->range, metadata->trace))
        printf(" from %s",
               stats_time(model->range.from_ns - ember_trace_describe(metadata->trace)->begin_ns)
                   .text);
    if (metadata->process_count - metadata->stub_count > 1)
        printf(", %s processes", units_count(metadata->process_count - metadata->stub_count).text);
    printf(", %s event%s%s\n\n", units_count(summary->events).text, plural(summary->events),
           summary->complete ? "" : " (incomplete)");
}

static void print_sparks(const struct summary *summary)
{
    const struct model_sparks *sparks = &summary->sparks;
    if (!summary->has_sparks) {
        printf("  SPARKS: not recorded\n\n");
        return;
    }
    int32_t column = printf("  SPARKS: %" PRIu64, sparks->created);
    if (sparks->inherited > 0)
        column += printf(" + %" PRIu64 " from before", sparks->inherited);
    for (uint32_t fate = 0; fate < FATE_COUNT; fate++) {
        g_autofree char *part = g_strdup_printf(
            " %s%" PRIu64 " %s%c", fate == 0 ? "(" : "", sparks->fates[fate],
            fate == FATE_GCD ? "GC'd" : fate_name(fate), fate + 1 == FATE_COUNT ? ')' : ',');
        if (column + (int32_t)strlen(part) > REPORT_COLUMNS)
            column = printf("\n         ") - 1;
        column += printf("%s", part);
    }
    printf("\n\n");
}

/* In seconds, as GHC has them, unless the run is too short for that. */
static struct quantity phase_time(const struct summary *summary, int64_t ns)
{
    struct quantity result = stats_time(ns);
    if (ns != UNKNOWN && summary->elapsed_ns >= 100000000)
        g_snprintf(result.text, sizeof result.text, "%.3fs", (double)ns / 1e9);
    return result;
}

static void print_phases(const struct summary *summary)
{
    static const char *const names[] = {"INIT", "MUT", "GC", "EXIT", "Total"};
    for (uint32_t i = 0; i <= PHASE_COUNT; i++) {
        const int64_t cpu_ns = i < PHASE_COUNT ? summary->phase_cpu_ns[i] : summary->cpu_ns;
        const int64_t elapsed_ns = i < PHASE_COUNT ? summary->phase_ns[i] : summary->elapsed_ns;
        printf("  %-7s time %9s  (%8s elapsed)\n", names[i], phase_time(summary, cpu_ns).text,
               phase_time(summary, elapsed_ns).text);
    }
}

static void print_work(const struct summary *summary)
{
    if (summary->work_ns == UNKNOWN || summary->elapsed_ns == 0)
        return;
    bool has_gaps = false;
    for (uint32_t i = 0; i < summary->model->thread_count; i++)
        has_gaps |= summary->model->threads[i].state_ns[STATE_UNKNOWN] > 0;
    const uint32_t cores = summary->model->cores;
    const double busy = (double)summary->work_ns / (double)summary->elapsed_ns;
    if (busy <= cores)
        printf("\n  Work filled %s%s of %u core%s (%.2f at a time).\n", has_gaps ? "at least " : "",
               units_share(busy / cores).text, cores, plural(cores), busy);
    else
        printf("\n  %.2f threads at a time had work, and took turns on %u core%s.\n", busy, cores,
               plural(cores));
}

static int by_running_time(const void *left, const void *right, void *threads)
{
    const struct model_thread *all = threads;
    return EMBER_ORDER(all[*(const uint32_t *)right].state_ns[STATE_RUNNING],
                       all[*(const uint32_t *)left].state_ns[STATE_RUNNING]);
}

static int by_index(const void *left, const void *right)
{
    return EMBER_ORDER(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* The columns that have something to show. */
struct thread_columns {
    bool state[STATE_COUNT], tasks, usage, switches, lost;
};

static struct table *thread_table(const struct summary *summary, const GArray *rows,
                                  struct thread_columns *columns)
{
    static const char *const headings[STATE_COUNT] = {"ran", "overhead",  "idle",    "waited",
                                                      "GC",  "preempted", "tracing", "unknown"};
    *columns = (struct thread_columns){
        .state = {[STATE_RUNNING] = true,
                  [STATE_IDLE] = true,
                  [STATE_WAITING] = true,
                  [STATE_GC] = true},
        .tasks = summary->has_tasks,
        .lost = summary->model->lost_events > 0,
    };
    for (uint32_t i = 0; i < rows->len; i++) {
        const uint32_t index = g_array_index(rows, uint32_t, i);
        for (uint32_t state = 0; state < STATE_COUNT; state++)
            columns->state[state] |= summary->model->threads[index].state_ns[state] > 0;
        columns->usage |= summary->threads[index].usage.system_ns != UNKNOWN;
        columns->switches |= summary->threads[index].voluntary_switches != UNKNOWN;
    }
    struct table *table = table_create();
    table_column(table, "thread", true);
    for (uint32_t state = 0; state < STATE_COUNT; state++)
        if (columns->state[state])
            table_column(table, headings[state], false);
    if (columns->tasks) {
        table_column(table, "tasks", false);
        table_column(table, "steals", false);
    }
    if (columns->usage) {
        table_column(table, "system", false);
        table_column(table, "faults", false);
    }
    if (columns->switches)
        table_column(table, "switches", false);
    if (columns->lost)
        table_column(table, "lost events", false);
    return table;
}

static void add_thread(struct table *table, const struct summary *summary, uint32_t index,
                       const struct thread_columns *columns)
{
    const struct model_thread *thread = &summary->model->threads[index];
    const struct summary_thread *totals = &summary->threads[index];
    place_thread_cell(table, summary->model->metadata, index);
    for (uint32_t state = 0; state < STATE_COUNT; state++)
        if (columns->state[state])
            table_cell(table, "%s", stats_time(thread->state_ns[state]).text);
    if (columns->tasks) {
        table_cell(table, "%s", units_count(thread->tasks).text);
        table_cell(table, "%s", units_count(thread->steals).text);
    }
    if (columns->usage) {
        table_cell(table, "%s", stats_time(totals->usage.system_ns).text);
        table_cell(table, "%s", stats_count(totals->usage.page_faults).text);
    }
    if (columns->switches)
        table_cell(table, "%s",
                   totals->voluntary_switches == UNKNOWN || totals->involuntary_switches == UNKNOWN
                       ? "-"
                       : units_count((uint64_t)totals->voluntary_switches +
                                     (uint64_t)totals->involuntary_switches)
                             .text);
    if (columns->lost)
        table_cell(table, "%s", units_count(thread->lost_events).text);
}

static void print_threads(const struct summary *summary, bool all)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    const struct model *model = summary->model;
    for (uint32_t i = 0; i < model->thread_count; i++)
        if (model_thread_is_shown(model, i) &&
            (all || !model->metadata->processes[model->threads[i].info->process].is_stub))
            g_array_append_val(rows, i);
    const uint32_t count = rows->len;
    if (count == 0)
        return;
    if (!all && count > THREAD_ROWS) {
        g_array_sort_with_data(rows, by_running_time, summary->model->threads);
        g_array_sort(g_array_set_size(rows, THREAD_ROWS), by_index);
    }
    struct thread_columns columns;
    struct table *table = thread_table(summary, rows, &columns);
    for (uint32_t i = 0; i < rows->len; i++)
        add_thread(table, summary, g_array_index(rows, uint32_t, i), &columns);
    putchar('\n');
    table_print(table);
    stats_print_rest(count - rows->len, "ran");
}

static const char *site_name(const ember_trace *trace, uint32_t site)
{
    return site != 0 ? ember_trace_site(trace, site)->name : "(spawn not seen)";
}

static void add_site(struct table *table, const ember_trace *trace, const struct summary_site *site)
{
    const ember_site_info *info = ember_trace_site(trace, site->number);
    const char *slash = strrchr(info->file, '/');
    table_cell(table, "%s", site_name(trace, site->number));
    table_cell(table, "%s", units_count(site->times->count).text);
    table_cell(table, "%s", units_time(site->times->total).text);
    static const uint32_t percents[] = {50, 90, 99, 100};
    for (size_t i = 0; i < G_N_ELEMENTS(percents); i++)
        table_cell(table, "%s", stats_time(histogram_percentile(site->times, percents[i])).text);
    if (info->line != 0)
        table_cell(table, "%s:%u", slash != NULL ? slash + 1 : info->file, info->line);
    else
        table_cell(table, "%s", slash != NULL ? slash + 1 : info->file);
}

static void print_sites(const struct summary *summary, bool spans, bool all)
{
    const ember_trace *trace = summary->model->metadata->trace;
    bool has_files = false;
    for (uint32_t i = 0; i < summary->site_count; i++)
        has_files |= ember_trace_site(trace, summary->sites[i].number)->file[0] != '\0';
    struct table *table = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < summary->site_count; i++) {
        if (summary->sites[i].is_span != spans || (++count > SITE_ROWS && !all))
            continue;
        if (table == NULL)
            table = report_table((const char *[]){spans ? "<span" : "<task", "count", "total",
                                                  "p50", "p90", "p99", "max",
                                                  has_files ? "<where" : "<", NULL});
        add_site(table, trace, &summary->sites[i]);
    }
    if (table == NULL)
        return;
    table_print(table);
    stats_print_rest(all ? 0 : count - MIN(count, SITE_ROWS), "took");
}

/* The reasons that take a hundredth or more, the largest first: "mvar 96%, stm 4%". */
static char *describe_reasons(const struct summary_blocked *row)
{
    struct summary_blocked left = *row;
    const double total_ns = summary_blocked_ns(row);
    GString *text = g_string_new(NULL);
    for (;;) {
        uint32_t largest = 0;
        for (uint32_t reason = 1; reason < REASON_COUNT; reason++)
            largest = left.blocked_ns[reason] > left.blocked_ns[largest] ? reason : largest;
        if (left.blocked_ns[largest] <= total_ns / 100)
            return g_strdelimit(g_string_free(text, FALSE), "_", ' ');
        g_string_append_printf(text, "%s%s", text->len > 0 ? ", " : "",
                               ember_constant_name("REASON", largest));
        if (left.blocked_ns[largest] < total_ns * 0.99)
            g_string_append_printf(text, " %.0f%%", 100 * left.blocked_ns[largest] / total_ns);
        left.blocked_ns[largest] = 0;
    }
}

static void print_blocked(const struct summary *summary, bool all)
{
    const uint32_t count = all ? summary->blocked_count : MIN(summary->blocked_count, SITE_ROWS);
    if (count == 0)
        return;
    struct table *table =
        report_table((const char *[]){"<task", "ran", "ready", "blocked", "<on", NULL});
    for (uint32_t i = 0; i < count; i++) {
        const struct summary_blocked *row = &summary->blocked[i];
        g_autofree char *reasons = describe_reasons(row);
        table_cell(table, "%s", site_name(summary->model->metadata->trace, row->site));
        table_cell(table, "%s", units_time(row->running_ns).text);
        table_cell(table, "%s", units_time(row->ready_ns).text);
        table_cell(table, "%s", units_time(summary_blocked_ns(row)).text);
        table_cell(table, "%s", reasons);
    }
    table_print(table);
    stats_print_rest(summary->blocked_count - count, "ran");
}

static void print_spark_sizes(const struct summary *summary)
{
    const struct histogram *times = &summary->spark_times;
    if (times->total == 0)
        return;
    struct table *table =
        report_table((const char *[]){"<spark size", "count", "total", "share", "<", NULL});
    for (uint32_t i = 0; i < SUMMARY_SPARK_BINS; i++) {
        const struct summary_bin *bin = &summary->spark_bins[i];
        const bool is_last = i + 1 == SUMMARY_SPARK_BINS;
        if (bin->from_ns > times->max || (!is_last && bin[1].from_ns <= times->min))
            continue;
        const double share = bin->total_ns / times->total;
        g_autofree char *bar = g_strnfill((size_t)(share * BAR_COLUMNS + 0.5), '#');
        table_cell(table, "%s %s", is_last ? "from" : "under",
                   stats_time(bin[!is_last].from_ns).text);
        table_cell(table, "%s", units_count(bin->count).text);
        table_cell(table, "%s", units_time(bin->total_ns).text);
        table_cell(table, "%s", units_share(share).text);
        table_cell(table, "%s", bar);
    }
    table_print(table);
}

static void add_note(GPtrArray *notes, char *note)
{
    if (notes->len < NOTE_LINES &&
        !g_ptr_array_find_with_equal_func(notes, note, g_str_equal, NULL))
        g_ptr_array_add(notes, note);
    else
        g_free(note);
}

static void print_notes(const struct summary *summary)
{
    const struct model *model = summary->model;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    if (summary->cpu_ns == UNKNOWN)
        add_note(notes, g_strdup_printf("The trace does not tell the CPU time%s.",
                                        range_is_whole(&model->range, model->metadata->trace)
                                            ? ""
                                            : " of this range"));
    if (summary->scheduler != NULL) {
        g_autofree char *source = escape_for_display(summary->scheduler);
        add_note(notes, g_strdup_printf("Source of preempted time: %s.", source));
    }
    uint64_t oddities = 0;
    for (uint32_t i = 0; i < ODDITY_COUNT; i++)
        oddities += model->oddities[i].count;
    if (oddities > 0)
        add_note(notes, g_strdup_printf("'emberline check' lists %s odd event%s.",
                                        units_count(oddities).text, plural(oddities)));
    for (uint32_t i = 0; i < model->metadata->process_count; i++) {
        const struct process_metadata *process = &model->metadata->processes[i];
        if (process->signal != 0)
            add_note(notes, g_strdup_printf("Process %u was ended by signal %" PRIu64 " (%s).",
                                            process->info->id, process->signal,
                                            g_strsignal((int)MIN(process->signal, INT16_MAX))));
    }
    g_autoptr(GArray) unseen = unseen_list(model->metadata);
    if (notes->len + unseen->len > 0)
        putchar('\n');
    for (uint32_t i = 0; i < notes->len; i++)
        report_paragraph("  ", "%s", (const char *)notes->pdata[i]);
    unseen_print(unseen, "  ");
}

void stats_print(const struct summary *summary, bool all)
{
    if (summary->model->metadata->process_count == 0) {
        printf("The trace has no events.\n");
        return;
    }
    print_heading(summary);
    print_sparks(summary);
    print_phases(summary);
    print_work(summary);
    stats_print_kernel(summary);
    stats_print_gc(summary);
    stats_print_programs(summary, all);
    print_threads(summary, all);
    print_sites(summary, false, all);
    print_blocked(summary, all);
    print_spark_sizes(summary);
    print_sites(summary, true, all);
    stats_print_waits(summary, all);
    print_notes(summary);
}
