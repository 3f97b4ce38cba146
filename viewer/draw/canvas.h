/* Draws shapes and text on any cairo surface, in the colour roles of a theme. Positions are in
 * points. Edges are moved to whole pixels, so that they are sharp at any scale. */
#ifndef VIEWER_DRAW_CANVAS_H
#define VIEWER_DRAW_CANVAS_H

#include <pango/pangocairo.h>

#include "draw/theme.h"
#include "state/layout.h"

enum { TILE = 24 }; /* every fill pattern repeats after this many pixels */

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

/* A zeroed canvas is ready for canvas_begin(). Reuse it between redraws, as it caches laid-out
 * text. canvas_end() ends one redraw, and canvas_finish() frees the cache. */
struct canvas {
    cairo_t *cairo;
    double scale;
    enum theme theme;
    struct pixel_box clip;
    uint32_t tiles[COLOUR_COUNT][TILE][TILE];

    /* The surface's pixels, or NULL for SVG and PDF. Rectangles are written to them directly,
     * because thousands of small ones are too slow through cairo. */
    uint32_t *pixels;
    size_t stride; /* in pixels */

    PangoContext *pango;
    GHashTable *texts[FONT_COUNT];
};

void canvas_begin(struct canvas *canvas, cairo_surface_t *surface, double scale, enum theme theme);
void canvas_end(struct canvas *canvas);
void canvas_finish(struct canvas *canvas);

/* Replaces the clip rectangle. It is empty after canvas_begin(), so nothing is drawn until this
 * call. */
void canvas_clip(struct canvas *canvas, struct rect rect);
/* Sets cairo's source, for a caller that draws a path itself. */
void canvas_use(const struct canvas *canvas, uint32_t colour, double opacity);

/* A rectangle that is not empty always covers at least one pixel. canvas_tint() is translucent. */
void canvas_fill(const struct canvas *canvas, struct rect rect, uint32_t colour);
void canvas_tint(const struct canvas *canvas, struct rect rect, uint32_t colour, double opacity);
void canvas_outline(const struct canvas *canvas, struct rect rect, uint32_t colour, double width);

/* Fills a rectangle with round corners. The border may be COLOUR_NONE. */
void canvas_card(const struct canvas *canvas, struct rect rect, uint32_t colour, uint32_t border);

/* A stacked area chart. Each column of pixels has `part_count` shares of the rectangle's height,
 * stacked from the bottom. */
struct stacked_area {
    const float *shares; /* column by column; what exceeds a sum of 1 is cut off */
    const uint8_t *colours;
    uint32_t part_count;
};

void canvas_stacked_area(const struct canvas *canvas, struct rect rect,
                         const struct stacked_area *area);

/* canvas_text() draws one line, centred on y and cut to `width`. The text may hold any bytes. Both
 * functions return the width that it takes (text.c). */
double canvas_text(struct canvas *canvas, struct pen pen, double x, double y, double width,
                   const char *text);
double canvas_measure(struct canvas *canvas, enum font font, const char *text);

/* Draws wrapped text with its top at y, and returns its height. With COLOUR_NONE it only
 * measures. */
double canvas_prose(struct canvas *canvas, struct pen pen, double x, double y, double width,
                    const char *text);

/* Draws wrapped text halfway down a rectangle. What does not fit gives way to an ellipsis. */
void canvas_paragraph(struct canvas *canvas, struct pen pen, struct rect rect, const char *text);

#endif
