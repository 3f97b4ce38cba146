/* What is selected: its runs, and arrows for its spawn, its dependences or the end of its wait. */
#include <math.h>

#include "draw/parts.h"

enum { EDGE_INSET = 8, HEAD_LENGTH = 8 };

struct end {
    double x, y;
    bool off_screen;
};

static const struct placed *row_of(const struct frame *frame, uint32_t thread)
{
    return layout_find_track(frame->layout, document_track_of(view_document(frame->view), thread));
}

/* An end that is off screen is drawn at the edge that it lies beyond. */
static struct end end_at(const struct frame *frame, struct spot spot)
{
    const struct rect plot = frame->layout->plot;
    const struct placed *row = row_of(frame, spot.thread);
    const double x = frame_x(frame, view_document(frame->view), spot.time_ns);
    const double y = row != NULL ? row->band.y + row->band.h / 2 : plot.y - 1;

    if (x >= plot.x && x <= plot.x + plot.w && rect_holds(plot, plot.x, y))
        return (struct end){x, y, false};
    return (struct end){CLAMP(x, plot.x + EDGE_INSET, plot.x + plot.w - EDGE_INSET),
                        CLAMP(y, plot.y + EDGE_INSET, plot.y + plot.h - EDGE_INSET), true};
}

/* Drawn twice, first wider and in the paper's colour, so that it shows on any state. */
static void stroke_arrow(const struct frame *frame, struct end from, struct end to, struct end bend,
                         bool halo)
{
    cairo_t *cairo = frame->canvas->cairo;
    const double angle = atan2(to.y - bend.y, to.x - bend.x);

    cairo_save(cairo);
    cairo_scale(cairo, frame->view->scale, frame->view->scale);
    canvas_use(frame->canvas, halo ? INK_PAPER : INK_TEXT, halo ? 0.85 : 1);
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

static void draw_arrow(struct frame *frame, const struct arrow *arrow)
{
    const struct rect plot = frame->layout->plot;
    const struct end from = end_at(frame, arrow->from), to = end_at(frame, arrow->to);
    const bool level = fabs(to.y - from.y) < 1;
    const struct end bend = {(from.x + to.x) / 2, (from.y + to.y) / 2 - (level ? 30 : 0), false};

    if (from.off_screen && to.off_screen &&
        (from.x == to.x || row_of(frame, arrow->to.thread) == NULL))
        return;
    if (hypot(to.x - from.x, to.y - from.y) < 3)
        return;
    stroke_arrow(frame, from, to, bend, true);
    stroke_arrow(frame, from, to, bend, false);
    if (arrow->label.text[0] == '\0')
        return;

    /* Beside an arrow too short to carry it. */
    const double width = canvas_measure(frame->canvas, FONT_SMALL, arrow->label.text) + 12;
    const double x = fabs(to.x - from.x) > width + 40          ? bend.x - width / 2
                     : MIN(from.x, to.x) - width - 8 >= plot.x ? MIN(from.x, to.x) - width - 8
                                                               : MAX(from.x, to.x) + 8;
    const struct rect card = {x, MAX(bend.y - (level ? 2 : 9), plot.y), width, 18};
    canvas_card(frame->canvas, card, INK_PAPER, INK_TEXT);
    canvas_text(frame->canvas, (struct pen){FONT_SMALL, INK_TEXT, ALIGN_CENTRE}, x + width / 2,
                card.y + card.h / 2, width, arrow->label.text);
}

static void outline_stretch(struct frame *frame, const struct placed *row, int64_t from_ns,
                            int64_t to_ns)
{
    const struct document *document = view_document(frame->view);
    const double left = frame_x(frame, document, from_ns), right = frame_x(frame, document, to_ns);

    if (row != NULL)
        canvas_outline(
            frame->canvas,
            (struct rect){left - 1, row->band.y - 1, MAX(right - left, 1) + 2, row->band.h + 2},
            INK_TEXT, 2);
}

void draw_focus(struct frame *frame)
{
    const struct focus *focus = &frame->view->focus;
    const struct placed *row = NULL;

    if (focus->sheet == NULL)
        return;
    canvas_clip(frame->canvas, frame->layout->plot);
    for (guint i = 0; focus->life != NULL && i < focus->life->steps->len; i++) {
        const struct life_step *step = &g_array_index(focus->life->steps, struct life_step, i);
        if (i == 0 || step[-1].thread != step->thread)
            row = row_of(frame, step->thread);
        if (step->type == EMBER_EV_TASK_RUN || step->type == EMBER_EV_TASK_CLAIM)
            outline_stretch(frame, row, step->from_ns, step->to_ns);
    }
    if (focus->life == NULL && focus->bar.stack == EMBER_STACK_STATE)
        outline_stretch(frame, row_of(frame, focus->bar.thread), focus->bar.from_ns,
                        focus->bar.to_ns);
    for (guint i = 0; i < focus->arrows->len; i++)
        draw_arrow(frame, &g_array_index(focus->arrows, struct arrow, i));
}
