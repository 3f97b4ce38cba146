#include "draw/flame.h"

#include "base/units.h"
#include "draw/parts.h"

enum { LEAST_GAP_WIDTH = 3, LEAST_LABEL_WIDTH = 24, LABEL_PADDING = 4, SHARE_GAP = 8 };

static const struct {
    uint32_t colour;
    const char *meaning; /* NULL if the legend leaves it out */
} kinds[FLAME_BOX_KIND_COUNT] = {
    [FLAME_ALL] = {COLOUR_TOOLBAR, NULL},
    [FLAME_OWN] = {COLOUR_OWN_CODE, "your code"},
    [FLAME_SYSTEM] = {COLOUR_SYSTEM_CODE, "system and runtime code"},
    [FLAME_KERNEL] = {COLOUR_KERNEL, "in the kernel"},
    [FLAME_MARK] = {COLOUR_MISSING_CODE, "frames are missing"},
    [FLAME_NARROW] = {COLOUR_SMALL_CALLS, "calls too small to draw"},
};

/* A function has the same shade wherever it is, and in every picture. */
static uint32_t colour_of(const struct flame *flame, const struct flame_box *box)
{
    const uint32_t hash = g_str_hash(flame_box_name(flame, box)) * UINT32_C(0x9e3779b1);
    return kinds[box->kind].colour + (box->kind == FLAME_OWN ? (hash >> 16) % OWN_CODE_COLOURS : 0);
}

struct rect flame_box_rect(const struct flame_box *box, struct rect top_row)
{
    return (struct rect){top_row.x + box->left * top_row.w, top_row.y + box->row * top_row.h,
                         box->width * top_row.w, top_row.h};
}

static void label_box(struct canvas *canvas, const struct flame *flame, const struct flame_box *box,
                      struct rect rect)
{
    const struct quantity share =
        units_share((double)box->time_ns / (double)flame->graph->total.time_ns);
    const double y = rect.y + rect.h / 2, right = rect.x + rect.w - LABEL_PADDING / 2.0;
    double x = rect.x + LABEL_PADDING;

    x += SHARE_GAP + canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_BAR_TEXT, ALIGN_LEFT}, x,
                                 y, right - x, flame_box_name(flame, box));
    /* A name that was too long to show at all leaves room too, but a share alone says nothing. */
    if (x > rect.x + LABEL_PADDING + SHARE_GAP &&
        canvas_measure(canvas, FONT_SMALL, share.text) <= right - x)
        canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_BAR_DETAIL, ALIGN_LEFT}, x, y,
                    right - x, share.text);
}

void flame_draw(struct canvas *canvas, const struct flame *flame, struct rect top_row)
{
    for (size_t i = 0; i < flame->boxes.count; i++) {
        const struct flame_box *box = &flame->boxes.items[i];
        struct rect rect = flame_box_rect(box, top_row);

        if (rect.y * canvas->scale >= canvas->clip.bottom)
            break;
        rect.w -= rect.w >= LEAST_GAP_WIDTH;
        rect.h -= 1;
        canvas_fill(canvas, rect, colour_of(flame, box));
        if (rect.w >= LEAST_LABEL_WIDTH)
            label_box(canvas, flame, box, rect);
    }
}

void flame_draw_legend(struct canvas *canvas, const struct flame *flame, double x, double y)
{
    for (enum flame_box_kind kind = 0; kind < FLAME_BOX_KIND_COUNT; kind++) {
        if (kinds[kind].meaning != NULL && (flame->kinds >> kind & 1) != 0)
            x += draw_swatch(canvas, x, y, kinds[kind].colour, kinds[kind].meaning);
    }
}
