#include "import/text/print.h"
#include "state/panels/makers.h"

/* Ranges with more events wait for a click, so that opening a trace sets nothing long going. */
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
    view->panels.insisted &= (panels & RANGE_PANELS) == 0;
}

void panels_insist(struct view *view)
{
    g_clear_pointer(&view->panels.sheets[view->panel], sheet_destroy);
    view->panels.insisted = true;
}

static void finish(struct job *job, struct view *view)
{
    struct making *making = (struct making *)job;

    for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
        if (making->sheets[panel] == NULL)
            continue;
        sheet_destroy(view->panels.sheets[panel]);
        view->panels.sheets[panel] = g_steal_pointer(&making->sheets[panel]);
        view->panel_seeks_lit |= panel == PANEL_EVENTS;
    }
}

static void fail(struct job *job, struct view *view)
{
    struct making *making = (struct making *)job;

    sheet_destroy(making->sheets[making->panel]);
    making->sheets[making->panel] = sheet_create();
    sheet_note(making->sheets[making->panel], job->error->message);
    finish(job, view);
}

static void clear(struct job *job)
{
    for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
        sheet_destroy(((struct making *)job)->sheets[panel]);
}

#define MAKER(what, make)                                                                          \
    {                                                                                              \
        .doing = (what), .size = sizeof(struct making), .run = (make), .finish = finish,           \
        .fail = fail, .clear = clear                                                               \
    }

static void start(struct view *view, struct document *document)
{
    static const struct job_type figures = MAKER("Adding up", make_figures);
    static const struct job_type findings = MAKER("Explaining", make_findings);
    static const struct job_type events = MAKER("Listing events", make_events);
    const enum job_slot slot = slot_of(view->panel);
    const int64_t time_ns = view->has_cursor ? view->cursor_ns
                            : view->selected ? view->selection.from_ns
                                             : view_instant(view, view->layout.plot.x);
    struct making *making = job_create(slot == JOB_EVENTS     ? &events
                                       : slot == JOB_FINDINGS ? &findings
                                                              : &figures,
                                       document);

    making->panel = view->panel;
    making->range = view_range(view, document);
    making->time_ns = document->source->begin_ns + MIN(time_ns, document->source->elapsed_ns);
    jobs_start(&view->jobs, slot, &making->job);
}

/* NULL if the figures can be had soon enough. */
static struct sheet *offer(const struct view *view, const struct document *document)
{
    const uint64_t events = source_events_in(document->source, view_range(view, document));

    if (view->panels.insisted || view->panel == PANEL_EVENTS ||
        events <= (view->panel == PANEL_FINDINGS ? EAGER_FINDINGS_EVENTS : EAGER_FIGURES_EVENTS))
        return NULL;
    struct sheet *sheet = sheet_create();
    sheet_block(sheet, BLOCK_PROSE, "", "", NULL);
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

void add_rest(struct sheet *sheet, uint64_t count, uint64_t shown)
{
    if (count > shown)
        sheet_row(sheet, label_of("%s more", units_count(count - shown).text).text)->heads = true;
}

struct block *add_histogram(struct sheet *sheet, const char *title, const struct histogram *times,
                            const char *things, uint32_t ink)
{
    uint64_t counts[64] = {0}, most = 1;

    for (uint32_t i = 0; i < times->bucket_count; i++) {
        const guint power = g_bit_storage((gulong)histogram_bucket_floor(times, i)) - 1;
        counts[power] += times->buckets[i];
        most = MAX(most, counts[power]);
    }

    struct block *block = sheet_block(
        sheet, BLOCK_CHART, label_of("%s: up to %s in a bar", title, units_count(most).text).text,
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
        bar->ink = ink;
    }
    return block;
}
