/* The view is everything that the window shows, as plain data. Input changes it through actions.h
 * and pointer.h, and draw/ turns it into pixels. Only one thread may use a view.
 *
 * Times in a view count from the start of each trace, so that several traces share one axis. The
 * times of events, which are called a trace's own times, may start anywhere. */
#ifndef VIEWER_STATE_VIEW_H
#define VIEWER_STATE_VIEW_H

#include "state/actions.h"
#include "state/code.h"
#include "state/diagnosis.h"
#include "state/focus.h"
#include "state/jobs.h"
#include "state/layout.h"
#include "state/panels/panels.h"
#include "state/pointer.h"
#include "state/prompt.h"
#include "state/rows.h"
#include "state/source.h"

enum overlay { OVERLAY_NONE, OVERLAY_HELP, OVERLAY_TRACKS, OVERLAY_PROMPT };

/* Something to click, as the last redraw placed it. Where two overlap, the later is on top. */
struct hotspot {
    struct rect rect;
    enum action action;
    uint32_t argument;
};

struct view {
    struct document *documents[MAX_DOCUMENTS];
    uint32_t document_count;
    uint32_t active; /* the document that panels, searches and bookmarks apply to */
    struct jobs jobs;
    bool follows;

    double width, height, scale;
    bool is_picture; /* drawn for a file: with a title, and nothing to click */
    enum theme theme;
    uint32_t layers;
    bool highlights_critical;
    bool sorts_rows;                           /* by busy time */
    char *row_filter;                          /* or NULL */
    uint32_t site_colour_owners[SITE_COLOURS]; /* by colour: a hash of the site that has it, or 0 */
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
    double panel_height;                       /* 0 for the default */
    double panel_scroll, panel_content_height; /* the second as it was last drawn */
    bool panel_scrolls_to_highlight;           /* at the next redraw */
    struct panels panels;
    uint32_t finding; /* the selected one of view_diagnosis(), or NO_FINDING */
    struct code code;
    struct source source;

    enum overlay overlay;
    struct prompt prompt;
    struct pointer pointer;
    char *message; /* until the next key or click, or NULL */

    /* Requests to the window, which carries them out and clears them. */
    char *export_path, *copied_text;
    bool quits;
};

/* `wake` is as in struct jobs. */
void view_init(struct view *view, void (*wake)(void *user), void *user);
void view_finish(struct view *view);

/* Collects finished jobs, starts those that are needed, and lays the view out. Call it before each
 * redraw. Without `wake`, it returns only when every job is done. */
void view_update(struct view *view);
void view_lay_out(struct view *view);

/* The active document, or NULL if there is none. view_indexed() is also NULL until it has its
 * index. */
struct document *view_document(const struct view *view);
struct document *view_indexed(const struct view *view);
void view_activate(struct view *view, uint32_t number);

/* Drops the focus, panels and jobs that came from a document's trace. NULL means the active one. */
void view_forget(struct view *view, const struct document *document);

static inline bool view_shows(const struct view *view, enum layer layer)
{
    return (view->layers >> layer & 1) != 0;
}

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

/* A bar that nests deeper than the lanes go is drawn over the last lane, if it is wide enough.
 * Returns whether it is. */
static inline bool view_shows_deep_bar(const struct view *view, const struct bar *bar)
{
    return (double)(bar->to_ns - bar->from_ns) * view->layout.plot.w >= 4 * view->visible_ns;
}

/* How many columns of pixels show one sample, at the least. */
static inline uint32_t view_sample_columns(const struct view *view)
{
    return (uint32_t)(3 * view->scale + 0.5);
}

/* The whole nanosecond at x, or the nearest end of the traces. */
int64_t view_instant(const struct view *view, double x);

/* Formats an instant with as many digits as one pixel resolves. */
struct quantity view_time_label(const struct view *view, int64_t time_ns);

/* Selects a range of time. Equal ends clear the selection. */
void view_select(struct view *view, int64_t from_ns, int64_t to_ns);
void view_set_cursor(struct view *view, int64_t time_ns);

/* The selected range, or else the whole trace, in the document's own times. */
struct range view_range(const struct view *view, const struct document *document);

/* view_go() moves to a place in the active trace. view_reveal() unfolds and scrolls until a series
 * is in sight. */
void view_go(struct view *view, const struct target *target);
void view_reveal(struct view *view, struct document *document, uint32_t series);

void view_set_message(struct view *view, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For the window's title bar. */
char *view_title(const struct view *view);

#endif
