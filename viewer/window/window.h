/* The window. It passes SDL's events to the view, and draws the view on the screen when it
 * changes. */
#ifndef VIEWER_WINDOW_WINDOW_H
#define VIEWER_WINDOW_WINDOW_H

#include "state/view.h"

struct window;

/* `width` and `height` are in points, or 0 to suit the screen. `scale` is 0 to follow the monitor.
 * Fails if there is no display. */
struct window *window_create(uint32_t width, uint32_t height, double scale, GError **error);
void window_destroy(struct window *window);

/* Asks for a redraw. Pass it to view_init(), with the window as `user`. Any thread may call it. */
void window_wake(void *user);

/* Returns when the user quits. */
void window_run(struct window *window, struct view *view);

#endif
