/* The panels under the timeline, which describe the active trace. Each panel's sheet is built when
 * the panel is first opened, and kept until the range or the trace changes. */
#ifndef VIEWER_STATE_PANELS_PANELS_H
#define VIEWER_STATE_PANELS_PANELS_H

#include "state/sheet.h"

struct view;

enum panel {
    PANEL_SUMMARY,
    PANEL_THREADS,
    PANEL_SITES,
    PANEL_SPARKS,
    PANEL_GC,
    PANEL_FINDINGS,
    PANEL_PROCESSES,
    PANEL_EVENTS,
    PANEL_MARKS,
    PANEL_SELECTION,
    PANEL_COUNT,
};

/* Sets of panels, with a bit for each. */
enum {
    FIGURE_PANELS = (1 << PANEL_FINDINGS) - 1, /* one job builds all of these */
    RANGE_PANELS = FIGURE_PANELS | 1 << PANEL_FINDINGS,
    ALL_PANELS = (1 << PANEL_COUNT) - 1,
};

struct panels {
    struct sheet *sheets[PANEL_COUNT];
    enum panel before_selection;
    bool slow_work_confirmed; /* the user asked for this range's figures, however slow */
};

const char *panel_name(enum panel panel);

/* The open panel's sheet, or NULL while it is being built. */
struct sheet *panels_sheet(const struct view *view);

void panels_update(struct view *view);
void panels_forget(struct view *view, uint32_t panels);
void panels_confirm_slow_work(struct view *view);

/* An event as the text form has it. */
char *event_text(const ember_trace *trace, const ember_event *event);

#endif
