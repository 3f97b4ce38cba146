/* Text on a canvas. Laying text out is slow, so each layout is cached by its font and text. */
#include <math.h>

#include "base/escape.h"
#include "draw/canvas.h"

enum { MAX_LINE_BYTES = 1024, LEAST_CUT_BYTES = 3 };

#define ELLIPSIS "…"

static PangoLayout *lay_out(const struct canvas *canvas, enum font font, const char *text)
{
    static const struct {
        const char *face;
        double size;
    } fonts[FONT_COUNT] = {
        [FONT_BODY] = {"Sans", 12},       [FONT_SMALL] = {"Sans", 11},
        [FONT_BOLD] = {"Sans Bold", 12},  [FONT_CODE] = {"Monospace", 12},
        [FONT_TITLE] = {"Sans Bold", 15},
    };
    PangoLayout *layout = pango_layout_new(canvas->pango);
    PangoFontDescription *description = pango_font_description_from_string(fonts[font].face);
    g_autofree char *start = g_strndup(text, MAX_LINE_BYTES);
    g_autofree char *shown = escape_for_display(start);

    pango_font_description_set_absolute_size(description,
                                             fonts[font].size * canvas->scale * PANGO_SCALE);
    pango_layout_set_font_description(layout, description);
    pango_font_description_free(description);
    pango_layout_set_auto_dir(layout, FALSE);
    pango_layout_set_text(layout, shown, -1);
    return layout;
}

static PangoLayout *line_of(struct canvas *canvas, enum font font, const char *text)
{
    PangoLayout *layout = g_hash_table_lookup(canvas->texts[font], text);

    if (layout == NULL) {
        layout = lay_out(canvas, font, text);
        g_hash_table_insert(canvas->texts[font], g_strdup(text), layout);
    }
    return layout;
}

static double width_of(const struct canvas *canvas, PangoLayout *layout)
{
    int width;
    pango_layout_get_pixel_size(layout, &width, NULL);
    return width / canvas->scale;
}

static double height_of(const struct canvas *canvas, PangoLayout *layout)
{
    int height;
    pango_layout_get_pixel_size(layout, NULL, &height);
    return height / canvas->scale;
}

static void show(const struct canvas *canvas, uint32_t colour, double x, double y,
                 PangoLayout *layout)
{
    canvas_use(canvas, colour, 1);
    cairo_move_to(canvas->cairo, round(x * canvas->scale), round(y * canvas->scale));
    pango_cairo_show_layout(canvas->cairo, layout);
    cairo_new_path(canvas->cairo);
}

double canvas_measure(struct canvas *canvas, enum font font, const char *text)
{
    return width_of(canvas, line_of(canvas, font, text));
}

/* Cuts a line to a width and adds an ellipsis, or returns NULL if too little fits. The cut line is
 * cached too, so a bar that grows while zooming does not need a new layout at every redraw. */
static PangoLayout *cut_to(struct canvas *canvas, enum font font, PangoLayout *layout, double width)
{
    const double room = width - canvas_measure(canvas, font, ELLIPSIS);
    int length;

    pango_layout_xy_to_index(layout, (int)(MAX(room, 0) * canvas->scale * PANGO_SCALE), 0, &length,
                             NULL);
    if (length < LEAST_CUT_BYTES)
        return NULL;
    g_autofree char *cut = g_strdup_printf("%.*s" ELLIPSIS, length, pango_layout_get_text(layout));
    return line_of(canvas, font, cut);
}

double canvas_text(struct canvas *canvas, struct pen pen, double x, double y, double width,
                   const char *text)
{
    PangoLayout *layout = line_of(canvas, pen.font, text);
    if (width_of(canvas, layout) > width + 0.5)
        layout = cut_to(canvas, pen.font, layout, width);
    if (layout == NULL)
        return 0;

    int height;
    pango_layout_get_pixel_size(layout, NULL, &height);
    const double used = width_of(canvas, layout);
    const double top = round(y * canvas->scale - height / 2.0);
    if (top < canvas->clip.bottom && top + height > canvas->clip.top)
        show(canvas, pen.colour, x - used * (double)pen.align / 2, top / canvas->scale, layout);
    return used;
}

/* Text wrapped to a width, and cut to a height unless that is 0. */
static PangoLayout *wrap(struct canvas *canvas, enum font font, double width, double height,
                         const char *text)
{
    g_autofree char *key = g_strdup_printf("\n%.0f %.0f %s", width, height, text);
    PangoLayout *layout = g_hash_table_lookup(canvas->texts[font], key);

    if (layout != NULL)
        return layout;
    layout = lay_out(canvas, font, text);
    pango_layout_set_width(layout, (int)(MAX(width, 1) * canvas->scale * PANGO_SCALE));
    pango_layout_set_wrap(layout, PANGO_WRAP_WORD_CHAR);
    pango_layout_set_spacing(layout, (int)(3 * canvas->scale * PANGO_SCALE));
    if (height > 0) {
        pango_layout_set_height(layout, (int)(height * canvas->scale * PANGO_SCALE));
        pango_layout_set_ellipsize(layout, PANGO_ELLIPSIZE_END);
    }
    g_hash_table_insert(canvas->texts[font], g_steal_pointer(&key), layout);
    return layout;
}

double canvas_prose(struct canvas *canvas, struct pen pen, double x, double y, double width,
                    const char *text)
{
    PangoLayout *layout = wrap(canvas, pen.font, width, 0, text);

    if (pen.colour != COLOUR_NONE)
        show(canvas, pen.colour, x, y, layout);
    return height_of(canvas, layout);
}

void canvas_paragraph(struct canvas *canvas, struct pen pen, struct rect rect, const char *text)
{
    PangoLayout *layout = wrap(canvas, pen.font, rect.w, rect.h, text);

    show(canvas, pen.colour, rect.x, rect.y + (rect.h - height_of(canvas, layout)) / 2, layout);
}
