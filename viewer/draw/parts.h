/* The functions that draw each part of a view. Only this folder includes this header. */
#ifndef VIEWER_DRAW_PARTS_H
#define VIEWER_DRAW_PARTS_H

#include "draw/draw.h"

enum { MAX_AREA_PARTS = 16, TOOLTIP_LINES = 16, MARGIN = 10 };

struct tooltip_line {
    struct label text;
    struct quantity value;
    uint32_t colour; /* of the swatch beside it, or COLOUR_NONE */
    enum font font;
};

/* The state of one redraw. */
struct painter {
    struct view *view;
    const struct layout *layout;
    struct canvas *canvas;

    struct columns columns;
    float *shares; /* scratch space for a stacked area as wide as the plot */

    /* What the pointer is on. The code that draws that track also fills in the tooltip. */
    struct hit hit;
    uint32_t hit_column;
    struct tooltip_line tooltip[TOOLTIP_LINES];
    uint32_t tooltip_count;

    double highlighted_y; /* of the panel's highlighted row, to scroll to it */
};

static inline bool painter_shows(const struct painter *painter, enum layer layer)
{
    return (painter->view->layers >> layer & 1) != 0;
}

/* The x of a time in a document's own times. It is clamped, as cairo fails on huge coordinates. */
static inline double painter_x(const struct painter *painter, const struct document *document,
                               int64_t time_ns)
{
    const double x = view_x(painter->view, (double)(time_ns - document->loaded->begin_ns));
    return CLAMP(x, -1e5, 1e5);
}

static inline struct rect painter_columns(const struct painter *painter, uint32_t first,
                                          uint32_t end, double y, double height)
{
    const double scale = painter->view->scale;

    return (struct rect){painter->layout->plot.x + first / scale, y, (end - first) / scale, height};
}

/* Divides the visible time into painter->columns, one for each pixel, and empties them. */
void painter_reset_columns(struct painter *painter, const struct document *document);

/* Adds a hotspot, and returns whether the pointer is on it. */
bool painter_hotspot(struct painter *painter, struct rect rect, enum action action,
                     uint32_t argument);

/* Adds a line to the tooltip, with `value` at its right, which may be empty (tooltip.c). */
void tooltip_add(struct painter *painter, enum font font, uint32_t colour, const char *text,
                 const char *value);
void draw_tooltip(struct painter *painter);

void draw_axis(struct painter *painter); /* axis.c */
void draw_grid(struct painter *painter);
void draw_cursor(struct painter *painter); /* and the selection */

void draw_tracks(struct painter *painter);                                 /* tracks.c */
void draw_row(struct painter *painter, const struct placed_track *placed); /* rows.c */
void draw_lanes(struct painter *painter,
                const struct placed_track *placed); /* lanes.c; after its row */
void draw_focus(struct painter *painter);           /* arrows.c */

/* These draw a chart, and return a label for its vertical scale (charts.c). */
struct label draw_activity(struct painter *painter, const struct placed_track *placed);
struct label draw_sparks(struct painter *painter, const struct placed_track *placed);
struct label draw_level(struct painter *painter, const struct placed_track *placed);
void draw_overview(struct painter *painter);

void draw_toolbar(struct painter *painter); /* surround.c */
void draw_title(struct canvas *canvas, struct rect rect, const char *name, const char *facts);
void draw_notices(struct painter *painter);
void draw_legend(struct painter *painter);
void draw_status(struct painter *painter);
double draw_swatch(struct canvas *canvas, double x, double y, uint32_t colour, const char *name);

/* One trace's notices, each after its `name` unless that is NULL (surround.c). */
void draw_warning(struct canvas *canvas, struct rect rect, const char *name,
                  const struct notices *notices);
void draw_footnote(struct canvas *canvas, struct rect rect, const char *name,
                   const struct notices *notices);

void draw_panel(struct painter *painter);   /* panel.c */
void draw_overlay(struct painter *painter); /* overlay.c */

/* Draws a scrollbar at the right of `room`, if the content is taller than it (surround.c). */
void draw_scrollbar(struct painter *painter, struct rect room, double scroll,
                    double content_height);

/* The colour that stands for a thread on the CPUs' rows. */
static inline uint32_t thread_colour(uint32_t thread)
{
    return COLOUR_SITE + (thread + 1) % SITE_COLOURS;
}

/* "1.20s on 4 cores, 1,000 events" */
struct label document_facts(const struct document *document);

#endif
