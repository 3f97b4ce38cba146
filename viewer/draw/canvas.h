/* Shapes and text in a theme's inks, on any cairo surface. Places are in points, and edges are
 * moved to whole pixels, so that they are sharp at any scale. */
#ifndef VIEWER_DRAW_CANVAS_H
#define VIEWER_DRAW_CANVAS_H

#include <pango/pangocairo.h>

#include "draw/theme.h"
#include "state/layout.h"

enum { TILE = 24 }; /* a weave repeats after so many pixels, at any scale */

enum font { FONT_BODY, FONT_SMALL, FONT_BOLD, FONT_CODE, FONT_TITLE, FONT_COUNT };
enum align { ALIGN_LEFT, ALIGN_CENTRE, ALIGN_RIGHT };

struct pen {
    enum font font;
    uint32_t colour;
    enum align align;
};

struct pixel_box {
    int32_t left, top, right, bottom; /* in pixels */
};

/* All zero is ready for canvas_begin(). It keeps laid-out text from one frame to the next. */
struct canvas {
    cairo_t *cairo;
    double scale;
    enum theme theme;
    struct pixel_box clip;
    uint32_t tiles[COLOUR_COUNT][TILE][TILE];

    /* Thousands of small rectangles are too slow through cairo, so an image is written directly. */
    uint32_t *pixels;
    size_t stride; /* in pixels */

    PangoContext *pango;
    GHashTable *texts[FONT_COUNT];
};

void canvas_begin(struct canvas *canvas, cairo_surface_t *surface, double scale, enum theme theme);
void canvas_end(struct canvas *canvas);
void canvas_finish(struct canvas *canvas);

/* Replaces the last, which is empty at first. */
void canvas_clip(struct canvas *canvas, struct rect rect);
void canvas_use(const struct canvas *canvas, uint32_t colour, double opacity);

/* What is not empty covers a pixel at least. */
void canvas_fill(const struct canvas *canvas, struct rect rect, uint32_t colour);
void canvas_tint(const struct canvas *canvas, struct rect rect, uint32_t colour, double opacity);
void canvas_outline(const struct canvas *canvas, struct rect rect, uint32_t colour, double width);

/* With round corners. The border may be INK_NONE. */
void canvas_card(const struct canvas *canvas, struct rect rect, uint32_t colour, uint32_t border);

/* Shares of a rectangle's height, stacked from its bottom in each column of pixels. */
struct stacked_area {
    const float *shares; /* for each column, one for each layer; past 1 in all, they are cut */
    const uint8_t *colours;
    uint32_t part_count;
};

void canvas_stacked_area(const struct canvas *canvas, struct rect rect,
                         const struct stacked_area *area);

/* One line of any bytes, centred on y and cut to `width`. These return its width (text.c). */
double canvas_text(struct canvas *canvas, struct pen pen, double x, double y, double width,
                   const char *text);
double canvas_measure(struct canvas *canvas, enum font font, const char *text);

/* Wrapped text from its top, and its height. With INK_NONE, it is only measured. */
double canvas_prose(struct canvas *canvas, struct pen pen, double x, double y, double width,
                    const char *text);

#endif
