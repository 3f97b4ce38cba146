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
    };
    jobs_init(&view->jobs, wake, user);
    prompt_init(&view->prompt);
    view_lay_out(view);
}

void view_finish(struct view *view)
{
    focus_clear(view);
    panels_forget(view, ALL_PANELS);
    jobs_finish(&view->jobs);
    for (uint32_t i = 0; i < view->document_count; i++)
        document_destroy(view->documents[i]);
    prompt_finish(&view->prompt);
    g_array_unref(view->layout.placed);
    g_array_unref(view->layout.legend_items);
    g_array_unref(view->hotspots);
    g_free(view->message);
    g_free(view->export_path);
    g_free(view->copied_text);
}

void view_update(struct view *view)
{
    jobs_collect(&view->jobs, view);
    do {
        if (view->panel_open && !view->is_picture)
            panels_update(view);
        if (view->highlights_critical)
            critical_update(view);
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
    view->active = number;
}

void view_forget(struct view *view, const struct document *document)
{
    if (document != NULL)
        jobs_cancel(&view->jobs, JOB_CRITICAL + document->number);
    if (document != NULL && document->number != view->active)
        return;
    jobs_cancel(&view->jobs, JOB_SEARCH);
    view->prompt.found = false;
    focus_clear(view);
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

void view_reveal(struct view *view, const struct document *document, uint32_t series)
{
    struct track *track = (struct track *)document_track_of(document, series);
    if (track == NULL)
        return;

    struct track *heading = track;
    while (heading->grouped)
        heading--;
    heading->toggled = heading->folded;
    view_lay_out(view);

    const struct placed_track *placed = layout_find_track(&view->layout, track);
    const struct rect *room = &view->layout.tracks;
    if (placed != NULL && (placed->y < room->y || placed->y + placed->height > room->y + room->h))
        view->scroll += placed->y - room->y - MAX(0, (room->h - placed->height) / 2);
    view_lay_out(view);
}

static void go_to_time(struct view *view, const struct target *target)
{
    const struct document *document = view_document(view);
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
    if (target->kind == TARGET_TASK)
        focus_task(view, target->process, target->task, FOCUS_ZOOM);
    else if (target->kind == TARGET_COMPUTE)
        panels_confirm_slow_work(view);
    else if (target->kind != TARGET_NONE)
        go_to_time(view, target);
}

void view_set_message(struct view *view, const char *format, ...)
{
    va_list arguments;

    g_free(view->message);
    va_start(arguments, format);
    view->message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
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
    if (view->focus.life != NULL)
        g_string_append_printf(title, ", task %" PRIu64, view->focus.life->task.id);
    g_string_append(title,
                    document->loaded->index != NULL ? " - emberline" : " (indexing) - emberline");
    return escape_for_display(title->str);
}
