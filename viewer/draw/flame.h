/* Draws a flame graph: into any rectangle of a canvas, or as a whole picture. */
#ifndef VIEWER_DRAW_FLAME_H
#define VIEWER_DRAW_FLAME_H

#include "analysis/profile/profile.h"
#include "draw/picture.h"
#include "state/flame.h"

/* In points. A lower row has no room for its names. */
enum { FLAME_ROW_HEIGHT = 19, FLAME_LEAST_ROW_HEIGHT = 14 };

/* `top_row` is where the first row goes, and the others follow below it. The canvas's clip decides
 * how many show, so a caller scrolls by moving `top_row` up. */
void flame_draw(struct canvas *canvas, const struct flame *flame, struct rect top_row);

/* Where flame_draw() puts a box, for a hit test. */
struct rect flame_box_rect(const struct flame_box *box, struct rect top_row);

/* One line that says what the colours of a flame graph's boxes mean, centred on y. */
void flame_draw_legend(struct canvas *canvas, const struct flame *flame, double x, double y);

/* Saves a profile that has some time in it (flame_picture.c). Of `picture`, the caller sets the
 * size, scale, theme and inputs. A height of 0 means as high as the stacks need. */
bool flame_save_picture(const struct profile *profile, const char *title, struct picture picture,
                        const char *path, GError **error);

#endif
