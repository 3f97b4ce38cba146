/* The place of each part of the view, in points. A point is one pixel at a scale of 1.
 *
 * A thread's track has a band, which shows its states. Under the band are lanes, each one line of
 * bars. A bar is a task, wait, collection, span or region, and nested ones take further lanes.
 * Under those are the lanes of its sampled calls. */
#ifndef VIEWER_STATE_LAYOUT_H
#define VIEWER_STATE_LAYOUT_H

#include "state/document.h"
#include "state/jobs.h"

struct rect {
    double x, y, w, h;
};

static inline bool rect_holds(struct rect rect, double x, double y)
{
    return x >= rect.x && x < rect.x + rect.w && y >= rect.y && y < rect.y + rect.h;
}

/* These take a strip off the top or the bottom of `room`, as far as there is any, and return it. */
static inline struct rect rect_cut_top(struct rect *room, double height)
{
    const struct rect strip = {room->x, room->y, room->w, CLAMP(height, 0, room->h)};
    room->y += strip.h;
    room->h -= strip.h;
    return strip;
}

static inline struct rect rect_cut_bottom(struct rect *room, double height)
{
    height = CLAMP(height, 0, room->h);
    room->h -= height;
    return (struct rect){room->x, room->y + room->h, room->w, height};
}

enum {
    TITLE_HEIGHT = 40,
    LANE_HEIGHT = 16,
    TICKS_HEIGHT = 6,
    RARE_STRIP_HEIGHT = 3, /* under the band, for states too brief to see in it */
    LINE_HEIGHT = 20,
    SCROLLBAR_WIDTH = 14,
    FOLD_WIDTH = 24, /* left of a track's name, where a click folds it */
};

/* Bars of different sorts nest apart, each in its own stack. This is their order from the top. */
extern const uint8_t lane_order[BAR_STRETCHES + 1];

/* A track with its place on the screen. */
struct placed_track {
    struct track *track; /* NULL for a trace's own heading */
    struct document *document;
    double y, height; /* y is on the screen, and may be outside layout.tracks */
    struct rect band; /* where its states or its chart are drawn */
    double lanes_y;
    const uint8_t *depth;             /* by stack: how deep its bars nest, at this zoom */
    uint8_t lanes[BAR_STRETCHES + 1]; /* by stack: the lanes that there is room for */
    double calls_y;
    uint8_t call_lanes;
    bool is_sticky; /* it stays in view above the tracks that scroll */
};

static inline uint32_t placed_lanes(const struct placed_track *placed)
{
    uint32_t count = 0;

    for (uint32_t stack = 0; stack <= BAR_STRETCHES; stack++)
        count += placed->lanes[stack];
    return count;
}

struct legend_item {
    uint32_t colour;
    double x, y;
};

struct layout {
    struct rect toolbar, title, overview, axis, tracks, legend, tabs, panel;
    struct rect warnings[MAX_DOCUMENTS], footnotes[MAX_DOCUMENTS];
    struct rect controls; /* above the panels that show code */
    struct rect source;   /* beside the panel, or in its place */
    struct rect scrolled; /* the part of `tracks` under those that stay in view */
    struct rect plot;     /* the part of `tracks` to the right of their names */
    uint32_t columns;     /* the plot's width in pixels */
    double content_height;
    uint32_t hidden_rows; /* by the user, or by the filter */
    GArray *placed;       /* of struct placed_track, from the top */
    GArray *legend_items; /* of struct legend_item */
};

static inline struct placed_track *layout_at(const struct layout *layout, guint number)
{
    return &g_array_index(layout->placed, struct placed_track, number);
}

/* The part of `tracks` that a track can be seen in. */
static inline struct rect layout_room_of(const struct layout *layout,
                                         const struct placed_track *placed)
{
    return placed->is_sticky ? layout->tracks : layout->scrolled;
}

/* The placed track at a height, and the one for a track. Each is NULL if there is none. */
const struct placed_track *layout_find_y(const struct layout *layout, double y);
const struct placed_track *layout_find_track(const struct layout *layout,
                                             const struct track *track);

#endif
