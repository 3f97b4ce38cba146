/* Saves a drawing as a PNG, SVG or PDF file, by the path's ending. The file appears whole or not at
 * all, and replaces only an earlier picture of emberline's. */
#ifndef VIEWER_DRAW_PICTURE_H
#define VIEWER_DRAW_PICTURE_H

#include "draw/canvas.h"

enum { PICTURE_MOST_PIXELS = 16384 }; /* along a side */

struct picture_tooltips;

struct picture {
    double width, height; /* in points */
    double scale;
    enum theme theme;
    const char *const *inputs; /* the traces that it is made from, and then NULL */

    /* `draw` calls canvas_begin() and canvas_end() itself. `add_tooltips` may be NULL, and is
     * called only for an SVG file. */
    void (*draw)(void *user, struct canvas *canvas, const struct picture *picture,
                 cairo_surface_t *surface);
    void (*add_tooltips)(void *user, struct picture_tooltips *tooltips);
    void *user;
};

/* Gives a rectangle a text of any bytes, which a browser shows when the pointer rests there. */
void picture_add_tooltip(struct picture_tooltips *tooltips, struct rect rect, const char *text);

/* Fails with ERROR_USAGE unless the path has one of the three endings. */
bool picture_check_path(const char *path, GError **error);
bool picture_save(const struct picture *picture, const char *path, GError **error);

#endif
