/* All that the window shows, as plain state. Input changes it through actions.h and pointer.h, and
 * drawing is a function of it. One thread uses a view.
 *
 * Times here are from the start of each trace, so that several share the axis. */
#ifndef VIEWER_STATE_VIEW_H
#define VIEWER_STATE_VIEW_H

#include "state/actions.h"
#include "state/focus.h"
#include "state/jobs.h"
#include "state/layout.h"
#include "state/panels/panels.h"
#include "state/pointer.h"
#include "state/prompt.h"

enum overlay { OVERLAY_NONE, OVERLAY_HELP, OVERLAY_TRACKS, OVERLAY_PROMPT };

/* Something to click, as the last frame drew it. The later of two is on top. */
struct hotspot {
    struct rect rect;
    enum action action;
    uint32_t argument;
};

struct view {
    struct document *documents[MAX_DOCUMENTS];
    uint32_t document_count;
    uint32_t active; /* the one that panels, searches and bookmarks are of */
    struct jobs jobs;
    bool follows;

    double width, height, scale;
    bool is_picture; /* with a title, and nothing to click */
    enum theme theme;
    uint32_t layers;
    bool highlights_critical;
    uint32_t site_colour_owners[SITE_COLOURS]; /* a hash of the site that took each ink, or 0 */
    struct layout layout;
    GArray *hotspots;

    double from_ns, visible_ns;
    double scroll;
    bool has_cursor, selected;
    int64_t cursor_ns;
    struct interval selection;
    struct focus focus;

    enum panel panel;
    bool panel_open;
    double panel_height; /* 0 for the default */
    double panel_scroll;
    bool panel_scrolls_to_highlight; /* the next frame scrolls to its lit row */
    struct panels panels;

    enum overlay overlay;
    struct prompt prompt;
    struct pointer pointer;
    char *message; /* until the next key or click, or NULL */

    /* For the window to do, and to clear. */
    char *export_path, *copied_text;
    bool quits;
};

/* `wake` is as in struct jobs. */
void view_init(struct view *view, void (*wake)(void *user), void *user);
void view_finish(struct view *view);

/* Takes in what jobs have done, starts those that are needed, and lays out. Call it before each
 * frame. Without `wake`, it returns when there is nothing left to do. */
void view_update(struct view *view);
void view_lay_out(struct view *view);

/* NULL if there is none; the second also while it is being indexed. */
struct document *view_document(const struct view *view);
struct document *view_indexed(const struct view *view);
void view_activate(struct view *view, uint32_t number);

/* Drops all that was worked out from a document's trace. */
void view_forget(struct view *view, const struct document *document);

double view_extent_ns(const struct view *view); /* of the longest trace */
void view_show(struct view *view, double from_ns, double visible_ns);
void view_fit(struct view *view);
void view_zoom(struct view *view, double factor, double x); /* the time at x stays there */

static inline double view_x(const struct view *view, double time_ns)
{
    return view->layout.plot.x + (time_ns - view->from_ns) / view->visible_ns * view->layout.plot.w;
}

static inline double view_time(const struct view *view, double x)
{
    return view->from_ns + (x - view->layout.plot.x) / view->layout.plot.w * view->visible_ns;
}

/* Whether a bar that has no lane is wide enough to show in the last lane of its stack. */
static inline bool view_shows_deep_bar(const struct view *view, const struct bar *bar)
{
    return (double)(bar->to_ns - bar->from_ns) * view->layout.plot.w >= 4 * view->visible_ns;
}

/* The whole nanosecond at x, or the nearest end of the traces. */
int64_t view_instant(const struct view *view, double x);

/* An instant, to the digit that a pixel can tell. */
struct quantity view_time_label(const struct view *view, int64_t time_ns);

/* An empty stretch selects nothing. */
void view_select(struct view *view, int64_t from_ns, int64_t to_ns);
void view_set_cursor(struct view *view, int64_t time_ns);

/* The selection or else all, in the times of a document's events. */
struct range view_range(const struct view *view, const struct document *document);

/* Goes to a place in the active trace. */
void view_go(struct view *view, const struct target *target);
void view_reveal(struct view *view, const struct document *document, uint32_t series);

void view_set_message(struct view *view, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For the window's title bar. */
char *view_title(const struct view *view);

#endif
