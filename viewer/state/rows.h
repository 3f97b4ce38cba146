/* The user's controls over rows: which are listed and in what order, and whose threads the profile
 * is of. */
#ifndef VIEWER_STATE_ROWS_H
#define VIEWER_STATE_ROWS_H

#include "state/layout.h"

/* Fills in layout.placed, from the top and without any sizes, and counts the rows that are hidden.
 * The tracks that stay in view come first. */
void rows_list(struct view *view);

/* Whether a track can be pinned and hidden. */
static inline bool track_has_controls(const struct track *track)
{
    return track != NULL && track->kind != TRACK_HEADING && track->kind > TRACK_MARKS;
}

/* `placed` is a place in layout.placed. */
void rows_pin(struct view *view, uint32_t placed);
void rows_hide(struct view *view, uint32_t placed);

void rows_toggle_sort(struct view *view);
void rows_filter(struct view *view, const char *text); /* by name or command line; may be empty */
void rows_show_all(struct view *view);                 /* undoes hiding and filtering */

/* Unfolds whatever a series' row is folded under, and undoes whatever hides it. */
void rows_unfold_to(struct view *view, struct document *document, struct track *track);

/* Shows the rows of the command that a process is part of, if they are folded under its bar. */
void rows_show_command(struct document *document, uint32_t process);

/* These choose the threads of the profile, in the active trace. rows_toggle_choice() adds a row's
 * threads, or takes them out. */
void rows_toggle_choice(struct view *view, const struct track *track);
void rows_choose_command(struct view *view, uint32_t bar);
void rows_choose_all(struct view *view);

/* "worker 2" or "3 threads"; empty if all are chosen. */
struct label rows_choice_label(const struct document *document);

#endif
