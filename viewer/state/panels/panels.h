/* The panels under the timeline, which describe the active trace. Each panel's sheet is built when
 * the panel is first opened, and kept until the range or the trace changes. */
#ifndef VIEWER_STATE_PANELS_PANELS_H
#define VIEWER_STATE_PANELS_PANELS_H

#include "state/sheet.h"

struct diagnosis;
struct view;

enum panel {
    PANEL_FINDINGS,
    PANEL_FLAME,
    PANEL_FUNCTIONS,
    PANEL_WAITS,
    PANEL_SUMMARY,
    PANEL_THREADS,
    PANEL_SITES,
    PANEL_SPARKS,
    PANEL_GC,
    PANEL_PROCESSES,
    PANEL_EVENTS,
    PANEL_MARKS,
    PANEL_SELECTION,
    PANEL_COUNT,
};

/* Sets of panels, with a bit for each. */
enum {
    RANGE_PANELS = (1 << PANEL_PROCESSES) - 1, /* these are of the selected range */
    ALL_PANELS = (1 << PANEL_COUNT) - 1,
};

struct panels {
    struct sheet *sheets[PANEL_COUNT];
    struct diagnosis *diagnosis; /* of the selected range, or NULL */
    enum panel before_selection;
    bool slow_work_confirmed; /* the user asked for this range's figures, however slow */
};

const char *panel_name(enum panel panel);

/* Whether a panel has a tab. One with nothing to say of the active trace has none. */
bool panel_is_offered(const struct view *view, enum panel panel);

/* Whether a panel shows the profile of state/code.h. */
static inline bool panel_shows_code(enum panel panel)
{
    return panel == PANEL_FLAME || panel == PANEL_FUNCTIONS;
}

/* The open panel's sheet, or NULL while it is being built. The flame graph's is that of the
 * functions. */
struct sheet *panels_sheet(const struct view *view);

void panels_show(struct view *view, enum panel panel);
void panels_update(struct view *view);
void panels_confirm_slow_work(struct view *view);

/* panels_forget() drops sheets and all that they were made from. panels_forget_sheet() has one
 * made again from the same. */
void panels_forget(struct view *view, uint32_t panels);
void panels_forget_sheet(struct view *view, enum panel panel);

/* An event as the text form has it. */
char *event_text(const ember_trace *trace, const ember_event *event);

#endif
