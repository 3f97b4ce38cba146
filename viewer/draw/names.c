/* The column of names to the left of the plot, and the buttons that the pointer brings up there. */
#include "draw/parts.h"

enum { LEAST_NAME_HEIGHT = 12, CONTROL_PADDING = 5, CONTROL_HEIGHT = 18 };

void draw_fold(struct painter *painter, double x, double y, bool folded)
{
    cairo_t *cairo = painter->canvas->cairo;

    if (painter->view->is_picture)
        return;
    cairo_save(cairo);
    cairo_scale(cairo, painter->view->scale, painter->view->scale);
    cairo_translate(cairo, x, y);
    cairo_rotate(cairo, folded ? -G_PI_2 : 0);
    cairo_move_to(cairo, -4, -2);
    cairo_line_to(cairo, 4, -2);
    cairo_line_to(cairo, 0, 3);
    canvas_use(painter->canvas, COLOUR_FAINT, 1);
    cairo_fill(cairo);
    cairo_restore(cairo);
}

static uint32_t hidden_lanes(const struct painter *painter, const struct placed_track *placed)
{
    uint32_t hidden = 0;
    for (uint32_t stack = 0; painter_shows(painter, LAYER_TASKS) && stack <= BAR_STRETCHES; stack++)
        hidden += placed->depth[stack] - placed->lanes[stack];
    return hidden + (painter_shows(painter, LAYER_STACKS)
                         ? placed->track->call_depth - placed->call_lanes
                         : 0);
}

/* Draws a dot in the colour that this thread has on the CPUs' rows. Returns the width that it
 * takes. */
static double draw_thread_dot(struct painter *painter, const struct placed_track *placed)
{
    const struct track *track = placed->track;
    const double size = MIN(placed->band.h, 9);

    if (track->kind != TRACK_ROW || track->layer != LAYER_THREADS || track->row->count > 1 ||
        !painter_shows(painter, LAYER_CPUS) ||
        (placed->document->tracks.layers >> LAYER_CPUS & 1) == 0)
        return 0;
    canvas_card(
        painter->canvas,
        (struct rect){painter->layout->plot.x - 15, placed->band.y + (placed->band.h - size) / 2,
                      size, size},
        thread_colour(placed->document, *track_series(track, placed->document->viewport.index)),
        COLOUR_NONE);
    return 11;
}

static double name_height(const struct placed_track *placed)
{
    const enum track_kind kind = placed->track->kind;

    return kind == TRACK_STRETCHES                       ? LANE_HEIGHT + 2 * RARE_STRIP_HEIGHT
           : kind == TRACK_ROW || kind == TRACK_COMMANDS ? placed->band.h
                                                         : MIN(placed->band.h, 18);
}

static double name_y(const struct placed_track *placed)
{
    return placed->band.y + name_height(placed) / 2 + (placed->track->kind == TRACK_MARKS ? 3 : 0);
}

static const struct placed_track *name_under_pointer(const struct painter *painter)
{
    const struct view *view = painter->view;
    const struct pointer *pointer = &view->pointer;

    return pointer->inside && pointer->x < painter->layout->plot.x && !view->is_picture &&
                   view->overlay == OVERLAY_NONE &&
                   (pointer->drag == DRAG_NONE || pointer->drag == DRAG_HOTSPOT)
               ? layout_find_y(painter->layout, pointer->y)
               : NULL;
}

static bool is_chosen(const struct placed_track *placed)
{
    const struct document *document = placed->document;

    return document->chosen != NULL && track_is_of_threads(placed->track) &&
           document->chosen[*track_series(placed->track, document->viewport.index)];
}

static void draw_folding(struct painter *painter, const struct placed_track *placed, double y)
{
    const struct track *track = placed->track;
    const uint32_t hidden = hidden_lanes(painter, placed);

    if (track->members > 0)
        draw_fold(painter, MARGIN + 3, y, track_is_folded(track));
    else if (hidden > 0 || (track->user.toggled && placed_lanes(placed) + placed->call_lanes > 0))
        draw_fold(painter, MARGIN + 3, y, hidden > 0);
}

static void add_tooltip(struct painter *painter, const struct placed_track *placed)
{
    const struct track *track = placed->track;
    const struct trace_metadata *metadata = placed->document->loaded->metadata;

    tooltip_add(painter, FONT_BOLD, COLOUR_NONE, track->title, "");
    if (!track_is_of_threads(track))
        return;
    if (metadata->process_count > 1)
        tooltip_add(painter, FONT_SMALL, COLOUR_NONE,
                    process_label(&metadata->processes[track->process]).text, "");
    tooltip_add(painter, FONT_BODY, STATE_RUNNING, "busy", units_time((double)track->busy_ns).text);
    tooltip_add(painter, FONT_SMALL, COLOUR_NONE,
                painter->view->pointer.x < FOLD_WIDTH ? "Click to fold or unfold its lanes"
                : is_chosen(placed)                   ? "Click to take it out of the profile"
                                                      : "Click to profile this thread",
                "");
}

double draw_name(struct painter *painter, const struct placed_track *placed, const char *note,
                 double free_y)
{
    const struct view *view = painter->view;
    const struct track *track = placed->track;
    const bool is_member = track->parent != INDEX_NONE;
    const double y = name_y(placed);
    const enum font font = !is_member || track->user.pinned ? FONT_BOLD
                           : name_height(placed) < 13       ? FONT_SMALL
                                                            : FONT_BODY;
    double x = is_member && !view->is_picture ? FOLD_WIDTH : MARGIN;

    if (is_chosen(placed))
        canvas_tint(painter->canvas,
                    (struct rect){0, placed->y, painter->layout->plot.x - 1, placed->height - 1},
                    COLOUR_SELECTION, 0.2);
    const double right = painter->layout->plot.x - 6 - draw_thread_dot(painter, placed);
    if (y - LEAST_NAME_HEIGHT / 2.0 < free_y)
        return free_y;
    canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT}, x, y + 17,
                right - x, note);
    if (track->kind == TRACK_HEAP && track->charts->len > 1 && placed->band.h >= 46)
        draw_swatch(painter->canvas, x, y + 33, COLOUR_LEVEL, "live");
    if (view->document_count > 1 && placed->is_sticky && !is_member)
        x += 6 + draw_badge(painter, placed->document, x, y);
    canvas_text(
        painter->canvas,
        (struct pen){font, track->kind == TRACK_SLEEPERS ? COLOUR_FAINT : COLOUR_TEXT, ALIGN_LEFT},
        x, y, right - x, track->title);
    draw_folding(painter, placed, y);
    if (name_under_pointer(painter) == placed &&
        (track_is_of_threads(track) ||
         canvas_measure(painter->canvas, font, track->title) > right - x))
        add_tooltip(painter, placed);
    return y + LEAST_NAME_HEIGHT / 2.0;
}

/* Draws a button with its top right corner at a point, and returns its left edge. */
static double draw_control(struct painter *painter, double right, double y, struct button button)
{
    const double width =
        canvas_measure(painter->canvas, FONT_SMALL, button.label) + 2 * CONTROL_PADDING;
    const struct rect rect = {right - width, y, width, CONTROL_HEIGHT};
    const bool hovered = painter_hotspot(painter, rect, button.action, button.argument);

    canvas_card(painter->canvas, rect, hovered ? COLOUR_HOVER : COLOUR_BACKGROUND, COLOUR_FAINT);
    canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_TEXT, ALIGN_CENTRE},
                rect.x + rect.w / 2, rect.y + rect.h / 2, rect.w, button.label);
    if (hovered) {
        painter->tooltip_count = 0;
        tooltip_add(painter, FONT_BODY, COLOUR_NONE, button.hint, "");
    }
    return rect.x;
}

void draw_row_controls(struct painter *painter)
{
    const struct layout *layout = painter->layout;
    const struct placed_track *placed = name_under_pointer(painter);

    if (placed == NULL || !track_has_controls(placed->track))
        return;
    const uint32_t number = (uint32_t)(placed - layout_at(layout, 0));
    const bool is_pinned = placed->track->user.pinned;
    const double y = MAX(name_y(placed) - CONTROL_HEIGHT / 2.0, layout_room_of(layout, placed).y);
    const double x =
        draw_control(painter, layout->plot.x - 3, y,
                     (struct button){"hide", "Hide this row", ACTION_HIDE, number, false});

    draw_control(
        painter, x - 2, y,
        (struct button){is_pinned ? "unpin" : "pin",
                        is_pinned ? "Put this row back" : "Keep this row in view, at the top",
                        ACTION_PIN, number, false});
}
