#include "state/layout.h"

#include <math.h>

#include "state/view.h"

enum {
    TOOLBAR_HEIGHT = 38,
    OVERVIEW_HEIGHT = 30,
    AXIS_HEIGHT = 26,
    TABS_HEIGHT = 30,
    HEADING_HEIGHT = 22,
    CONTROLS_HEIGHT = 32,
    LEAST_TRACKS_HEIGHT = 110,
    LEGEND_LETTER_WIDTH = 6, /* on average */

    MOST_LANES = 6,       /* in each stack, until a row is unfolded */
    MOST_CALL_LANES = 8,  /* the same */
    FEW_ROWS = 4,         /* up to this many rows keep a lane, even if they must scroll */
    ROWS_WITH_LANES = 12, /* the same in a picture */
    FIT_STEPS = 8,
};

#define PANEL_SHARE 0.34      /* of the window's height, until the user drags it */
#define SOURCE_SHARE 0.44     /* of the panel's width */
#define MOST_STICKY_SHARE 0.7 /* of the tracks' room */

const uint8_t lane_order[BAR_STRETCHES + 1] = {BAR_STRETCHES, EMBER_NESTING_REGION,
                                               EMBER_NESTING_SPAN, EMBER_NESTING_STATE};

/* How much room tracks get: a factor on their natural heights, and the most lanes in a stack. */
struct track_sizing {
    double height_factor;
    uint32_t lanes, call_lanes;
};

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
        const uint32_t most = track->user.toggled      ? INDEX_MAX_DEPTH
                              : stack == BAR_STRETCHES ? MAX(sizing.lanes, 2)
                                                       : sizing.lanes;
        placed->lanes[stack] =
            view_shows(view, LAYER_TASKS) ? (uint8_t)MIN(placed->depth[stack], most) : 0;
        lanes_height += placed->lanes[stack] * LANE_HEIGHT;
    }
    if (track->kind == TRACK_ROW) {
        const double height = track->row->kind == SERIES_TASK ? 14 * MIN(sizing.height_factor, 1.2)
                                                              : 20 * sizing.height_factor;
        placed->band.y =
            roomy && track->has_ticks && view_shows(view, LAYER_TICKS) ? TICKS_HEIGHT : 0;
        placed->band.h = MAX(2, floor(height));
    }
    placed->lanes_y = placed->band.y + placed->band.h + (roomy ? RARE_STRIP_HEIGHT : 0);
    placed->calls_y = placed->lanes_y + lanes_height;
    placed->call_lanes = !view_shows(view, LAYER_STACKS) ? 0
                         : track->user.toggled
                             ? track->call_depth
                             : (uint8_t)MIN(track->own_call_depth, sizing.call_lanes);
    lanes_height += placed->call_lanes * LANE_HEIGHT;
    placed->height = placed->lanes_y + lanes_height + (!roomy ? 1 : lanes_height > 0 ? 7 : 2);
}

static void size_heading(const struct view *view G_GNUC_UNUSED, struct placed_track *placed,
                         struct track_sizing sizing G_GNUC_UNUSED)
{
    placed->height = placed->band.h = HEADING_HEIGHT;
}

/* Bars of commands are there to be read, so they keep room for their names. */
static void size_commands(const struct view *view G_GNUC_UNUSED, struct placed_track *placed,
                          struct track_sizing sizing)
{
    const struct command_lanes *commands = placed->document->loaded->commands;
    const bool launches =
        commands->bars.items[commands->lanes.items[placed->track->lane].first].is_launcher;

    placed->band.y = 1;
    placed->band.h =
        launches ? LANE_HEIGHT : MAX(LANE_HEIGHT - 2, floor(22 * sizing.height_factor));
    placed->height = placed->band.h + 3;
}

static void size_sleepers(const struct view *view G_GNUC_UNUSED, struct placed_track *placed,
                          struct track_sizing sizing G_GNUC_UNUSED)
{
    placed->band.h = LANE_HEIGHT - 2;
    placed->height = placed->band.h + 4;
}

static void size_chart(const struct view *view, struct placed_track *placed,
                       struct track_sizing sizing)
{
    const bool is_of_cores =
        placed->track->kind == TRACK_ACTIVITY || placed->track->kind == TRACK_LOST;
    const double least = is_of_cores && view->document_count > 1 ? 0.7 : 0.8;
    const double most = is_of_cores ? (view->is_picture ? 2 : 1.3) : INFINITY;

    placed->band.y = 4;
    placed->band.h = floor((is_of_cores ? 48 : 42) * CLAMP(sizing.height_factor, least, most));
    placed->lanes_y = placed->band.y + placed->band.h + 2;
    placed->height = placed->band.h + 8 +
                     (placed->track->kind == TRACK_LOST ? LANE_HEIGHT : 0); /* for its key */
}

static void size(const struct view *view, struct placed_track *placed, struct track_sizing sizing)
{
    static void (*const sizers[TRACK_KIND_COUNT])(const struct view *, struct placed_track *,
                                                  struct track_sizing) = {
        [TRACK_HEADING] = size_heading,   [TRACK_ACTIVITY] = size_chart,
        [TRACK_LOST] = size_chart,        [TRACK_MARKS] = size_heading,
        [TRACK_COMMANDS] = size_commands, [TRACK_ROW] = size_row,
        [TRACK_SLEEPERS] = size_sleepers, [TRACK_STRETCHES] = size_row,
        [TRACK_CREATION] = size_chart,    [TRACK_CONVERSION] = size_chart,
        [TRACK_POOL] = size_chart,        [TRACK_HEAP] = size_chart,
        [TRACK_COUNTER] = size_chart,
    };

    placed->band = (struct rect){view->layout.plot.x, 0, view->layout.plot.w, 0};
    if (placed->track == NULL)
        placed->height = HEADING_HEIGHT + 8;
    else
        sizers[placed->track->kind](view, placed, sizing);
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

/* Drops lanes until the tracks fit, or only `least` are left in each stack. The calls keep more
 * lanes than the bars, and keep theirs longer. */
static struct track_sizing drop_lanes(const struct view *view, double room, uint32_t least)
{
    struct track_sizing sizing = {0.8, MOST_LANES, MOST_CALL_LANES};

    while (sizing.call_lanes > least && size_all(view, sizing) > room) {
        if (sizing.lanes > least && sizing.call_lanes <= (sizing.lanes > 1 ? sizing.lanes + 3 : 1))
            sizing.lanes--;
        else
            sizing.call_lanes--;
    }
    sizing.lanes = MIN(sizing.lanes, sizing.call_lanes);
    return sizing;
}

/* Chooses the lanes, and then searches for the height factor that fills the room. */
static struct track_sizing fit_tracks(const struct view *view)
{
    const double room = view->layout.tracks.h - 4;
    uint32_t rows = 0;
    double rest = 0; /* the height of the tracks below the last thread's, which may well scroll */

    size_all(view, (struct track_sizing){0.8, 0, 0});
    for (guint i = 0; i < view->layout.placed->len; i++) {
        const struct placed_track *placed = layout_at(&view->layout, i);
        const bool is_thread = placed->track != NULL && track_is_of_threads(placed->track);
        rows += is_thread;
        rest = is_thread ? 0 : rest + placed->height;
    }
    struct track_sizing sizing = drop_lanes(view, room, rows <= ROWS_WITH_LANES ? 1 : 0);
    /* In a window it matters more to see every thread. A picture grows instead. */
    if (!view->is_picture && (rows > FEW_ROWS || view->document_count > 1) &&
        size_all(view, sizing) > room + rest)
        sizing = drop_lanes(view, room + rest, 0);

    double least = rows <= ROWS_WITH_LANES ? 0.75 : view->is_picture ? 0.1 : 0.25;
    double most = view->is_picture ? 3 : 2;
    for (uint32_t step = 0; step < FIT_STEPS; step++) {
        sizing.height_factor = (least + most) / 2;
        *(size_all(view, sizing) > room ? &most : &least) = sizing.height_factor;
    }
    sizing.height_factor = least;
    return sizing;
}

static void choose_depths(const struct view *view)
{
    bool far[MAX_DOCUMENTS] = {0};

    for (uint32_t i = 0; i < view->document_count; i++)
        far[i] = is_far(view, view->documents[i]);
    for (guint i = 0; i < view->layout.placed->len; i++) {
        struct placed_track *placed = layout_at(&view->layout, i);
        if (placed->track != NULL)
            placed->depth =
                far[placed->document->number] ? placed->track->far_depth : placed->track->depth;
    }
}

static void place_tracks(struct view *view)
{
    struct layout *layout = &view->layout;
    double y = layout->tracks.y;
    bool sticks = true;

    rows_list(view);
    choose_depths(view);
    layout->content_height = size_all(view, fit_tracks(view));
    view->scroll = MAX(0, MIN(view->scroll, layout->content_height - layout->tracks.h));
    layout->scrolled = layout->tracks;
    for (guint i = 0; i < layout->placed->len; i++) {
        struct placed_track *placed = layout_at(layout, i);

        /* Tracks that would leave the others too little room scroll after all. */
        sticks &= placed->is_sticky &&
                  y + placed->height - layout->tracks.y <= MOST_STICKY_SHARE * layout->tracks.h;
        placed->is_sticky = sticks;
        if (sticks)
            rect_cut_top(&layout->scrolled, placed->height);
        placed->y = y - (sticks ? 0 : round(view->scroll));
        placed->band.y += placed->y;
        placed->lanes_y += placed->y;
        placed->calls_y += placed->y;
        y += placed->height;
    }
}

/* Takes the source pane and the profile's controls out of the panel's room. */
static void divide_panel(struct view *view)
{
    struct layout *layout = &view->layout;
    struct rect *panel = &layout->panel;
    const double width = !view->source.is_open      ? 0
                         : source_fits_beside(view) ? floor(panel->w * SOURCE_SHARE)
                                                    : panel->w;

    panel->w -= width;
    layout->source = (struct rect){panel->w, panel->y, width, panel->h};
    layout->controls = rect_cut_top(panel, panel_shows_code(view->panel) ? CONTROLS_HEIGHT : 0);
}

/* Places the legend's items, measured from its top left corner, and returns its height. */
static double place_legend(struct view *view)
{
    const double left = view->width < 700 && view->is_picture ? 10 : view->layout.plot.x;
    struct legend_item item = {.x = left, .y = 3};
    uint32_t colours = 0;
    bool shows_critical = view->highlights_critical;

    for (uint32_t i = 0; i < view->document_count; i++) {
        colours |= view->documents[i]->tracks.colours;
        shows_critical |=
            view->documents[i]->is_critical_command != NULL && view_shows(view, LAYER_COMMANDS);
    }
    g_array_set_size(view->layout.legend_items, 0);
    for (; item.colour < COLOUR_COUNT; item.colour++) {
        if (item.colour < (view_shows(view, LAYER_TICKS) ? COLOUR_FATE : COLOUR_TICK)
                ? (colours >> item.colour & 1) == 0
                : item.colour != COLOUR_ACCENT || !shows_critical)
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
    const double wanted =
        view->panel_height > 0 ? view->panel_height : floor(view->height * PANEL_SHARE);
    layout->panel = rect_cut_bottom(&room, window && view->panel_open ? MIN(wanted, spare) : 0);
    divide_panel(view);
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
