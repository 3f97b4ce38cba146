#include "draw/flame.h"

#include <math.h>

#include "base/units.h"
#include "draw/parts.h"

enum { LEAST_GAP_WIDTH = 3, LEAST_LABEL_WIDTH = 24, LABEL_PADDING = 4, SHARE_GAP = 8 };

#define LEAST_CHANGE 0.05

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

/* Grey unless the change is more than sampling alone would give, by the rule of
 * analysis/profile/changes.h. A larger share of the box's time gives a stronger colour. */
static uint32_t colour_of_change(const struct flame *flame, const struct flame_box *box)
{
    const struct weight *total = &flame->graph->total;
    const double change_ns = (double)flame_box_change_ns(flame, box);
    const double own_ns = (double)box->time_ns, other_ns = (double)flame->other_ns[box->node];
    const double each_ns = (double)total->time_ns / (double)MAX(total->samples, 1);
    const double share = fabs(change_ns) / MAX(own_ns, other_ns);

    if (share < LEAST_CHANGE || fabs(change_ns) <= 2 * sqrt(each_ns * (own_ns + other_ns)))
        return COLOUR_SYSTEM_CODE;
    return (change_ns > 0 ? COLOUR_SLOWER : COLOUR_FASTER) +
           (uint32_t)MIN(share * 4, CHANGE_COLOURS - 1);
}

static uint32_t colour_of(const struct flame *flame, const struct flame_box *box)
{
    const struct callgraph_symbol *function = flame_box_function(flame, box);

    if (flame->matches != NULL && function != NULL && flame->matches[function->function])
        return COLOUR_MATCH;
    if (flame->other_ns != NULL)
        return colour_of_change(flame, box);
    return box->kind == FLAME_OWN ? own_code_colour(flame_box_name(flame, box))
                                  : kinds[box->kind].colour;
}

struct rect flame_box_rect(const struct flame_box *box, struct rect top_row)
{
    return (struct rect){top_row.x + box->left * top_row.w, top_row.y + box->row * top_row.h,
                         box->width * top_row.w, top_row.h};
}

static void label_box(struct canvas *canvas, const struct flame *flame, const struct flame_box *box,
                      struct rect rect)
{
    const struct label share =
        flame_box_change_ns(flame, box) != 0
            ? change_label(flame_box_change_ns(flame, box))
            : label_of(
                  "%s",
                  units_share((double)box->time_ns / (double)flame->graph->total.time_ns).text);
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
        if ((rect.y + rect.h) * canvas->scale <= canvas->clip.top)
            continue;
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
