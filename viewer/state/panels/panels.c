#include "import/text/print.h"
#include "state/panels/parts.h"

/* A range with more events than this waits for a click, so that merely opening a large trace does
 * not start minutes of work. */
enum { EAGER_FIGURES_EVENTS = 100000000 };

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

static struct sheet *start(struct view *view, struct document *document,
                           const struct job_type *type, enum job_slot slot)
{
    if (view->jobs.slots[slot] != NULL)
        return NULL;

    const int64_t time_ns = view->has_cursor ? view->cursor_ns
                            : view->selected ? view->selection.from_ns
                                             : view_instant(view, view->layout.plot.x);
    struct panel_job *panel_job = job_create(type, document);

    panel_job->panel = view->panel;
    panel_job->stacks = document->loaded->stacks;
    panel_job->range = view_range(view, document);
    panel_job->time_ns = document->loaded->begin_ns + MIN(time_ns, document->loaded->elapsed_ns);
    jobs_start(&view->jobs, slot, &panel_job->job);
    return NULL;
}

struct sheet *offer_if_slow(const struct view *view, const struct document *document,
                            uint64_t eager_events)
{
    const uint64_t events = loaded_trace_events_in(document->loaded, view_range(view, document));

    if (view->panels.slow_work_confirmed || events <= eager_events)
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

static struct sheet *start_figures(struct view *view, struct document *document)
{
    static const struct job_type type = PANEL_JOB("Adding up", make_figures);
    struct sheet *offer = view->jobs.slots[JOB_FIGURES] == NULL
                              ? offer_if_slow(view, document, EAGER_FIGURES_EVENTS)
                              : NULL;
    return offer != NULL ? offer : start(view, document, &type, JOB_FIGURES);
}

static struct sheet *start_events(struct view *view, struct document *document)
{
    static const struct job_type type = PANEL_JOB("Listing events", make_events);
    return start(view, document, &type, JOB_EVENTS);
}

static bool has_sparks(const struct document *document)
{
    return (document->tracks.layers >> LAYER_SPARKS & 1) != 0;
}

static bool has_heap(const struct document *document)
{
    return trace_has(document->loaded->trace, CHANGE_BIT(GC_BEGIN) | CHANGE_BIT(HEAP_SIZE)) ||
           metadata_can(document->loaded->metadata, CAN_COLLECTIONS);
}

#define NO_JOB JOB_SLOTS

/* To add a panel, give it a name in panels.h, a function that makes its sheet, and a row here. */
static const struct {
    const char *name;
    /* Returns the sheet, or NULL if it has to wait for a job, which it then starts. */
    struct sheet *(*make)(struct view *view, struct document *document);
    enum job_slot slot;                                  /* of that job */
    bool (*is_offered)(const struct document *document); /* NULL for always */
} types[PANEL_COUNT] = {
    [PANEL_FINDINGS] = {"Findings", make_findings, JOB_FINDINGS, NULL},
    [PANEL_FLAME] = {"Flame graph", NULL, JOB_PROFILE, NULL},
    [PANEL_FUNCTIONS] = {"Functions", make_functions, JOB_PROFILE, NULL},
    [PANEL_WAITS] = {"Waits", start_figures, JOB_FIGURES, NULL},
    [PANEL_SUMMARY] = {"Summary", start_figures, JOB_FIGURES, NULL},
    [PANEL_THREADS] = {"Threads", start_figures, JOB_FIGURES, NULL},
    [PANEL_SITES] = {"Call sites", start_figures, JOB_FIGURES, NULL},
    [PANEL_SPARKS] = {"Sparks", start_figures, JOB_FIGURES, has_sparks},
    [PANEL_GC] = {"GC and heap", start_figures, JOB_FIGURES, has_heap},
    [PANEL_PROCESSES] = {"Processes", make_processes, NO_JOB, NULL},
    [PANEL_EVENTS] = {"Events", start_events, JOB_EVENTS, NULL},
    [PANEL_MARKS] = {"Bookmarks", make_marks, NO_JOB, NULL},
    [PANEL_SELECTION] = {"Selection", NULL, NO_JOB, NULL},
};

const char *panel_name(enum panel panel)
{
    return types[panel].name;
}

bool panel_is_offered(const struct view *view, enum panel panel)
{
    const struct document *document = view_document(view);

    return types[panel].is_offered == NULL || panel == view->panel ||
           (document != NULL && types[panel].is_offered(document));
}

static enum panel sheet_owner(enum panel panel)
{
    return panel == PANEL_FLAME ? PANEL_FUNCTIONS : panel;
}

struct sheet *panels_sheet(const struct view *view)
{
    return view->panel == PANEL_SELECTION ? view->focus.sheet
                                          : view->panels.sheets[sheet_owner(view->panel)];
}

void panels_show(struct view *view, enum panel panel)
{
    view->panel = panel;
    view->panel_open = true;
    view->panel_scroll = 0;
    view->panel_scrolls_to_highlight = true;
    view->source.is_open &= source_fits_beside(view);
}

void panels_forget_sheet(struct view *view, enum panel panel)
{
    g_clear_pointer(&view->panels.sheets[panel], sheet_destroy);
}

void panels_forget(struct view *view, uint32_t panels)
{
    for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
        if ((panels >> panel & 1) == 0)
            continue;
        panels_forget_sheet(view, panel);
        if (types[panel].slot != NO_JOB)
            jobs_cancel(&view->jobs, types[panel].slot);
    }
    if ((panels & RANGE_PANELS) != 0) {
        g_clear_pointer(&view->panels.diagnosis, diagnosis_unref);
        view->finding = NO_FINDING;
        view->panels.slow_work_confirmed = false;
        view->code.is_outdated = view->source.is_outdated = true;
    }
}

void panels_confirm_slow_work(struct view *view)
{
    panels_forget_sheet(view, sheet_owner(view->panel));
    view->panels.slow_work_confirmed = true;
}

void panels_update(struct view *view)
{
    struct document *document = view_indexed(view);
    const enum panel panel = sheet_owner(view->panel);

    if (document == NULL || (view->pointer.drag == DRAG_SELECT && view->pointer.moved))
        return;
    if (panel_shows_code(panel) || view->source.is_open)
        code_update(view);
    if (view->source.is_open)
        source_update(view);
    if (view->panels.sheets[panel] == NULL && types[panel].make != NULL)
        view->panels.sheets[panel] = types[panel].make(view, document);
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
