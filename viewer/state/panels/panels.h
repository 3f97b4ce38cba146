/* The panels, which are of the active trace. Each is a sheet, made when it is first looked at. */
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
    FIGURE_PANELS = (1 << PANEL_FINDINGS) - 1, /* from one summary */
    RANGE_PANELS = FIGURE_PANELS | 1 << PANEL_FINDINGS,
    ALL_PANELS = (1 << PANEL_COUNT) - 1,
};

struct panels {
    struct sheet *sheets[PANEL_COUNT];
    enum panel before_selection;
    bool slow_work_confirmed; /* on the figures of this range, however long they take */
};

const char *panel_name(enum panel panel);

/* The open panel's, or NULL while it is being made. */
struct sheet *panels_sheet(const struct view *view);

void panels_update(struct view *view);
void panels_forget(struct view *view, uint32_t panels);
void panels_confirm_slow_work(struct view *view);

/* An event as the text form has it. */
char *event_text(const ember_trace *trace, const ember_event *event);

#endif
