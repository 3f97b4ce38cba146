#include "state/view.h"

#include <inttypes.h>
#include <math.h>

#include "base/escape.h"

enum { LEAST_VISIBLE_NS = 10 };

/* The share of the view's width that is left on each side of an interval that it zooms to. */
#define MARGIN 0.15

void view_init(struct view *view, void (*wake)(void *user), void *user)
{
    *view = (struct view){
        .width = 1600,
        .height = 900,
        .scale = 1,
        .layers = ALL_LAYERS,
        .layout = {.placed = g_array_new(FALSE, FALSE, sizeof(struct placed_track)),
                   .legend_items = g_array_new(FALSE, FALSE, sizeof(struct legend_item))},
        .hotspots = g_array_new(FALSE, FALSE, sizeof(struct hotspot)),
        .visible_ns = LEAST_VISIBLE_NS,
        .panel_open = true,
        .finding = NO_FINDING,
    };
    jobs_init(&view->jobs, wake, user);
    prompt_init(&view->prompt);
    view_lay_out(view);
}

void view_finish(struct view *view)
{
    focus_clear(view);
    panels_forget(view, ALL_PANELS);
    code_forget(view);
    source_reset(&view->source);
    jobs_finish(&view->jobs);
    for (uint32_t i = 0; i < view->document_count; i++)
        document_destroy(view->documents[i]);
    prompt_finish(&view->prompt);
    g_array_unref(view->layout.placed);
    g_array_unref(view->layout.legend_items);
    g_array_unref(view->hotspots);
    g_free(view->code.sought);
    g_free(view->row_filter);
    g_free(view->message);
    g_free(view->export_path);
    g_free(view->copied_text);
}

void view_update(struct view *view)
{
    jobs_collect(&view->jobs, view);
    do {
        documents_analyse(view);
        if (view->panel_open && !view->is_picture)
            panels_update(view);
    } while (jobs_collect(&view->jobs, view));
    view_lay_out(view);
}

struct document *view_document(const struct view *view)
{
    return view->documents[view->active];
}

struct document *view_indexed(const struct view *view)
{
    struct document *document = view_document(view);
    return document != NULL && document->loaded->index != NULL ? document : NULL;
}

void view_activate(struct view *view, uint32_t number)
{
    if (number == view->active)
        return;
    view_forget(view, NULL);
    rows_choose_all(view);
    source_reset(&view->source);
    view->active = number;
}

void view_forget(struct view *view, const struct document *document)
{
    if (document != NULL) {
        jobs_cancel(&view->jobs, JOB_CRITICAL + document->number);
        jobs_cancel(&view->jobs, JOB_SAMPLES + document->number);
        jobs_cancel(&view->jobs, JOB_DIAGNOSIS + document->number);
    }
    view->code.is_outdated = true; /* it may be the trace that the active one is compared with */
    if (document != NULL && document->number != view->active)
        return;
    jobs_cancel(&view->jobs, JOB_SEARCH);
    view->prompt.found = false;
    jobs_cancel(&view->jobs, JOB_SOURCE);
    focus_clear(view);
    code_forget(view);
    panels_forget(view, ALL_PANELS);
}

double view_extent_ns(const struct view *view)
{
    int64_t extent_ns = LEAST_VISIBLE_NS;

    for (uint32_t i = 0; i < view->document_count; i++)
        extent_ns = MAX(extent_ns, view->documents[i]->loaded->elapsed_ns);
    return (double)extent_ns;
}

void view_show(struct view *view, double from_ns, double visible_ns)
{
    const double extent_ns = view_extent_ns(view);

    view->visible_ns = CLAMP(visible_ns, LEAST_VISIBLE_NS, extent_ns);
    view->from_ns = CLAMP(from_ns, 0, extent_ns - view->visible_ns);
}

void view_fit(struct view *view)
{
    view_show(view, 0, view_extent_ns(view));
}

void view_zoom(struct view *view, double factor, double x)
{
    const double time_ns = view_time(view, x);
    const double visible_ns =
        CLAMP(view->visible_ns / factor, LEAST_VISIBLE_NS, view_extent_ns(view));

    view_show(view, time_ns - (time_ns - view->from_ns) / view->visible_ns * visible_ns,
              visible_ns);
}

int64_t view_instant(const struct view *view, double x)
{
    return (int64_t)CLAMP(floor(view_time(view, x)), 0, MIN(view_extent_ns(view), 0x1p62));
}

struct quantity view_time_label(const struct view *view, int64_t time_ns)
{
    return time_label(time_ns, (int64_t)(view->visible_ns / view->layout.plot.w));
}

void view_select(struct view *view, int64_t from_ns, int64_t to_ns)
{
    if (view->selected || from_ns != to_ns)
        panels_forget(view, RANGE_PANELS);
    view->selection = (struct interval){MIN(from_ns, to_ns), MAX(from_ns, to_ns)};
    view->selected = from_ns != to_ns;
}

void view_set_cursor(struct view *view, int64_t time_ns)
{
    view->has_cursor = true;
    view->cursor_ns = time_ns;
    panels_forget(view, 1 << PANEL_EVENTS);
}

struct range view_range(const struct view *view, const struct document *document)
{
    const struct loaded_trace *loaded = document->loaded;

    if (!view->selected)
        return range_whole(loaded->trace);
    return range_of(loaded->trace,
                    loaded->begin_ns + MIN(view->selection.from_ns, loaded->elapsed_ns),
                    loaded->begin_ns + MIN(view->selection.to_ns, loaded->elapsed_ns));
}

void view_reveal(struct view *view, struct document *document, uint32_t series)
{
    struct track *track = (struct track *)document_track_of(document, series);
    if (track == NULL)
        return;

    rows_unfold_to(view, document, track);
    view_lay_out(view);

    const struct placed_track *placed = layout_find_track(&view->layout, track);
    const struct rect *room = &view->layout.scrolled;
    if (placed != NULL && !placed->is_sticky &&
        (placed->y < room->y || placed->y + placed->height > room->y + room->h))
        view->scroll += placed->y - room->y - MAX(0, (room->h - placed->height) / 2);
    view_lay_out(view);
}

static void go_to_time(struct view *view, const struct target *target)
{
    struct document *document = view_document(view);
    const int64_t from_ns = target->time.from_ns - document->loaded->begin_ns;
    const double length_ns = (double)(target->time.to_ns - target->time.from_ns);

    if (length_ns > 0) {
        const double visible_ns = MAX(length_ns / (1 - 2 * MARGIN), LEAST_VISIBLE_NS);
        view_show(view, (double)from_ns - (visible_ns - length_ns) / 2, visible_ns);
    } else if (target->kind != TARGET_EVENT || (double)from_ns < view->from_ns ||
               (double)from_ns > view->from_ns + view->visible_ns) {
        view_show(view, (double)from_ns - view->visible_ns / 2, view->visible_ns);
    }
    if (target->kind == TARGET_EVENT) { /* view_set_cursor() would rebuild the list */
        view->has_cursor = true;
        view->cursor_ns = from_ns;
    } else {
        view_set_cursor(view, from_ns);
    }
    view_reveal(view, document, target->thread);
}

void view_go(struct view *view, const struct target *target)
{
    source_open(view, target->place, target->process);
    switch (target->kind) {
    case TARGET_TIME:
    case TARGET_EVENT:
        go_to_time(view, target);
        break;
    case TARGET_TASK:
        focus_task(view, target->process, target->task, FOCUS_ZOOM);
        break;
    case TARGET_FINDING:
        view_select_finding(view, target->finding);
        break;
    case TARGET_FINDING_CODE:
        view_select_finding(view, target->finding);
        code_choose(view, CODE_LOST);
        panels_show(view, PANEL_FLAME);
        break;
    case TARGET_COMPUTE:
        panels_confirm_slow_work(view);
        break;
    default:
        break;
    }
}

void view_set_message(struct view *view, const char *format, ...)
{
    va_list arguments;

    g_free(view->message);
    va_start(arguments, format);
    view->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
}

static void append_rows(GString *title, const struct view *view)
{
    uint32_t pinned = 0;

    for (guint i = 0; i < view->layout.placed->len; i++)
        pinned += layout_at(&view->layout, i)->track != NULL &&
                  layout_at(&view->layout, i)->track->user.pinned;
    if (view->sorts_rows)
        g_string_append(title, ", sorted");
    if (pinned > 0)
        g_string_append_printf(title, ", %u pinned", pinned);
    if (view->layout.hidden_rows > 0)
        g_string_append_printf(title, ", %u hidden", view->layout.hidden_rows);
}

static void append_code(GString *title, const struct view *view)
{
    const struct code *code = &view->code;

    if (view->finding != NO_FINDING)
        g_string_append_printf(title, ", finding %u", view->finding + 1);
    if (view->panel_open && panel_shows_code(view->panel) && code_is_ready(view) &&
        code->profile->why_empty == NULL) {
        g_string_append_printf(title, ", %s", code->profile->subject.text);
        if (code->top != 0)
            g_string_append_printf(title, ", in %s",
                                   label_of("%s", code_top_function(code)->name).text);
        if (code->shows_callers)
            g_string_append_printf(
                title, ", callers of %s",
                label_of("%s", code->callee.name != NULL ? code->callee.name : "all").text);
    }
    if (view->source.is_open && source_listing(&view->source) != NULL)
        g_string_append_printf(
            title, ", at %s",
            line_label((ember_site_info){"", view->source.file, view->source.line}).text);
}

char *view_title(const struct view *view)
{
    const struct document *document = view_document(view);
    if (document == NULL)
        return g_strdup("emberline");

    g_autoptr(GString) title = g_string_new(document->name);
    g_string_append_printf(
        title, ": %s to %s", view_time_label(view, (int64_t)view->from_ns).text,
        view_time_label(view, (int64_t)MIN(view->from_ns + view->visible_ns, 0x1p62)).text);
    if (view->selected)
        g_string_append_printf(title, ", selected %s to %s",
                               view_time_label(view, view->selection.from_ns).text,
                               view_time_label(view, view->selection.to_ns).text);
    if (view->has_cursor)
        g_string_append_printf(title, ", cursor at %s", time_label(view->cursor_ns, 1).text);
    append_rows(title, view);
    append_code(title, view);
    if (view->focus.life != NULL && task_id_is_short(view->focus.life->task.id))
        g_string_append_printf(title, ", task %" PRIu64, view->focus.life->task.id);
    g_string_append(title,
                    document->loaded->index != NULL ? " - emberline" : " (indexing) - emberline");
    return escape_for_display(title->str);
}
