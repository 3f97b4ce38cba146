/* Draws a view. The same code draws the window and every kind of picture. */
#ifndef VIEWER_DRAW_DRAW_H
#define VIEWER_DRAW_DRAW_H

#include "draw/canvas.h"
#include "state/view.h"

/* Draws the view as it was last laid out. This also changes the view: it lists the hotspots, and
 * keeps the panel's scrolling within bounds. The surface must be the view's size times its
 * scale. */
void view_draw(struct view *view, struct canvas *canvas, cairo_surface_t *surface);

/* Saves the timeline as it is in view, by picture_save(). */
bool view_save_picture(struct view *view, const char *path, GError **error);

#endif
