/* The note that follows the pointer. */
#include "draw/parts.h"

enum { TOOLTIP_LINE_HEIGHT = 18, TOOLTIP_GAP = 16, MAX_TOOLTIP_WIDTH = 520, SWATCH_WIDTH = 16 };

void tooltip_add(struct painter *painter, enum font font, uint32_t colour, const char *text,
                 const char *value)
{
    if (painter->tooltip_count == TOOLTIP_LINES || text[0] == '\0')
        return;
    struct tooltip_line *line = &painter->tooltip[painter->tooltip_count++];
    *line = (struct tooltip_line){.text = label_of("%s", text), .colour = colour, .font = font};
    g_strlcpy(line->value.text, value, sizeof line->value.text);
}

static double value_width(struct canvas *canvas, const struct tooltip_line *line)
{
    return line->value.text[0] != '\0'
               ? canvas_measure(canvas, FONT_BODY, line->value.text) + TOOLTIP_GAP
               : 0;
}

void draw_tooltip(struct painter *painter)
{
    const struct view *view = painter->view;
    struct canvas *canvas = painter->canvas;
    struct rect card = {view->pointer.x + TOOLTIP_GAP, view->pointer.y + TOOLTIP_GAP, 0,
                        painter->tooltip_count * TOOLTIP_LINE_HEIGHT + MARGIN};

    if (painter->tooltip_count == 0)
        return;
    for (const struct tooltip_line *line = painter->tooltip;
         line < painter->tooltip + painter->tooltip_count; line++)
        card.w = MAX(card.w, canvas_measure(canvas, line->font, line->text.text) +
                                 (line->colour != COLOUR_NONE ? SWATCH_WIDTH : 0) +
                                 value_width(canvas, line) + 2 * MARGIN);
    card.w = MIN(card.w, MIN(MAX_TOOLTIP_WIDTH, view->width));
    if (card.x + card.w > view->width)
        card.x = MAX(0, view->pointer.x - TOOLTIP_GAP - card.w);
    if (card.y + card.h > view->height)
        card.y = MAX(0, view->pointer.y - TOOLTIP_GAP - card.h);
    canvas_card(canvas, card, COLOUR_BACKGROUND, COLOUR_FAINT);

    for (uint32_t i = 0; i < painter->tooltip_count; i++) {
        const struct tooltip_line *line = &painter->tooltip[i];
        const double y = card.y + MARGIN / 2.0 + (i + 0.5) * TOOLTIP_LINE_HEIGHT;
        const double right = card.x + card.w - MARGIN;
        double x = card.x + MARGIN;
        if (line->colour != COLOUR_NONE) {
            canvas_fill(canvas, (struct rect){x, y - 5, 10, 10}, line->colour);
            x += SWATCH_WIDTH;
        }
        canvas_text(canvas,
                    (struct pen){line->font, line->font == FONT_SMALL ? COLOUR_FAINT : COLOUR_TEXT,
                                 ALIGN_LEFT},
                    x, y, right - x - value_width(canvas, line), line->text.text);
        canvas_text(canvas, (struct pen){FONT_BODY, COLOUR_TEXT, ALIGN_RIGHT}, right, y, card.w,
                    line->value.text);
    }
}
