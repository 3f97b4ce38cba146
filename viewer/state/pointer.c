#include "state/pointer.h"

#include <math.h>

#include "state/view.h"

enum {
    CLICK_TOLERANCE = 4,
    GESTURE_GAP_MS = 250, /* a longer pause starts a new gesture */
    NOTCH_POINTS = 60,
    MOST_SIDEWAYS_POINTS = 2400, /* that the source scrolls */
};

#define NOTCH_ZOOM 1.3

static bool over(const struct view *view, struct rect rect)
{
    return rect_holds(rect, view->pointer.x, view->pointer.y);
}

const struct hotspot *pointer_hotspot(const struct view *view)
{
    for (guint i = view->hotspots->len; view->pointer.inside && i-- > 0;) {
        const struct hotspot *hotspot = &g_array_index(view->hotspots, struct hotspot, i);
        if (over(view, hotspot->rect))
            return hotspot;
    }
    return NULL;
}

static void hit_test_bar(const struct view *view, struct hit *hit, double y)
{
    const struct placed_track *placed = hit->placed;
    struct viewport *viewport = &placed->document->viewport;
    const int64_t step_ns = (int64_t)MAX(1, view->visible_ns / view->layout.columns);
    uint32_t lane = (uint32_t)MAX(0, (y - placed->lanes_y) / LANE_HEIGHT);

    for (uint32_t i = 0; y >= placed->lanes_y && i < G_N_ELEMENTS(lane_order); i++) {
        const uint32_t stack = lane_order[i];
        if (lane < placed->lanes[stack]) {
            hit->in_lane = true;
            for (uint32_t depth = lane + 1 == placed->lanes[stack] ? placed->depth[stack]
                                                                   : lane + 1;
                 !hit->has_bar && depth-- > lane;)
                hit->has_bar = viewport_bar_at(viewport, hit->series, stack, depth, hit->time_ns,
                                               step_ns, &hit->bar) &&
                               (depth == lane || view_shows_deep_bar(view, &hit->bar));
            return;
        }
        lane -= placed->lanes[stack];
    }
    for (uint32_t depth = placed->track->depth[EMBER_NESTING_STATE]; !hit->has_bar && depth-- > 0;)
        hit->has_bar = viewport_bar_at(viewport, hit->series, EMBER_NESTING_STATE, depth,
                                       hit->time_ns, step_ns, &hit->bar);
}

/* The time of the columns around x that show one sample. */
static struct interval sample_bin_at(const struct view *view, const struct loaded_trace *loaded,
                                     double x)
{
    const double width = view_sample_columns(view) / view->scale;
    const double left = x - fmod(x - view->layout.plot.x, width);
    const int64_t from_ns = MIN(view_instant(view, left), loaded->elapsed_ns);

    return (struct interval){
        loaded->begin_ns + from_ns,
        add_capped(loaded->begin_ns, (uint64_t)MAX(view_instant(view, left + width), from_ns + 1))};
}

static void hit_test_sample(struct hit *hit, struct interval bin, double y)
{
    const struct placed_track *placed = hit->placed;
    const struct sampled_stacks *stacks = placed->document->loaded->stacks;

    hit->in_calls = placed->call_lanes > 0 && y >= placed->calls_y;
    hit->sample = stacks != NULL ? sampled_stacks_in(stacks, hit->series, bin) : NULL;
    if (hit->sample == NULL)
        return;
    const struct call_path path = stacks->paths[hit->sample->stack];
    const uint32_t lane =
        (uint32_t)CLAMP((y - placed->calls_y) / LANE_HEIGHT, 0, placed->call_lanes - 1);
    const uint32_t depth = hit->in_calls ? call_in_lane(path, lane, placed->call_lanes) : path.own;
    if (depth < path.count)
        hit->frame = sampled_stacks_call(stacks, path, depth)->info;
}

static uint32_t command_in(const struct command_lanes *commands, uint32_t lane,
                           struct interval pixel)
{
    const struct command_lane bars = commands->lanes.items[lane];
    const uint32_t next = command_lanes_seek(commands, lane, pixel.from_ns);

    return next < bars.first + bars.count && commands->bars.items[next].life.from_ns < pixel.to_ns
               ? next
               : INDEX_NONE;
}

struct hit hit_test(const struct view *view, double x, double y)
{
    struct hit hit = {
        .placed = layout_find_y(&view->layout, y), .series = INDEX_NONE, .command = INDEX_NONE};
    if (hit.placed == NULL || hit.placed->track == NULL)
        return hit;

    const struct track *track = hit.placed->track;
    const struct loaded_trace *loaded = hit.placed->document->loaded;
    const int64_t instant_ns = view_instant(view, x);
    hit.time_ns = loaded->begin_ns + MIN(instant_ns, loaded->elapsed_ns);
    if (track->kind == TRACK_ROW)
        hit.series = document_member_at(hit.placed->document, track->row, hit.time_ns);
    else if (track->kind == TRACK_STRETCHES)
        hit.series = track->thread;

    const int64_t width_ns = view_instant(view, x + 1 / view->scale) - instant_ns;
    const struct interval pixel = {hit.time_ns,
                                   add_capped(hit.time_ns, (uint64_t)MAX(width_ns, 1))};
    if (track->kind == TRACK_COMMANDS)
        hit.command = command_in(loaded->commands, track->lane, pixel);
    if (hit.series >= ember_trace_describe(loaded->trace)->thread_count)
        return hit;
    if (track->kind == TRACK_ROW)
        hit_test_sample(&hit, sample_bin_at(view, loaded, x), y);
    if (!hit.in_calls)
        hit_test_bar(view, &hit, y);
    return hit;
}

/* The scrolling that puts the middle of a scrollbar's thumb at y. */
static double scroll_to(double y, struct rect room, double content_height)
{
    return (y - room.y) / MAX(room.h, 1) * content_height - room.h / 2;
}

static bool over_scrollbar(const struct view *view, struct rect room)
{
    return over(view, room) && view->pointer.x >= room.x + room.w - SCROLLBAR_WIDTH;
}

static void drag(struct view *view)
{
    const struct pointer *pointer = &view->pointer;
    const struct layout *layout = &view->layout;
    const double across = pointer->x - pointer->start_x, down = pointer->y - pointer->start_y;

    switch (pointer->drag) {
    case DRAG_PAN:
        view_show(view, pointer->start_from_ns - across / layout->plot.w * view->visible_ns,
                  view->visible_ns);
        view->scroll = pointer->start_scroll - down;
        break;
    case DRAG_SELECT:
        view_select(view, view_instant(view, pointer->start_x), view_instant(view, pointer->x));
        break;
    case DRAG_OVERVIEW:
        view_show(view,
                  (pointer->x - layout->plot.x) / layout->plot.w * view_extent_ns(view) -
                      view->visible_ns / 2,
                  view->visible_ns);
        break;
    case DRAG_SCROLLBAR:
        view->scroll = scroll_to(pointer->y, layout->scrolled,
                                 layout->content_height - layout->tracks.h + layout->scrolled.h);
        break;
    case DRAG_PANEL_SCROLLBAR:
        view->panel_scroll = scroll_to(pointer->y, layout->panel, view->panel_content_height);
        break;
    case DRAG_SOURCE_SCROLLBAR:
        view->source.scroll = scroll_to(pointer->y, view->source.room, view->source.content_height);
        break;
    case DRAG_DIVIDER:
        view->panel_open = true;
        view->panel_height = MAX(1, floor(view->height - pointer->y - layout->tabs.h / 2));
        break;
    default:
        break;
    }
    view_lay_out(view);
}

void pointer_move(struct view *view, double x, double y)
{
    struct pointer *pointer = &view->pointer;

    pointer->x = x;
    pointer->y = y;
    pointer->inside = true;
    if (pointer->drag == DRAG_NONE)
        return;
    pointer->moved |= hypot(x - pointer->start_x, y - pointer->start_y) > CLICK_TOLERANCE;
    if (pointer->moved)
        drag(view);
}

static enum drag drag_at(const struct view *view, bool selects)
{
    const struct layout *layout = &view->layout;

    if (pointer_hotspot(view) != NULL)
        return DRAG_HOTSPOT;
    if (over(view, layout->tabs))
        return DRAG_DIVIDER;
    if (over_scrollbar(view, layout->panel))
        return DRAG_PANEL_SCROLLBAR;
    if (over_scrollbar(view, layout->source))
        return DRAG_SOURCE_SCROLLBAR;
    if (over(view, layout->overview))
        return DRAG_OVERVIEW;
    if (over(view, layout->axis) || (selects && over(view, layout->plot)))
        return DRAG_SELECT;
    if (!over(view, layout->tracks))
        return DRAG_NONE;
    return view->pointer.x >= layout->plot.x + layout->plot.w ? DRAG_SCROLLBAR : DRAG_PAN;
}

void pointer_press(struct view *view, bool selects)
{
    struct pointer *pointer = &view->pointer;

    g_clear_pointer(&view->message, g_free);
    pointer->drag = drag_at(view, selects);
    pointer->moved = false;
    pointer->start_x = pointer->x;
    pointer->start_y = pointer->y;
    pointer->start_from_ns = view->from_ns;
    pointer->start_scroll = view->scroll;
    if (pointer->drag == DRAG_OVERVIEW || pointer->drag == DRAG_SCROLLBAR ||
        pointer->drag == DRAG_PANEL_SCROLLBAR || pointer->drag == DRAG_SOURCE_SCROLLBAR)
        drag(view);
}

/* Selects the finding under the pointer. It is one of the whole trace's, so a range gives way. */
static void click_lost(struct view *view, const struct placed_track *placed)
{
    const struct loss_layer *layer = lost_layer_at(view, placed, view->pointer.x, view->pointer.y);

    placed->document->wants_diagnosis = true;
    if (placed->document->diagnosis == NULL)
        panels_forget_sheet(view, PANEL_FINDINGS);
    view_show_loss(view, layer != NULL ? layer->finding : NO_FINDING);
    if (layer != NULL && layer->finding == NO_FINDING)
        view_set_message(view, "This loss to %s is too small to be a finding.",
                         cause_name(layer->cause));
}

static void click_plot(struct view *view, uint32_t clicks)
{
    const struct hit hit = hit_test(view, view->pointer.x, view->pointer.y);
    const struct document *document = hit.placed->document;
    const struct series *series =
        hit.series != INDEX_NONE ? index_series(document->viewport.index, hit.series) : NULL;
    const enum focus_move move = clicks > 1 ? FOCUS_ZOOM : FOCUS_IN_PLACE;

    view_set_cursor(view, view_instant(view, view->pointer.x));
    if (hit.placed->track->kind == TRACK_MARKS)
        marks_snap(view);
    if (hit.has_bar)
        focus_bar(view, &hit.bar, move);
    else if (hit.command != INDEX_NONE)
        focus_command(view, hit.command, move);
    else if (series != NULL && series->kind == SERIES_TASK)
        focus_task(view, series->process, series->id, move);
    else if (series != NULL && hit.frame != NULL && hit.frame->line != 0)
        source_open(view, frame_place(hit.frame), series->process);
    else if (hit.frame != NULL)
        view_set_message(view, "%s has no source line in this trace.", frame_label(hit.frame).text);
    else
        focus_clear(view);
}

static void click_tracks(struct view *view, uint32_t clicks)
{
    const struct placed_track *placed = layout_find_y(&view->layout, view->pointer.y);

    /* The first click has unfolded the command's rows, so something else may be here now. */
    if (clicks > 1 && view->focus.command != NULL && view->pointer.x >= view->layout.plot.x) {
        view_go(view, &view->focus.extent);
        return;
    }
    if (placed == NULL)
        return;
    view_activate(view, placed->document->number);
    if (placed->track == NULL)
        return;
    const bool on_name = view->pointer.x < view->layout.plot.x;
    if (on_name && view->pointer.x >= FOLD_WIDTH && track_is_of_threads(placed->track))
        rows_toggle_choice(view, placed->track);
    else if (on_name || placed->track->members > 0)
        placed->track->user.toggled = !placed->track->user.toggled;
    else if (placed->track->kind == TRACK_LOST)
        click_lost(view, placed);
    else
        click_plot(view, clicks);
}

void pointer_release(struct view *view, uint32_t clicks)
{
    const enum drag was = view->pointer.drag;
    const struct hotspot *hotspot = pointer_hotspot(view);

    view->pointer.drag = DRAG_NONE;
    if (view->pointer.moved)
        return;
    if (was == DRAG_HOTSPOT && hotspot != NULL) {
        view_act(view, hotspot->action, hotspot->argument);
    } else if (was == DRAG_PAN) {
        click_tracks(view, clicks);
    } else if (was == DRAG_SELECT) {
        view_select(view, 0, 0);
        view_set_cursor(view, view_instant(view, view->pointer.x));
    }
    view_lay_out(view);
}

void pointer_wheel(struct view *view, double right, double up, bool shifted, int64_t time_ms)
{
    struct pointer *pointer = &view->pointer;
    const struct layout *layout = &view->layout;

    if (pointer->wheel_ms == 0 || time_ms - pointer->wheel_ms > GESTURE_GAP_MS)
        pointer->wheel_pans = fabs(right) > fabs(up);
    pointer->wheel_ms = time_ms;

    if (view->overlay == OVERLAY_HELP || (view->overlay == OVERLAY_PROMPT && prompt_lists(view)))
        view->prompt.scroll -= up * NOTCH_POINTS;
    else if (over(view, layout->source) && (pointer->wheel_pans || shifted))
        view->source.sideways =
            CLAMP(view->source.sideways + (right - up) * NOTCH_POINTS, 0, MOST_SIDEWAYS_POINTS);
    else if (over(view, layout->source))
        view->source.scroll -= up * NOTCH_POINTS;
    else if (over(view, layout->panel) || over(view, layout->controls))
        view->panel_scroll -= up * NOTCH_POINTS;
    else if (pointer->wheel_pans)
        view_show(view, view->from_ns + right * NOTCH_POINTS / layout->plot.w * view->visible_ns,
                  view->visible_ns);
    else if (shifted || !rect_holds(layout->plot, pointer->x, layout->plot.y))
        view->scroll -= up * NOTCH_POINTS;
    else
        view_zoom(view, pow(NOTCH_ZOOM, up), pointer->x);
    view_lay_out(view);
}
