/* The panels that list what a trace holds: events, processes and marks. */
#include <inttypes.h>

#include "state/panels/parts.h"

static void add_event(struct sheet *sheet, const struct loaded_trace *loaded,
                      const struct found_event *found, bool highlighted)
{
    g_autofree char *text = event_text(loaded->trace, &found->event);
    struct sheet_row *row = sheet_row(sheet, instant_label(loaded, found->event.time_ns).text,
                                      thread_label(loaded, found->thread).text, text);

    row->highlighted = highlighted;
    row->target = target_time(found->event.time_ns, found->event.time_ns, found->thread);
    row->target.kind = TARGET_EVENT;
}

/* If the list is full, adds a row that moves the cursor to its end. The list is then rebuilt around
 * that time. */
static void add_more(struct sheet *sheet, const char *text, const GArray *events)
{
    if (events->len == MOST_ROWS) {
        const int64_t time_ns =
            g_array_index(events, struct found_event, events->len - 1).event.time_ns;
        sheet_row(sheet, text)->target = target_time(time_ns, time_ns, INDEX_NONE);
    }
}

bool make_events(struct job *job, GError **error)
{
    struct panel_job *panel_job = (struct panel_job *)job;
    struct nearby query = {
        .from = place_before(panel_job->time_ns), .limit = MOST_ROWS, .types = UINT64_MAX};
    g_autoptr(GArray) after = nearby_events(job->loaded->trace, &query, &job->progress, error);

    query.backwards = true;
    g_autoptr(GArray) before =
        after != NULL ? nearby_events(job->loaded->trace, &query, &job->progress, error) : NULL;
    if (before == NULL)
        return false;

    struct sheet *sheet = panel_job->sheets[PANEL_EVENTS] = sheet_create();
    sheet_section(sheet, SECTION_CODE, "", "lll", NULL);
    add_more(sheet, "earlier…", before);
    for (guint i = before->len; i-- > 0;)
        add_event(sheet, job->loaded, &g_array_index(before, struct found_event, i), false);
    for (guint i = 0; i < after->len; i++)
        add_event(sheet, job->loaded, &g_array_index(after, struct found_event, i), i == 0);
    add_more(sheet, "later…", after);
    return true;
}

static void add_fact(struct sheet *sheet, const char *name, const char *value)
{
    if (value[0] != '\0')
        sheet_row(sheet, name, value);
}

static void add_number(struct sheet *sheet, const char *name, uint64_t number)
{
    if (number != 0)
        sheet_row(sheet, name, label_of("%" PRIu64, number).text);
}

static void add_process(struct sheet *sheet, const struct process_metadata *process)
{
    g_autoptr(GDateTime) start =
        g_date_time_new_from_unix_local((gint64)(process->wall_ns / 1000000000));
    g_autofree char *date = start != NULL ? g_date_time_format(start, "%F %T %z") : NULL;

    sheet_section(sheet, SECTION_TABLE, process_label(process).text, "ll", NULL);
    add_fact(sheet, "command", process->command);
    add_fact(sheet, "started", process->wall_ns != 0 && date != NULL ? date : "");
    sheet_row(sheet, "lasted", known_time(process->info->end_ns - process->info->begin_ns).text)
        ->target =
        target_time(process->info->begin_ns, process->info->end_ns, process->info->first_thread);
    add_fact(sheet, "ended",
             !process->ended        ? "not in this trace"
             : process->replaced    ? "by exec"
             : process->signal != 0 ? label_of("by signal %" PRIu64, process->signal).text
             : process->status >= 0 ? label_of("with status %" PRId64, process->status).text
                                    : "");
    add_number(sheet, "pid", process->pid);
    add_number(sheet, "parent", process->parent);
    add_fact(sheet, "host", process->host);
    add_number(sheet, "CPUs", process->cpus);
    add_fact(sheet, "allowed", process->cpu_list);
    add_fact(sheet, "clock", process->clock);
    for (guint i = 0; i < MIN(process->facts->len, MOST_ROWS); i++) {
        const struct process_fact *fact = &g_array_index(process->facts, struct process_fact, i);
        add_fact(sheet, fact->key, fact->value);
    }
    add_more_row(sheet, process->facts->len, MOST_ROWS);
}

struct sheet *make_processes(struct view *view G_GNUC_UNUSED, struct document *document)
{
    const struct trace_metadata *metadata = document->loaded->metadata;
    struct sheet *sheet = sheet_create();
    ember_problem problem;

    for (uint32_t i = 0; i < MIN(metadata->process_count, MOST_ROWS); i++)
        add_process(sheet, &metadata->processes[i]);
    sheet_section(sheet, SECTION_TABLE, "Trace", "ll", NULL);
    sheet_row(sheet, "file", document->path);
    sheet_row(sheet, "processes", units_count(metadata->process_count).text);
    for (uint32_t i = 0; i < MOST_ROWS && ember_trace_problem(metadata->trace, i, &problem); i++)
        sheet_row(sheet, label_of("byte %" PRIu64, problem.offset_bytes).text, problem.message);
    return sheet;
}

static void add_mark(struct sheet *sheet, const struct loaded_trace *loaded, int64_t time_ns,
                     const char *text, uint32_t thread)
{
    sheet_row(sheet, instant_label(loaded, time_ns).text, text)->target =
        target_time(time_ns, time_ns, thread);
}

struct sheet *make_marks(struct view *view G_GNUC_UNUSED, struct document *document)
{
    const struct loaded_trace *loaded = document->loaded;
    const GArray *marks = loaded->index->part[PART_MARKS];
    struct sheet *sheet = sheet_create();

    if (marks->len > 0)
        sheet_section(sheet, SECTION_TABLE, "The program's marks", "rl", NULL);
    for (guint i = 0; i < MIN(marks->len, MOST_ROWS); i++) {
        const struct index_mark *mark = &g_array_index(marks, struct index_mark, i);
        add_mark(sheet, loaded, mark->time_ns, index_text(loaded->index, mark->text), mark->thread);
    }
    add_more_row(sheet, marks->len, MOST_ROWS);

    if (document->bookmarks->len > 0)
        sheet_section(sheet, SECTION_TABLE, "Your bookmarks", "rl", NULL);
    for (guint i = 0; i < document->bookmarks->len; i++) {
        const struct bookmark *mark = &g_array_index(document->bookmarks, struct bookmark, i);
        add_mark(sheet, loaded, loaded->begin_ns + MIN(mark->time_ns, loaded->elapsed_ns),
                 mark->name, INDEX_NONE);
    }
    sheet_note(sheet,
               "B adds a bookmark at the cursor, and Delete removes it. [ and ] step through "
               "them. They are saved.");
    return sheet;
}
