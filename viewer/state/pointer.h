/* Input from the mouse and the touchpad. Positions are in points. */
#ifndef VIEWER_STATE_POINTER_H
#define VIEWER_STATE_POINTER_H

#include "state/layout.h"

struct hotspot;

enum drag {
    DRAG_NONE,
    DRAG_HOTSPOT,
    DRAG_PAN,
    DRAG_SELECT,
    DRAG_OVERVIEW,
    DRAG_SCROLLBAR,
    DRAG_DIVIDER,
    DRAG_PANEL_SCROLLBAR,
    DRAG_SOURCE_SCROLLBAR,
};

struct pointer {
    double x, y;
    bool inside; /* the window */

    enum drag drag;
    bool moved; /* since the press, too far to be a click */
    double start_x, start_y;
    double start_from_ns, start_scroll;

    int64_t wheel_ms; /* when the wheel last turned */
    bool wheel_pans;  /* this gesture began sideways, so all of it pans */
};

void pointer_move(struct view *view, double x, double y);

/* `selects` is true for the right button, or with Shift. Dragging then selects a range. */
void pointer_press(struct view *view, bool selects);
void pointer_release(struct view *view, uint32_t clicks);

/* `right` and `up` count notches of the wheel. A touchpad sends fractions of a notch. */
void pointer_wheel(struct view *view, double right, double up, bool shifted, int64_t time_ms);

/* The hotspot under the pointer, or NULL. */
const struct hotspot *pointer_hotspot(const struct view *view);

/* The result of a hit test: what lies at a point of the tracks. */
struct hit {
    const struct placed_track *placed; /* or NULL */
    int64_t time_ns;                   /* in the trace's own time */
    uint32_t series;                   /* or INDEX_NONE */
    bool in_lane, has_bar;
    struct bar bar; /* over a band, the innermost task, wait or collection */

    /* The sample there, or NULL; with the call that is drawn there, or else the user's innermost.
     */
    const struct timed_sample *sample;
    const ember_frame_info *frame;
    bool in_calls;
    uint32_t command; /* a command's bar, or INDEX_NONE */
};

/* Which call of a path is drawn in one of so many lanes. The last lane has the user's innermost, if
 * that lies deeper. The result is the path's count, or more, if the lane is empty. */
static inline uint32_t call_in_lane(struct call_path path, uint32_t lane, uint32_t lanes)
{
    return lane + 1 == lanes ? MAX(lane, path.own) : lane;
}

struct hit hit_test(const struct view *view, double x, double y);

#endif
