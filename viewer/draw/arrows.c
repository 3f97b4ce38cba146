/* Draws the focus: outlines around its runs, and arrows for its spawn, its dependences, or what
 * ended its wait. */
#include <math.h>

#include "draw/parts.h"

enum { EDGE_INSET = 8, HEAD_LENGTH = 8 };

struct arrow_end {
    double x, y;
    bool off_screen;
};

static const struct placed_track *row_of(const struct painter *painter, uint32_t thread)
{
    return layout_find_track(painter->layout,
                             document_track_of(view_document(painter->view), thread));
}

/* An end that is off screen is drawn at the edge that it lies beyond. */
static struct arrow_end end_at(const struct painter *painter, struct thread_instant spot)
{
    const struct rect plot = painter->layout->plot;
    const struct placed_track *row = row_of(painter, spot.thread);
    const double x = painter_x(painter, view_document(painter->view), spot.time_ns);
    const double y = row != NULL ? row->band.y + row->band.h / 2 : plot.y - 1;

    if (x >= plot.x && x <= plot.x + plot.w && row != NULL &&
        rect_holds(layout_room_of(painter->layout, row), plot.x, y))
        return (struct arrow_end){x, y, false};
    return (struct arrow_end){CLAMP(x, plot.x + EDGE_INSET, plot.x + plot.w - EDGE_INSET),
                              CLAMP(y, plot.y + EDGE_INSET, plot.y + plot.h - EDGE_INSET), true};
}

/* Each arrow is stroked twice. The first stroke is a wider halo in the background colour, so that
 * the arrow shows over any state. */
static void stroke_arrow(const struct painter *painter, struct arrow_end from, struct arrow_end to,
                         struct arrow_end bend, bool halo)
{
    cairo_t *cairo = painter->canvas->cairo;
    const double angle = atan2(to.y - bend.y, to.x - bend.x);

    cairo_save(cairo);
    cairo_scale(cairo, painter->view->scale, painter->view->scale);
    canvas_use(painter->canvas, halo ? COLOUR_BACKGROUND : COLOUR_TEXT, halo ? 0.85 : 1);
    cairo_set_line_width(cairo, halo ? 4 : 1.5);
    cairo_set_line_join(cairo, CAIRO_LINE_JOIN_ROUND);
    cairo_set_dash(cairo, (double[]){5, 3}, !halo && (from.off_screen || to.off_screen) ? 2 : 0, 0);
    cairo_move_to(cairo, from.x, from.y);
    cairo_curve_to(cairo, bend.x, bend.y, bend.x, bend.y, to.x, to.y);
    cairo_stroke(cairo);

    cairo_set_dash(cairo, NULL, 0, 0);
    if (!from.off_screen)
        cairo_arc(cairo, from.x, from.y, 2, 0, 2 * G_PI);
    cairo_move_to(cairo, to.x, to.y);
    for (int side = -1; side <= 1; side += 2)
        cairo_line_to(cairo, to.x - HEAD_LENGTH * cos(angle + side * 0.4),
                      to.y - HEAD_LENGTH * sin(angle + side * 0.4));
    cairo_close_path(cairo);
    cairo_fill_preserve(cairo);
    cairo_stroke(cairo);
    cairo_restore(cairo);
}

static void draw_arrow(struct painter *painter, const struct arrow *arrow)
{
    const struct rect plot = painter->layout->plot;
    const struct arrow_end from = end_at(painter, arrow->from), to = end_at(painter, arrow->to);
    const bool level = fabs(to.y - from.y) < 1;
    const struct arrow_end bend = {(from.x + to.x) / 2, (from.y + to.y) / 2 - (level ? 30 : 0),
                                   false};

    if (from.off_screen && to.off_screen &&
        (from.x == to.x || row_of(painter, arrow->to.thread) == NULL))
        return;
    if (hypot(to.x - from.x, to.y - from.y) < 3)
        return;
    stroke_arrow(painter, from, to, bend, true);
    stroke_arrow(painter, from, to, bend, false);
    if (arrow->label.text[0] == '\0')
        return;

    /* The label goes on the middle of the arrow, or beside the arrow if that is too short. */
    const double width = canvas_measure(painter->canvas, FONT_SMALL, arrow->label.text) + 12;
    const double x = fabs(to.x - from.x) > width + 40          ? bend.x - width / 2
                     : MIN(from.x, to.x) - width - 8 >= plot.x ? MIN(from.x, to.x) - width - 8
                                                               : MAX(from.x, to.x) + 8;
    const struct rect card = {x, MAX(bend.y - (level ? 2 : 9), plot.y), width, 18};
    canvas_card(painter->canvas, card, COLOUR_BACKGROUND, COLOUR_TEXT);
    canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_TEXT, ALIGN_CENTRE}, x + width / 2,
                card.y + card.h / 2, width, arrow->label.text);
}

static void outline_interval(struct painter *painter, const struct placed_track *row,
                             int64_t from_ns, int64_t to_ns)
{
    const struct document *document = view_document(painter->view);
    const double left = painter_x(painter, document, from_ns),
                 right = painter_x(painter, document, to_ns);

    if (row != NULL && row->band.y >= layout_room_of(painter->layout, row).y)
        canvas_outline(
            painter->canvas,
            (struct rect){left - 1, row->band.y - 1, MAX(right - left, 1) + 2, row->band.h + 2},
            COLOUR_TEXT, 2);
}

void draw_focus(struct painter *painter)
{
    const struct focus *focus = &painter->view->focus;
    const struct placed_track *row = NULL;

    if (focus->sheet == NULL || focus->command != NULL)
        return;
    canvas_clip(painter->canvas, painter->layout->plot);
    for (guint i = 0; focus->life != NULL && i < focus->life->steps->len; i++) {
        const struct life_step *step = &g_array_index(focus->life->steps, struct life_step, i);
        if (i == 0 || step[-1].thread != step->thread)
            row = row_of(painter, step->thread);
        if (step->kind == CHANGE_RUN)
            outline_interval(painter, row, step->from_ns, step->to_ns);
    }
    if (focus->life == NULL && focus->bar.stack == EMBER_NESTING_STATE)
        outline_interval(painter, row_of(painter, focus->bar.thread), focus->bar.from_ns,
                         focus->bar.to_ns);
    for (guint i = 0; i < focus->arrows->len; i++)
        draw_arrow(painter, &g_array_index(focus->arrows, struct arrow, i));
}
