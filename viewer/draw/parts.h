/* The parts of a frame. For this folder alone. */
#ifndef VIEWER_DRAW_PARTS_H
#define VIEWER_DRAW_PARTS_H

#include "draw/frame.h"

enum { MAX_LAYERS = 16, TIP_LINES = 16, MARGIN = 10 };

struct tip_line {
    struct label text;
    struct quantity value;
    uint32_t ink; /* of its swatch, or INK_NONE */
    enum font font;
};

struct frame {
    struct view *view;
    const struct layout *layout;
    struct canvas *canvas;

    struct columns columns;
    float *shares; /* room for a stack across the plot */

    /* Of the track that the pointer is on. The track's drawing adds to the tip. */
    struct probe probe;
    uint32_t probe_column;
    struct tip_line tip[TIP_LINES];
    uint32_t tip_count;

    double lit_y; /* of the panel's lit row, when it is sought */
};

static inline bool frame_shows(const struct frame *frame, enum layer layer)
{
    return (frame->view->layers >> layer & 1) != 0;
}

/* The place of one of a document's own times, kept within reach of the screen. */
static inline double frame_x(const struct frame *frame, const struct document *document,
                             int64_t time_ns)
{
    const double x = view_x(frame->view, (double)(time_ns - document->source->begin_ns));
    return CLAMP(x, -1e5, 1e5);
}

static inline struct rect frame_columns(const struct frame *frame, uint32_t first, uint32_t end,
                                        double y, double height)
{
    const double scale = frame->view->scale;

    return (struct rect){frame->layout->plot.x + first / scale, y, (end - first) / scale, height};
}

/* Empties frame->columns, and cuts the view's time into them. */
void frame_reset_columns(struct frame *frame, const struct document *document);

/* Adds a hotspot, and returns whether the pointer is on it. */
bool frame_hotspot(struct frame *frame, struct rect rect, enum action action, uint32_t argument);

/* tip.c; `value` may be empty. */
void tip_add(struct frame *frame, enum font font, uint32_t ink, const char *text,
             const char *value);
void draw_tip(struct frame *frame);

void draw_axis(struct frame *frame); /* axis.c */
void draw_grid(struct frame *frame);
void draw_cursor(struct frame *frame); /* and the selection */

void draw_tracks(struct frame *frame);                             /* tracks.c */
void draw_row(struct frame *frame, const struct placed *placed);   /* rows.c */
void draw_lanes(struct frame *frame, const struct placed *placed); /* lanes.c; after its row */
void draw_focus(struct frame *frame);                              /* arrows.c */

/* graphs.c. Each returns a note on its scale. */
struct label draw_activity(struct frame *frame, const struct placed *placed);
struct label draw_sparks(struct frame *frame, const struct placed *placed);
struct label draw_level(struct frame *frame, const struct placed *placed);
void draw_overview(struct frame *frame);

void draw_toolbar(struct frame *frame); /* chrome.c */
void draw_title(struct frame *frame);
void draw_notices(struct frame *frame);
void draw_key(struct frame *frame);
void draw_status(struct frame *frame);
double draw_swatch(struct frame *frame, double x, double y, uint32_t ink, const char *name);

void draw_panel(struct frame *frame);   /* panel.c */
void draw_overlay(struct frame *frame); /* overlay.c */

/* A thumb at the right of `room`, if the content is higher (chrome.c). */
void draw_scrollbar(struct frame *frame, struct rect room, double scroll, double content_height);

/* How a thread looks on the rows of CPUs. */
static inline uint32_t thread_ink(uint32_t thread)
{
    return INK_SITE + (thread + 1) % SITE_INKS;
}

/* "1.20s on 4 cores, 1,000 events" */
struct label document_facts(const struct document *document);

#endif
