/* The Waits panel: the time that threads waited, by site and reason, as `stats` has it. It
 * also lists where a runtime's own threads were blocked, and where samples show spinning. */
#include "state/panels/parts.h"

static void add_wait(struct sheet *sheet, const struct loaded_trace *loaded,
                     const struct model_wait *wait, const struct longest_wait *longest,
                     int64_t most_ns)
{
    const ember_site_info site = *ember_trace_site(loaded->trace, wait->site);
    struct sheet_row *row =
        sheet_row(sheet, site_name(site).text, line_label(site).text,
                  reason_label(wait->reason).text, units_count(wait->count).text,
                  known_time(wait->total_ns).text, known_time(wait->max_ns).text);

    row->share = (double)wait->total_ns / (double)MAX(most_ns, 1);
    row->colour = channel_of_reason(wait->reason);
    row->target =
        longest != NULL && longest->waited_ns > 0 ? longest->target : target_source(site, 0);
    row->target.place = site;
}

static void add_waits(struct sheet *sheet, const struct loaded_trace *loaded,
                      const struct summary *summary, const struct task_map *longest)
{
    sheet_section(sheet, SECTION_TABLE, "", "lllrrr",
                  CELLS("site", "line", "reason", "count", "total", "longest"));
    for (uint32_t i = 0; i < MIN(summary->wait_count, MOST_ROWS); i++) {
        const struct model_wait *wait = &summary->waits[i];
        add_wait(sheet, loaded, wait, task_map_find(longest, wait->reason, wait->site),
                 summary->waits[0].total_ns);
    }
    add_more_row(sheet, summary->wait_count, MOST_ROWS);
}

/* A time at a line that is no recorded wait. */
struct held_up {
    double ns;
    ember_site_info place;
    struct label reason;
    uint32_t colour;
};

static int longest_first(const void *a, const void *b)
{
    return EMBER_ORDER(((const struct held_up *)b)->ns, ((const struct held_up *)a)->ns);
}

static void add_held_up(struct sheet *sheet, const char *title, GArray *list)
{
    if (list->len == 0)
        return;
    g_array_sort(list, longest_first);
    sheet_section(sheet, SECTION_TABLE, title, "lllr", CELLS("site", "line", "reason", "total"));
    for (guint i = 0; i < MIN(list->len, MOST_ROWS); i++) {
        const struct held_up *held = &g_array_index(list, struct held_up, i);
        struct sheet_row *row =
            sheet_row(sheet, site_name(held->place).text, line_label(held->place).text,
                      held->reason.text, units_time(held->ns).text);

        row->share = held->ns / g_array_index(list, struct held_up, 0).ns;
        row->colour = held->colour;
        row->target = target_source(held->place, 0);
    }
    add_more_row(sheet, list->len, MOST_ROWS);
}

static void add_blocked(struct sheet *sheet, const ember_trace *trace,
                        const struct summary *summary)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct held_up));

    for (uint32_t i = 0; i < summary->blocked_count; i++) {
        const struct summary_blocked *blocked = &summary->blocked[i];
        for (uint32_t reason = 0; reason < REASON_COUNT; reason++) {
            if (blocked->blocked_ns[reason] > 0)
                g_array_append_vals(list,
                                    &(struct held_up){blocked->blocked_ns[reason],
                                                      *ember_trace_site(trace, blocked->site),
                                                      reason_label(reason),
                                                      channel_of_reason(reason)},
                                    1);
        }
    }
    add_held_up(sheet, "Tasks and the runtime's threads, while blocked", list);
}

/* The call graph of the samples that spin in a range. */
static struct callgraph *spinning_graph(const struct panel_job *job)
{
    const struct sample_table *table = job->stacks->table;
    g_autoptr(GArray) stacks = g_array_new(FALSE, FALSE, sizeof(struct weighted_stack));

    for (uint32_t thread = 0; thread < table->thread_count; thread++) {
        const struct timed_samples *samples = &table->threads[thread];
        for (uint32_t i = timed_samples_seek(samples, job->range.from_ns);
             i < samples->count && samples->items[i].time_ns <= job->range.last_ns; i++) {
            const struct weighted_stack stack = {.stack = samples->items[i].stack,
                                                 .weight.time_ns = samples->items[i].duration_ns};
            if (samples->items[i].spins)
                g_array_append_val(stacks, stack);
        }
    }
    return callgraph_create(job->job.loaded->trace, stacks->data, stacks->len,
                            sizeof(struct weighted_stack));
}

/* Spinning is charged to the user's innermost line. */
static void add_spinning(struct sheet *sheet, const struct panel_job *job)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(struct held_up));
    struct callgraph *graph = spinning_graph(job);
    struct held_up rest = {
        (double)graph->total.time_ns, {"(system code)", "", 0}, {"spinning"}, CHANNEL_SPINNING};

    for (size_t i = 0; i < graph->lines.count; i++) {
        const struct callgraph_symbol *line = &graph->lines.items[i];
        const struct held_up held = {(double)line->charged_ns, function_place(line), rest.reason,
                                     rest.colour};

        if (line->charged_ns > 0)
            g_array_append_val(list, held);
        rest.ns -= held.ns;
    }
    if (rest.ns > 0)
        g_array_append_val(list, rest);
    add_held_up(sheet, "Spinning, by the samples", list);
    callgraph_destroy(graph);
}

struct sheet *make_waits(const struct panel_job *job, const struct summary *summary,
                         const struct task_map *longest)
{
    const struct loaded_trace *loaded = job->job.loaded;
    struct sheet *sheet = sheet_create();

    if (summary->wait_count > 0)
        add_waits(sheet, loaded, summary, longest);
    add_blocked(sheet, loaded->trace, summary);
    if (job->stacks != NULL && job->stacks->spinning.points.count > 0)
        add_spinning(sheet, job);
    if (sheet->sections->len == 0)
        sheet_note(sheet, metadata_can(loaded->metadata, CAN_WAITS)
                              ? "No thread waited here."
                              : "The trace does not tell why threads waited. `emberline record` "
                                "does, for a program that is linked dynamically.");
    return sheet;
}
