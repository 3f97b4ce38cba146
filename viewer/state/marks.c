/* Bookmarks, and the marks that a program set, which serve as bookmarks too. */
#include "state/view.h"

enum { SNAP_POINTS = 6, FLAG_POINTS = 80 };

static void save(struct view *view, const struct document *document)
{
    g_autoptr(GError) error = NULL;

    panels_forget(view, 1 << PANEL_MARKS);
    if (!bookmarks_save(document, &error))
        view_set_message(view, "The bookmarks could not be saved: %s", error->message);
}

void marks_add(struct view *view, const char *name)
{
    const struct document *document = view_document(view);

    if (!view->has_cursor)
        view_set_cursor(view, view_instant(view, view->layout.plot.x + view->layout.plot.w / 2));
    bookmarks_add(document->bookmarks, view->cursor_ns,
                  name[0] != '\0' ? name : view_time_label(view, view->cursor_ns).text);
    save(view, document);
}

void marks_remove(struct view *view)
{
    const struct document *document = view_document(view);

    for (guint i = 0; view->has_cursor && i < document->bookmarks->len; i++) {
        if (g_array_index(document->bookmarks, struct bookmark, i).time_ns == view->cursor_ns) {
            g_array_remove_index(document->bookmarks, i);
            save(view, document);
            return;
        }
    }
    view_set_message(view, "There is no bookmark at the cursor. Click one first.");
}

/* The nearest mark or bookmark after a time, or before it. Its name is NULL if there is none. */
static struct bookmark mark_beyond(const struct document *document, int64_t time_ns, bool backwards)
{
    const struct index *index = document->viewport.index;
    const guint own = document->bookmarks->len;
    struct bookmark nearest = {0};

    for (guint i = 0; i < own + index->part[PART_MARKS]->len; i++) {
        const struct index_mark *mark =
            i < own ? NULL : index_at(index, PART_MARKS, struct index_mark, i - own);
        const struct bookmark next =
            mark == NULL ? g_array_index(document->bookmarks, struct bookmark, i)
                         : (struct bookmark){mark->time_ns - document->loaded->begin_ns,
                                             (char *)index_text(index, mark->text)};
        if ((backwards ? next.time_ns < time_ns : next.time_ns > time_ns) &&
            (nearest.name == NULL ||
             (backwards ? next.time_ns > nearest.time_ns : next.time_ns < nearest.time_ns)))
            nearest = next;
    }
    return nearest;
}

void marks_step(struct view *view, bool backwards)
{
    const struct document *document = view_document(view);
    const int64_t edge_ns = backwards ? INT64_MAX : -1;
    struct bookmark mark =
        mark_beyond(document, view->has_cursor ? view->cursor_ns : edge_ns, backwards);

    if (mark.name == NULL)
        mark = mark_beyond(document, edge_ns, backwards);
    if (mark.name == NULL) {
        view_set_message(view, "The trace has no marks or bookmarks. B adds one.");
        return;
    }
    view_show(view, (double)mark.time_ns - view->visible_ns / 2, view->visible_ns);
    view_set_cursor(view, mark.time_ns);
    view_set_message(view, "%s: %s", time_label(mark.time_ns, 1).text, mark.name);
}

void marks_snap(struct view *view)
{
    const double x = view_x(view, (double)view->cursor_ns);
    const struct bookmark mark =
        mark_beyond(view_document(view), view_instant(view, x + SNAP_POINTS) + 1, true);

    if (mark.name != NULL && view_x(view, (double)mark.time_ns) > x - FLAG_POINTS) {
        view_set_cursor(view, mark.time_ns);
        view_set_message(view, "%s: %s", time_label(mark.time_ns, 1).text, mark.name);
    }
}
