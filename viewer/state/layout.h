/* Where everything is, in points: pixels at a scale of 1. */
#ifndef VIEWER_STATE_LAYOUT_H
#define VIEWER_STATE_LAYOUT_H

#include "state/document.h"

struct rect {
    double x, y, w, h;
};

static inline bool rect_holds(struct rect rect, double x, double y)
{
    return x >= rect.x && x < rect.x + rect.w && y >= rect.y && y < rect.y + rect.h;
}

enum {
    LANE_HEIGHT = 16,
    TICKS_HEIGHT = 6,
    RARE_STRIP_HEIGHT = 3, /* under a row's band, for what is too rare to see in it */
    LINE_HEIGHT = 20,
    NOTICE_HEIGHT = 26,
    SCROLLBAR_WIDTH = 14,
};

/* The stacks of bars in a row, from the top. */
extern const uint8_t lane_order[BAR_STRETCHES + 1];

struct placed_track {
    struct track *track; /* NULL for a trace's own heading */
    struct document *document;
    double y, height; /* y is on the screen, and may be outside layout.tracks */
    struct rect band; /* its states or its graph */
    double lanes_y;
    const uint8_t *depth;             /* the lanes that it has at this zoom, by stack */
    uint8_t lanes[BAR_STRETCHES + 1]; /* those that are shown */
    bool folded;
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
    struct rect toolbar, title, notices, overview, axis, tracks, legend, tabs, panel;
    struct rect plot; /* the part of `tracks` that time runs across */
    uint32_t columns; /* the pixels across it */
    double content_height;
    GArray *placed;       /* of placed, from the top */
    GArray *legend_items; /* of key_item */
};

static inline struct placed_track *layout_at(const struct layout *layout, guint number)
{
    return &g_array_index(layout->placed, struct placed_track, number);
}

/* NULL if there is none. */
const struct placed_track *layout_find_y(const struct layout *layout, double y);
const struct placed_track *layout_find_track(const struct layout *layout,
                                             const struct track *track);

#endif
