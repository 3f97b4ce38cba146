/* The time axis, and what runs down from it: the grid, the cursor and the selection. */
#include <math.h>

#include "draw/parts.h"

enum {
    TICK_SPACING = 100,
    MINOR_TICKS = 5,
    /* Beyond this many steps from the start, whole times would be too long as labels. The axis then
     * shows a base time at its left, and the labels count from that. */
    PLAIN_STEPS = 10000,
};

struct axis_ticks {
    int64_t step_ns, first_ns, base_ns;
    uint32_t count; /* the first may be left of the view */
};

static struct axis_ticks ticks_of(const struct view *view)
{
    const int64_t from_ns = (int64_t)MIN(view->from_ns, 0x1p62);
    const int64_t step_ns = round_step(view->visible_ns * TICK_SPACING / view->layout.plot.w);
    struct axis_ticks ticks = {step_ns, from_ns - from_ns % step_ns, 0,
                               (uint32_t)(view->visible_ns / (double)step_ns) + 2};

    ticks.count = (uint32_t)MIN(ticks.count, (INT64_MAX - ticks.first_ns) / step_ns);
    if (from_ns / step_ns > PLAIN_STEPS) {
        int64_t unit_ns = 100;
        while (unit_ns / 20 < step_ns)
            unit_ns *= 10;
        ticks.base_ns = from_ns - from_ns % unit_ns;
    }
    return ticks;
}

void draw_axis(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct rect axis = painter->layout->axis, plot = painter->layout->plot;
    const struct axis_ticks ticks = ticks_of(view);
    const double bottom = axis.y + axis.h, middle = axis.y + axis.h / 2 - 2;
    const double spacing = (double)ticks.step_ns / view->visible_ns * plot.w;
    struct canvas *canvas = painter->canvas;

    if (ticks.base_ns > 0)
        canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_TEXT, ALIGN_RIGHT}, plot.x - 8, middle,
                    plot.x - 8, label_of("%s +", time_label(ticks.base_ns, 1).text).text);
    canvas_fill(canvas, (struct rect){0, bottom - 1, axis.w, 1}, COLOUR_RULE);
    canvas_clip(canvas, (struct rect){plot.x, axis.y, axis.w - plot.x, axis.h});
    for (uint32_t i = 0; i < ticks.count; i++) {
        const int64_t time_ns = ticks.first_ns + i * ticks.step_ns;
        const double x = view_x(view, (double)time_ns);
        const struct quantity label = time_label(time_ns - ticks.base_ns, 1);

        for (uint32_t j = 1; j < MINOR_TICKS && ticks.step_ns >= MINOR_TICKS; j++) {
            if (x + spacing * j / MINOR_TICKS <= plot.x + plot.w)
                canvas_fill(canvas, (struct rect){x + spacing * j / MINOR_TICKS, bottom - 5, 1, 4},
                            COLOUR_RULE);
        }
        if (x < plot.x - 0.5 || x > plot.x + plot.w)
            continue;
        canvas_fill(canvas, (struct rect){x, axis.y + 6, 1, axis.h - 7}, COLOUR_FAINT);
        if (x + 5 + canvas_measure(canvas, FONT_SMALL, label.text) <= axis.w)
            canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_TEXT, ALIGN_LEFT}, x + 5, middle,
                        spacing, label.text);
    }
}

void draw_grid(struct painter *painter)
{
    const struct rect plot = painter->layout->plot;
    const struct axis_ticks ticks = ticks_of(painter->view);

    for (uint32_t i = 0; i < ticks.count; i++) {
        const double x = view_x(painter->view, (double)(ticks.first_ns + i * ticks.step_ns));
        canvas_fill(painter->canvas,
                    (struct rect){x, plot.y, 1, MIN(plot.h, painter->layout->content_height)},
                    COLOUR_TOOLBAR);
    }
}

static void draw_tag(struct painter *painter, double x, const char *text, uint32_t colour)
{
    const struct rect axis = painter->layout->axis, plot = painter->layout->plot;
    const double width = canvas_measure(painter->canvas, FONT_SMALL, text) + 12;
    const struct rect card = {MAX(plot.x, MIN(x - width / 2, plot.x + plot.w - width)), axis.y + 2,
                              width, axis.h - 7};

    canvas_card(painter->canvas, card, colour, COLOUR_NONE);
    canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_BACKGROUND, ALIGN_CENTRE},
                card.x + width / 2, card.y + card.h / 2, width, text);
}

void draw_cursor(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct rect plot = painter->layout->plot;
    const struct rect area = {plot.x, painter->layout->axis.y, plot.w,
                              painter->layout->axis.h + plot.h};
    const double cursor_x = view_x(view, (double)view->cursor_ns);

    canvas_clip(painter->canvas, area);
    if (view->selected) {
        const double left = MAX(view_x(view, (double)view->selection.from_ns), plot.x - 2);
        const double right = MIN(view_x(view, (double)view->selection.to_ns), plot.x + plot.w + 2);
        if (left <= right) {
            canvas_tint(painter->canvas, (struct rect){left, area.y, right - left, area.h},
                        COLOUR_SELECTION, 0.13);
            canvas_fill(painter->canvas, (struct rect){left, area.y, 1, area.h}, COLOUR_SELECTION);
            canvas_fill(painter->canvas, (struct rect){right, area.y, 1, area.h}, COLOUR_SELECTION);
            draw_tag(painter, (left + right) / 2,
                     units_time((double)(view->selection.to_ns - view->selection.from_ns)).text,
                     COLOUR_SELECTION);
        }
    }
    if (view->has_cursor && cursor_x >= plot.x && cursor_x <= plot.x + plot.w &&
        !view->is_picture) {
        canvas_tint(painter->canvas, (struct rect){cursor_x, area.y + 4, 1, area.h}, COLOUR_TEXT,
                    0.6);
        draw_tag(painter, cursor_x, view_time_label(view, view->cursor_ns).text, COLOUR_TEXT);
    }
}
