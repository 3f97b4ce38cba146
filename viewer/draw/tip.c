/* The note that follows the pointer. */
#include "draw/parts.h"

enum { TIP_LINE_HEIGHT = 18, TIP_GAP = 16, MAX_TIP_WIDTH = 520, SWATCH_WIDTH = 16 };

void tip_add(struct frame *frame, enum font font, uint32_t ink, const char *text, const char *value)
{
    if (frame->tip_count == TIP_LINES || text[0] == '\0')
        return;
    struct tip_line *line = &frame->tip[frame->tip_count++];
    *line = (struct tip_line){.text = label_of("%s", text), .ink = ink, .font = font};
    g_strlcpy(line->value.text, value, sizeof line->value.text);
}

static double value_width(struct canvas *canvas, const struct tip_line *line)
{
    return line->value.text[0] != '\0'
               ? canvas_measure(canvas, FONT_BODY, line->value.text) + TIP_GAP
               : 0;
}

void draw_tip(struct frame *frame)
{
    const struct view *view = frame->view;
    struct canvas *canvas = frame->canvas;
    struct rect card = {view->pointer.x + TIP_GAP, view->pointer.y + TIP_GAP, 0,
                        frame->tip_count * TIP_LINE_HEIGHT + MARGIN};

    if (frame->tip_count == 0)
        return;
    for (const struct tip_line *line = frame->tip; line < frame->tip + frame->tip_count; line++)
        card.w = MAX(card.w, canvas_measure(canvas, line->font, line->text.text) +
                                 (line->ink != INK_NONE ? SWATCH_WIDTH : 0) +
                                 value_width(canvas, line) + 2 * MARGIN);
    card.w = MIN(card.w, MIN(MAX_TIP_WIDTH, view->width));
    if (card.x + card.w > view->width)
        card.x = MAX(0, view->pointer.x - TIP_GAP - card.w);
    if (card.y + card.h > view->height)
        card.y = MAX(0, view->pointer.y - TIP_GAP - card.h);
    canvas_card(canvas, card, INK_PAPER, INK_FAINT);

    for (uint32_t i = 0; i < frame->tip_count; i++) {
        const struct tip_line *line = &frame->tip[i];
        const double y = card.y + MARGIN / 2.0 + (i + 0.5) * TIP_LINE_HEIGHT;
        const double right = card.x + card.w - MARGIN;
        double x = card.x + MARGIN;
        if (line->ink != INK_NONE) {
            canvas_fill(canvas, (struct rect){x, y - 5, 10, 10}, line->ink);
            x += SWATCH_WIDTH;
        }
        canvas_text(
            canvas,
            (struct pen){line->font, line->font == FONT_SMALL ? INK_FAINT : INK_TEXT, ALIGN_LEFT},
            x, y, right - x - value_width(canvas, line), line->text.text);
        canvas_text(canvas, (struct pen){FONT_BODY, INK_TEXT, ALIGN_RIGHT}, right, y, card.w,
                    line->value.text);
    }
}
