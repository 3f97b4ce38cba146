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
    return view_shows(painter->view, layer);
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

/* Draws a button with its left edge at x, and returns its width. `hint` is its tooltip, or NULL for
 * the action's meaning and keys, if it has any (surround.c). */
struct button {
    const char *label, *hint;
    enum action action;
    uint32_t argument;
    bool is_on;
};
double draw_button(struct painter *painter, double x, double y, struct button button);
double button_width(struct painter *painter, const char *label);

/* A site keeps its colour for as long as the view lasts. The first SITE_COLOURS sites that are
 * drawn all get different ones (lanes.c). */
uint32_t site_colour(struct view *view, ember_site_info site);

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

void draw_calls(struct painter *painter, const struct placed_track *placed); /* calls.c; the same */
void draw_cpu(struct painter *painter, const struct placed_track *placed);   /* cpus.c */

/* The bars of one stack that are too short to draw, in a lane at y. `dense` has the stack's bit in
 * each column to draw (density.c). */
void draw_density(struct painter *painter, const struct placed_track *placed, uint32_t stack,
                  const uint8_t *dense, double y);

/* Draws a track's name and controls, unless it would overlap the name above, which ends at
 * `free_y`. Returns the y at which the lowest name now ends (names.c). */
double draw_name(struct painter *painter, const struct placed_track *placed, const char *note,
                 double free_y);
void draw_row_controls(struct painter *painter);
void draw_fold(struct painter *painter, double x, double y, bool folded);

/* Labels a bar with a command's name. Its end is what sets it apart, so a name that does not fit
 * loses its first words (commands.c). */
void draw_command_name(struct canvas *canvas, const char *name, struct rect rect);

/* These draw a track of their kind. They return an empty label, or a note for under its name. */
struct label draw_commands(struct painter *painter,
                           const struct placed_track *placed);                      /* commands.c */
struct label draw_lost(struct painter *painter, const struct placed_track *placed); /* lost.c */
struct label draw_sleepers(struct painter *painter, const struct placed_track *placed); /* rows.c */

/* These draw a chart, and return a label for its vertical scale (charts.c). */
struct label draw_activity(struct painter *painter, const struct placed_track *placed);
struct label draw_sparks(struct painter *painter, const struct placed_track *placed);
struct label draw_level(struct painter *painter, const struct placed_track *placed);
void draw_overview(struct painter *painter);

/* Fills the background of a chart, as far as its trace lasts. */
void draw_chart_ground(struct painter *painter, const struct placed_track *placed);
/* Draws a faint line at each whole number of cores, if there are few. */
void draw_core_rules(struct painter *painter, struct rect band, double cores);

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

void draw_panel(struct painter *painter);         /* panel.c */
void draw_code_controls(struct painter *painter); /* flame_panel.c */
double draw_flame_panel(struct painter *painter); /* returns its height */
void draw_source(struct painter *painter);        /* source.c */
void draw_overlay(struct painter *painter);       /* overlay.c */

/* Draws a scrollbar at the right of `room`, if the content is taller than it (surround.c). */
void draw_scrollbar(struct painter *painter, struct rect room, double scroll,
                    double content_height);

/* The colour that stands for a thread on the CPUs' rows. */
static inline uint32_t thread_colour(const struct document *document, uint32_t thread)
{
    return COLOUR_SITE + document->tracks.cpu_colour[thread];
}

static inline uint32_t document_colour(const struct document *document)
{
    return COLOUR_TRACE + document->number % TRACE_COLOURS;
}

/* How a trace's elapsed time compares with the first's, or nothing for the first (tracks.c). */
struct label speed_label(const struct view *view, const struct document *document);

/* Draws a trace's badge with its left edge at x, and returns its width (tracks.c). */
double draw_badge(struct painter *painter, const struct document *document, double x, double y);

/* "1.20s on 4 cores, 1,000 events" */
struct label document_facts(const struct document *document);

#endif
