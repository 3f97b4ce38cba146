/* The focus is the task, wait, span or command that the user has selected in the active trace. A
 * background job looks up its details, which fill the Selection panel and give the arrows on the
 * timeline. */
#ifndef VIEWER_STATE_FOCUS_H
#define VIEWER_STATE_FOCUS_H

#include "state/actions.h"
#include "state/labels.h"
#include "state/loaded_trace.h"
#include "state/sheet.h"
#include "timeline/task_life.h"

struct document;

/* An instant on a thread, in the trace's own time. */
struct thread_instant {
    int64_t time_ns;
    uint32_t thread;
};

struct arrow {
    struct thread_instant from, to;
    struct label label;
};

/* All zero means that nothing is selected. */
struct focus {
    struct sheet *sheet;
    GArray *arrows;
    struct target extent;
    struct task_life *life; /* of the selected task; NULL if `bar` is selected instead */
    struct bar bar;
    const struct command_bar *command; /* if that is selected instead of both */
};

/* What selecting something does to the view: whether it zooms there, and whether it keeps the open
 * panel or turns to the Selection panel. */
enum focus_move {
    FOCUS_IN_PLACE,
    FOCUS_KEEP_PANEL,
    FOCUS_ZOOM,
    FOCUS_ZOOM_KEEP_PANEL,
};

void focus_task(struct view *view, uint32_t process, uint64_t id, enum focus_move move);
void focus_bar(struct view *view, const struct bar *bar, enum focus_move move);
/* Selects a command's bar, unfolds its threads, and makes the profile theirs. */
void focus_command(struct view *view, uint32_t bar, enum focus_move move);
/* Moves the focus to a task's parent, its first child, or the next or previous task of its site. */
void focus_step(struct view *view, enum action action);
void focus_clear(struct view *view);

/* Given a focus with its `life` or its `bar`, these fill in the sheet, the arrows and the extent.
 * They run on a job's thread (panels/selection.c). */
bool selection_describe_task(struct focus *focus, struct loaded_trace *loaded,
                             const struct progress *progress, GError **error);
bool selection_describe_bar(struct focus *focus, const struct loaded_trace *loaded,
                            const struct progress *progress, GError **error);

void selection_describe_command(struct focus *focus, const struct document *document, uint32_t bar);

/* Starts to find the critical path of each trace that lacks it, if it is to be highlighted or the
 * trace has a chart of commands (critical.c). */
void critical_update(struct view *view);

#endif
