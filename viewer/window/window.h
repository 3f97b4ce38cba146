/* The window: SDL's events go to the view, and its frames to the screen. */
#ifndef VIEWER_WINDOW_WINDOW_H
#define VIEWER_WINDOW_WINDOW_H

#include "state/view.h"

struct window;

/* `width` and `height` are in points, or 0 to suit the screen. `scale` is 0 to follow the monitor.
 * Fails if there is no display. */
struct window *window_create(uint32_t width, uint32_t height, double scale, GError **error);
void window_destroy(struct window *window);

/* For view_init(), with the window as its `user`. Any thread may call it. */
void window_wake(void *user);

/* Returns when the user quits. */
void window_run(struct window *window, struct view *view);

#endif
