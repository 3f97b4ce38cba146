#include "import/text/print.h"
#include "state/panels/parts.h"

/* A range with more events than this waits for a click, so that merely opening a large trace does
 * not start minutes of work. */
enum { EAGER_FIGURES_EVENTS = 100000000, EAGER_FINDINGS_EVENTS = 20000000 };

const char *panel_name(enum panel panel)
{
    static const char *const names[PANEL_COUNT] = {
        [PANEL_SUMMARY] = "Summary",     [PANEL_THREADS] = "Threads", [PANEL_SITES] = "Call sites",
        [PANEL_SPARKS] = "Sparks",       [PANEL_GC] = "GC and heap",  [PANEL_FINDINGS] = "Findings",
        [PANEL_PROCESSES] = "Processes", [PANEL_EVENTS] = "Events",   [PANEL_MARKS] = "Bookmarks",
        [PANEL_SELECTION] = "Selection",
    };
    return names[panel];
}

struct sheet *panels_sheet(const struct view *view)
{
    return view->panel == PANEL_SELECTION ? view->focus.sheet : view->panels.sheets[view->panel];
}

static enum job_slot slot_of(enum panel panel)
{
    return panel == PANEL_EVENTS     ? JOB_EVENTS
           : panel == PANEL_FINDINGS ? JOB_FINDINGS
                                     : JOB_FIGURES;
}

void panels_forget(struct view *view, uint32_t panels)
{
    for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
        if ((panels >> panel & 1) == 0)
            continue;
        g_clear_pointer(&view->panels.sheets[panel], sheet_destroy);
        if (panel <= PANEL_FINDINGS || panel == PANEL_EVENTS)
            jobs_cancel(&view->jobs, slot_of(panel));
    }
    view->panels.slow_work_confirmed &= (panels & RANGE_PANELS) == 0;
}

void panels_confirm_slow_work(struct view *view)
{
    g_clear_pointer(&view->panels.sheets[view->panel], sheet_destroy);
    view->panels.slow_work_confirmed = true;
}

static void finish(struct job *job, struct view *view)
{
    struct panel_job *panel_job = (struct panel_job *)job;

    for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
        if (panel_job->sheets[panel] == NULL)
            continue;
        sheet_destroy(view->panels.sheets[panel]);
        view->panels.sheets[panel] = g_steal_pointer(&panel_job->sheets[panel]);
        view->panel_scrolls_to_highlight |= panel == PANEL_EVENTS;
    }
}

static void fail(struct job *job, struct view *view)
{
    struct panel_job *panel_job = (struct panel_job *)job;

    sheet_destroy(panel_job->sheets[panel_job->panel]);
    panel_job->sheets[panel_job->panel] = sheet_create();
    sheet_note(panel_job->sheets[panel_job->panel], job->error->message);
    finish(job, view);
}

static void clear(struct job *job)
{
    for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
        sheet_destroy(((struct panel_job *)job)->sheets[panel]);
}

#define PANEL_JOB(what, make)                                                                      \
    {                                                                                              \
        .doing = (what), .size = sizeof(struct panel_job), .run = (make), .finish = finish,        \
        .fail = fail, .clear = clear                                                               \
    }

static void start(struct view *view, struct document *document)
{
    static const struct job_type figures = PANEL_JOB("Adding up", make_figures);
    static const struct job_type findings = PANEL_JOB("Explaining", make_findings);
    static const struct job_type events = PANEL_JOB("Listing events", make_events);
    const enum job_slot slot = slot_of(view->panel);
    const int64_t time_ns = view->has_cursor ? view->cursor_ns
                            : view->selected ? view->selection.from_ns
                                             : view_instant(view, view->layout.plot.x);
    struct panel_job *panel_job = job_create(slot == JOB_EVENTS     ? &events
                                             : slot == JOB_FINDINGS ? &findings
                                                                    : &figures,
                                             document);

    panel_job->panel = view->panel;
    panel_job->range = view_range(view, document);
    panel_job->time_ns = document->loaded->begin_ns + MIN(time_ns, document->loaded->elapsed_ns);
    jobs_start(&view->jobs, slot, &panel_job->job);
}

/* If the open panel would be slow to build, returns a sheet that offers to build it. Otherwise
 * NULL. */
static struct sheet *offer(const struct view *view, const struct document *document)
{
    const uint64_t events = loaded_trace_events_in(document->loaded, view_range(view, document));

    if (view->panels.slow_work_confirmed || view->panel == PANEL_EVENTS ||
        events <= (view->panel == PANEL_FINDINGS ? EAGER_FINDINGS_EVENTS : EAGER_FIGURES_EVENTS))
        return NULL;
    struct sheet *sheet = sheet_create();
    sheet_section(sheet, SECTION_PROSE, "", "", NULL);
    sheet_row(sheet, "Work out the figures",
              label_of("That reads about %s events. For a quick answer, select a range.",
                       short_number((double)events).text)
                  .text)
        ->target.kind = TARGET_COMPUTE;
    return sheet;
}

void panels_update(struct view *view)
{
    struct document *document = view_indexed(view);
    struct sheet **sheet = &view->panels.sheets[view->panel];

    if (document == NULL || *sheet != NULL || view->panel == PANEL_SELECTION ||
        (view->pointer.drag == DRAG_SELECT && view->pointer.moved))
        return;
    if (view->panel == PANEL_PROCESSES)
        *sheet = make_processes(document);
    else if (view->panel == PANEL_MARKS)
        *sheet = make_marks(document);
    else if (view->jobs.slots[slot_of(view->panel)] == NULL &&
             (*sheet = offer(view, document)) == NULL)
        start(view, document);
}

char *event_text(const ember_trace *trace, const ember_event *event)
{
    GString *text = g_string_new(NULL);
    text_print_event(text, trace, event);
    return g_string_free(text, FALSE);
}

void add_more_row(struct sheet *sheet, uint64_t count, uint64_t shown)
{
    if (count > shown)
        sheet_row(sheet, label_of("%s more", units_count(count - shown).text).text)->is_header =
            true;
}

struct section *add_histogram(struct sheet *sheet, const char *title, const struct histogram *times,
                              const char *things, uint32_t colour)
{
    uint64_t counts[64] = {0}, most = 1;

    for (uint32_t i = 0; i < times->bucket_count; i++) {
        const guint power = g_bit_storage((gulong)histogram_bucket_floor(times, i)) - 1;
        counts[power] += times->buckets[i];
        most = MAX(most, counts[power]);
    }

    struct section *section = sheet_section(
        sheet, SECTION_CHART, label_of("%s: up to %s in a bar", title, units_count(most).text).text,
        "", NULL);

    for (guint power = g_bit_storage((gulong)times->min) - 1;
         times->count > 0 && power < g_bit_storage((gulong)times->max); power++) {
        const double from_ns = (double)(UINT64_C(1) << power);
        const struct quantity from = units_time(power > 0 ? from_ns : 0);
        struct sheet_row *bar =
            sheet_row(sheet, from.text,
                      label_of("%s %s from %s to %s", units_count(counts[power]).text, things,
                               from.text, units_time(2 * from_ns).text)
                          .text);
        bar->share = (double)counts[power] / (double)most;
        bar->colour = colour;
    }
    return section;
}
