/* The parts of a frame. For this folder alone. */
#ifndef VIEWER_DRAW_PARTS_H
#define VIEWER_DRAW_PARTS_H

#include "draw/draw.h"

enum { MAX_AREA_PARTS = 16, TOOLTIP_LINES = 16, MARGIN = 10 };

struct tooltip_line {
    struct label text;
    struct quantity value;
    uint32_t colour; /* of its swatch, or INK_NONE */
    enum font font;
};

struct painter {
    struct view *view;
    const struct layout *layout;
    struct canvas *canvas;

    struct columns columns;
    float *shares; /* room for a stack across the plot */

    /* Of the track that the pointer is on. The track's drawing adds to the tip. */
    struct hit hit;
    uint32_t hit_column;
    struct tooltip_line tooltip[TOOLTIP_LINES];
    uint32_t tooltip_count;

    double highlighted_y; /* of the panel's lit row, when it is sought */
};

static inline bool painter_shows(const struct painter *painter, enum layer layer)
{
    return (painter->view->layers >> layer & 1) != 0;
}

/* The place of one of a document's own times, kept within reach of the screen. */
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

/* Empties frame->columns, and cuts the view's time into them. */
void painter_reset_columns(struct painter *painter, const struct document *document);

/* Adds a hotspot, and returns whether the pointer is on it. */
bool painter_hotspot(struct painter *painter, struct rect rect, enum action action,
                     uint32_t argument);

/* tip.c; `value` may be empty. */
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

/* graphs.c. Each returns a note on its scale. */
struct label draw_activity(struct painter *painter, const struct placed_track *placed);
struct label draw_sparks(struct painter *painter, const struct placed_track *placed);
struct label draw_level(struct painter *painter, const struct placed_track *placed);
void draw_overview(struct painter *painter);

void draw_toolbar(struct painter *painter); /* chrome.c */
void draw_title(struct painter *painter);
void draw_notices(struct painter *painter);
void draw_legend(struct painter *painter);
void draw_status(struct painter *painter);
double draw_swatch(struct painter *painter, double x, double y, uint32_t colour, const char *name);

void draw_panel(struct painter *painter);   /* panel.c */
void draw_overlay(struct painter *painter); /* overlay.c */

/* A thumb at the right of `room`, if the content is higher (chrome.c). */
void draw_scrollbar(struct painter *painter, struct rect room, double scroll,
                    double content_height);

/* How a thread looks on the rows of CPUs. */
static inline uint32_t thread_colour(uint32_t thread)
{
    return COLOUR_SITE + (thread + 1) % SITE_COLOURS;
}

/* "1.20s on 4 cores, 1,000 events" */
struct label document_facts(const struct document *document);

#endif
