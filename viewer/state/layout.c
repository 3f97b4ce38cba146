#include "state/layout.h"

#include <math.h>

#include "state/view.h"

enum {
    TOOLBAR_HEIGHT = 38,
    OVERVIEW_HEIGHT = 30,
    AXIS_HEIGHT = 26,
    TABS_HEIGHT = 30,
    HEADING_HEIGHT = 22,
    LEAST_TRACKS_HEIGHT = 110,
    LEGEND_LETTER_WIDTH = 6, /* on average */

    MOST_LANES = 6,       /* in each stack, until a row is unfolded */
    ROWS_WITH_LANES = 12, /* up to this many rows keep a lane, even if they must scroll */
    FIT_STEPS = 8,
};

const uint8_t lane_order[BAR_STRETCHES + 1] = {BAR_STRETCHES, EMBER_NESTING_REGION,
                                               EMBER_NESTING_SPAN, EMBER_NESTING_STATE};

/* How much room tracks get: a factor on their natural heights, and the most lanes in a stack. */
struct track_sizing {
    double height_factor;
    uint32_t lanes;
};

static bool shows(const struct view *view, enum layer layer)
{
    return (view->layers >> layer & 1) != 0;
}

/* Whether the view is zoomed out so far that it is drawn from the index alone. Short bars are then
 * not drawn, and need no lanes. */
static bool is_far(const struct view *view, const struct document *document)
{
    const double events = (double)ember_trace_describe(document->loaded->trace)->event_count *
                          MIN(1, view->visible_ns / (double)MAX(document->loaded->elapsed_ns, 1));
    return events / MAX(document->tracks.thread_rows, 1) / view->layout.columns > INDEX_LEAF_EVENTS;
}

static void size_row(const struct view *view, struct placed_track *placed,
                     struct track_sizing sizing)
{
    const struct track *track = placed->track;
    const bool roomy = sizing.height_factor > 0.7;
    double lanes_height = 0;

    for (uint32_t stack = 0; stack <= BAR_STRETCHES; stack++) {
        const uint32_t most = track->toggled           ? INDEX_MAX_DEPTH
                              : stack == BAR_STRETCHES ? MAX(sizing.lanes, 2)
                                                       : sizing.lanes;
        placed->lanes[stack] =
            shows(view, LAYER_TASKS) ? (uint8_t)MIN(placed->depth[stack], most) : 0;
        lanes_height += placed->lanes[stack] * LANE_HEIGHT;
    }
    if (track->kind == TRACK_ROW) {
        const double height = track->row->kind == SERIES_TASK ? 14 * MIN(sizing.height_factor, 1.2)
                                                              : 20 * sizing.height_factor;
        placed->band.y = roomy && track->has_ticks && shows(view, LAYER_TICKS) ? TICKS_HEIGHT : 0;
        placed->band.h = MAX(2, floor(height));
    }
    placed->lanes_y = placed->band.y + placed->band.h + (roomy ? RARE_STRIP_HEIGHT : 0);
    placed->height = placed->lanes_y + lanes_height + (!roomy ? 1 : lanes_height > 0 ? 7 : 2);
}

static void size(const struct view *view, struct placed_track *placed, struct track_sizing sizing)
{
    placed->band = (struct rect){view->layout.plot.x, 0, view->layout.plot.w, 0};
    if (placed->track == NULL) {
        placed->height = HEADING_HEIGHT + 8;
    } else if (placed->track->kind == TRACK_HEADING || placed->track->kind == TRACK_MARKS) {
        placed->height = placed->band.h = HEADING_HEIGHT;
    } else if (placed->track->kind == TRACK_ROW || placed->track->kind == TRACK_STRETCHES) {
        size_row(view, placed, sizing);
    } else {
        const double natural = placed->track->kind == TRACK_ACTIVITY ? 64 : 42;
        placed->band.y = 4;
        placed->band.h = floor(natural * MAX(sizing.height_factor, 0.8));
        placed->height = placed->band.h + 8;
    }
}

static double size_all(const struct view *view, struct track_sizing sizing)
{
    double height = 0;

    for (guint i = 0; i < view->layout.placed->len; i++) {
        size(view, layout_at(&view->layout, i), sizing);
        height += layout_at(&view->layout, i)->height;
    }
    return height;
}

static bool is_shown(const struct view *view, const struct document *document,
                     const struct track *track)
{
    if (track->kind == TRACK_MARKS &&
        document->viewport.index->part[PART_MARKS]->len + document->bookmarks->len == 0)
        return false;
    /* A picture leaves out the heading of a folded group, since it cannot be clicked. */
    if (view->is_picture && track->folded != track->toggled && track->kind == TRACK_HEADING)
        return false;
    return shows(view, track->layer) &&
           (track->kind != TRACK_STRETCHES || shows(view, LAYER_TASKS));
}

static void list_tracks(struct view *view, struct document *document)
{
    const bool far = is_far(view, document);
    bool folded = false;

    if (view->document_count > 1)
        g_array_append_val(view->layout.placed, ((struct placed_track){.document = document}));
    for (guint i = 0; i < document->tracks.all->len; i++) {
        struct track *track = tracks_at(&document->tracks, i);
        if (track->kind == TRACK_HEADING)
            folded = track->folded != track->toggled;
        const struct placed_track placed = {.track = track,
                                            .document = document,
                                            .depth = far ? track->far_depth : track->depth,
                                            .folded = folded};
        if (is_shown(view, document, track) && !(track->grouped && folded))
            g_array_append_val(view->layout.placed, placed);
    }
}

/* Drops lanes until the tracks fit, and then searches for the height factor that fills the room. */
static struct track_sizing fit_tracks(const struct view *view)
{
    const double room = view->layout.tracks.h - 4;
    uint32_t rows = 0;

    for (uint32_t i = 0; i < view->document_count; i++)
        rows += view->documents[i]->tracks.thread_rows;
    struct track_sizing sizing = {0.8, MOST_LANES};
    while (sizing.lanes > (rows <= ROWS_WITH_LANES ? 1 : 0) && size_all(view, sizing) > room)
        sizing.lanes--;

    double least = rows <= ROWS_WITH_LANES ? 0.75 : view->is_picture ? 0.1 : 0.25;
    double most = view->is_picture ? 3 : 2;
    for (uint32_t step = 0; step < FIT_STEPS; step++) {
        sizing.height_factor = (least + most) / 2;
        *(size_all(view, sizing) > room ? &most : &least) = sizing.height_factor;
    }
    sizing.height_factor = least;
    return sizing;
}

static void place_tracks(struct view *view)
{
    struct layout *layout = &view->layout;

    g_array_set_size(layout->placed, 0);
    for (uint32_t i = 0; i < view->document_count; i++)
        list_tracks(view, view->documents[i]);
    layout->content_height = size_all(view, fit_tracks(view));
    view->scroll = MAX(0, MIN(view->scroll, layout->content_height - layout->tracks.h));

    double y = layout->tracks.y - round(view->scroll);
    for (guint i = 0; i < layout->placed->len; i++) {
        struct placed_track *placed = layout_at(layout, i);
        placed->y = y;
        placed->band.y += y;
        placed->lanes_y += y;
        y += placed->height;
    }
}

/* Places the legend's items, measured from its top left corner, and returns its height. */
static double place_legend(struct view *view)
{
    const double left = view->width < 700 ? 10 : view->layout.plot.x;
    struct legend_item item = {.x = left, .y = 3};
    uint32_t colours = 0;

    for (uint32_t i = 0; i < view->document_count; i++)
        colours |= view->documents[i]->tracks.colours;
    g_array_set_size(view->layout.legend_items, 0);
    for (; item.colour < COLOUR_COUNT; item.colour++) {
        if (item.colour < (shows(view, LAYER_TICKS) ? COLOUR_FATE : COLOUR_TICK)
                ? (colours >> item.colour & 1) == 0
                : item.colour != COLOUR_ACCENT || !view->highlights_critical)
            continue;

        const double width = 36 + LEGEND_LETTER_WIDTH * (double)strlen(colour_meaning(item.colour));

        if (item.x + width > view->width && item.x > left)
            item = (struct legend_item){item.colour, left, item.y + LINE_HEIGHT};
        g_array_append_val(view->layout.legend_items, item);
        item.x += width;
    }
    return item.y + LINE_HEIGHT + 3;
}

void view_lay_out(struct view *view)
{
    struct layout *layout = &view->layout;
    struct rect room = {0, 0, view->width, view->height};
    const bool window = !view->is_picture;
    /* Notices take a small share of the height. The Summary panel has them in full. */
    const uint32_t notice_lines =
        (uint32_t)(view->height / (window ? 400 : 200)) / MAX(view->document_count, 1);

    /* The plot's edges lie on whole pixels, so that each column of time is exactly one pixel
     * wide. */
    const double left = round(CLAMP(view->width / 8, 96, 170) * view->scale);
    layout->columns = (uint32_t)MAX(1, round((view->width - SCROLLBAR_WIDTH) * view->scale) - left);
    layout->plot = (struct rect){left / view->scale, 0, layout->columns / view->scale, 0};

    layout->toolbar = rect_cut_top(&room, window ? TOOLBAR_HEIGHT : 0);
    layout->title = rect_cut_top(&room, !window && view->document_count == 1 ? TITLE_HEIGHT : 0);
    for (uint32_t i = 0; i < view->document_count; i++)
        layout->warnings[i] = rect_cut_top(
            &room, notice_height(view->documents[i]->notices.warning, room.w, notice_lines));
    layout->overview = rect_cut_top(&room, window && view->height > 420 ? OVERVIEW_HEIGHT : 0);
    layout->axis = rect_cut_top(&room, AXIS_HEIGHT);

    const double legend_height = place_legend(view);
    const double spare = room.h - legend_height - TABS_HEIGHT - LEAST_TRACKS_HEIGHT;
    const double wanted = view->panel_height > 0 ? view->panel_height : floor(view->height * 0.27);
    layout->panel = rect_cut_bottom(&room, window && view->panel_open ? MIN(wanted, spare) : 0);
    layout->tabs = rect_cut_bottom(&room, window ? TABS_HEIGHT : 0);
    for (uint32_t i = view->document_count; i-- > 0;)
        layout->footnotes[i] = rect_cut_bottom(
            &room, notice_height(view->documents[i]->notices.footnote, room.w, notice_lines));
    layout->legend = rect_cut_bottom(&room, legend_height);
    layout->tracks = room;
    layout->plot.y = room.y;
    layout->plot.h = room.h;
    place_tracks(view);
}

const struct placed_track *layout_find_y(const struct layout *layout, double y)
{
    if (y < layout->tracks.y || y >= layout->tracks.y + layout->tracks.h)
        return NULL;
    for (guint i = 0; i < layout->placed->len; i++) {
        if (y < layout_at(layout, i)->y + layout_at(layout, i)->height)
            return layout_at(layout, i);
    }
    return NULL;
}

const struct placed_track *layout_find_track(const struct layout *layout, const struct track *track)
{
    for (guint i = 0; track != NULL && i < layout->placed->len; i++) {
        if (layout_at(layout, i)->track == track)
            return layout_at(layout, i);
    }
    return NULL;
}
