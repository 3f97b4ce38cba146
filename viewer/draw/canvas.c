#include "draw/canvas.h"

#include <math.h>
#include <wchar.h>

enum {
    MAX_TEXTS = 2048, /* of each font */
    WHOLE = 256,      /* a stacked area is measured in 256ths of a pixel */
    FAR_PIXELS = 1 << 20,
};

#define CORNER 5.0

static bool is_foreground(enum fill_pattern pattern, uint32_t x, uint32_t y, uint32_t width)
{
    const uint32_t period = 6 * width;

    switch (pattern) {
    case PATTERN_HATCH:
        return (x + y) % period < 2 * width;
    case PATTERN_DOTS:
        return x % (4 * width) < width && y % (4 * width) < width;
    case PATTERN_STRIPES:
        return y % (3 * width) < width;
    case PATTERN_CROSS:
        return x % (3 * width) < width || y % (3 * width) < width;
    case PATTERN_BACK_HATCH:
        return (x + TILE - y) % (4 * width) < 3 * width;
    case PATTERN_BARS:
        return x % (4 * width) < width;
    case PATTERN_CHECKS:
        return (x / (2 * width) + y / (2 * width)) % 2 == 0;
    case PATTERN_DIAMONDS:
        return (x + y) % period < width || (x + TILE - y) % period < width;
    default:
        return true;
    }
}

static void fill_tiles(struct canvas *canvas)
{
    for (uint32_t colour = 0; colour < COLOUR_COUNT; colour++) {
        const struct fill_style style = theme_style(canvas->theme, colour);
        for (uint32_t y = 0; y < TILE; y++) {
            for (uint32_t x = 0; x < TILE; x++)
                canvas->tiles[colour][y][x] =
                    0xff000000 | (is_foreground(style.pattern, x, y, canvas->scale < 1.75 ? 1 : 2)
                                      ? style.rgb
                                      : style.ground_rgb);
        }
    }
}

void canvas_begin(struct canvas *canvas, cairo_surface_t *surface, double scale, enum theme theme)
{
    const bool rescaled = scale != canvas->scale;

    canvas->cairo = cairo_create(surface);
    canvas->pixels = NULL;
    if (cairo_surface_get_type(surface) == CAIRO_SURFACE_TYPE_IMAGE) {
        canvas->pixels = (uint32_t *)(void *)cairo_image_surface_get_data(surface);
        canvas->stride = (size_t)cairo_image_surface_get_stride(surface) / sizeof(uint32_t);
    }
    if (canvas->pango == NULL) {
        cairo_font_options_t *options = cairo_font_options_create();
        cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
        cairo_font_options_set_hint_style(options, CAIRO_HINT_STYLE_SLIGHT);
        canvas->pango = pango_cairo_create_context(canvas->cairo);
        pango_cairo_context_set_font_options(canvas->pango, options);
        cairo_font_options_destroy(options);
    }
    for (uint32_t font = 0; font < FONT_COUNT; font++) {
        if (canvas->texts[font] == NULL)
            canvas->texts[font] =
                g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_object_unref);
        if (rescaled || g_hash_table_size(canvas->texts[font]) > MAX_TEXTS)
            g_hash_table_remove_all(canvas->texts[font]);
    }
    if (rescaled || theme != canvas->theme) {
        canvas->scale = scale;
        canvas->theme = theme;
        fill_tiles(canvas);
    }
    canvas_clip(canvas, (struct rect){0});
}

void canvas_end(struct canvas *canvas)
{
    g_clear_pointer(&canvas->cairo, cairo_destroy);
}

void canvas_finish(struct canvas *canvas)
{
    for (uint32_t font = 0; font < FONT_COUNT; font++)
        g_clear_pointer(&canvas->texts[font], g_hash_table_unref);
    g_clear_object(&canvas->pango);
}

static int32_t pixel_at(const struct canvas *canvas, double points)
{
    return (int32_t)(CLAMP(points * canvas->scale, -FAR_PIXELS, FAR_PIXELS) + FAR_PIXELS + 0.5) -
           FAR_PIXELS;
}

static struct pixel_box box_of(const struct canvas *canvas, struct rect rect)
{
    struct pixel_box box = {pixel_at(canvas, rect.x), pixel_at(canvas, rect.y),
                            pixel_at(canvas, rect.x + rect.w), pixel_at(canvas, rect.y + rect.h)};
    box.right = MAX(box.right, box.left + (rect.w > 0));
    box.bottom = MAX(box.bottom, box.top + (rect.h > 0));
    return box;
}

/* Cuts a box to the clip rectangle, and returns false if nothing is left. */
static bool clip_box(const struct canvas *canvas, struct pixel_box *box)
{
    *box = (struct pixel_box){MAX(box->left, canvas->clip.left), MAX(box->top, canvas->clip.top),
                              MIN(box->right, canvas->clip.right),
                              MIN(box->bottom, canvas->clip.bottom)};
    return box->left < box->right && box->top < box->bottom;
}

static void add_box_path(cairo_t *cairo, struct pixel_box box)
{
    cairo_rectangle(cairo, box.left, box.top, box.right - box.left, box.bottom - box.top);
}

void canvas_clip(struct canvas *canvas, struct rect rect)
{
    canvas->clip = box_of(canvas, rect);
    if (canvas->pixels != NULL) {
        cairo_surface_t *surface = cairo_get_target(canvas->cairo);
        canvas->clip =
            (struct pixel_box){MAX(canvas->clip.left, 0), MAX(canvas->clip.top, 0),
                               MIN(canvas->clip.right, cairo_image_surface_get_width(surface)),
                               MIN(canvas->clip.bottom, cairo_image_surface_get_height(surface))};
    }
    cairo_reset_clip(canvas->cairo);
    add_box_path(canvas->cairo, canvas->clip);
    cairo_clip(canvas->cairo);
}

void canvas_use(const struct canvas *canvas, uint32_t colour, double opacity)
{
    const struct fill_style style = theme_style(canvas->theme, colour);

    if (style.pattern == PATTERN_SOLID) {
        cairo_set_source_rgba(canvas->cairo, (style.rgb >> 16) / 255.0,
                              (style.rgb >> 8 & 255) / 255.0, (style.rgb & 255) / 255.0, opacity);
        return;
    }
    cairo_surface_t *tile = cairo_image_surface_create_for_data(
        (unsigned char *)canvas->tiles[colour], CAIRO_FORMAT_RGB24, TILE, TILE,
        TILE * sizeof(uint32_t));
    cairo_set_source_surface(canvas->cairo, tile, 0, 0);
    cairo_pattern_set_extend(cairo_get_source(canvas->cairo), CAIRO_EXTEND_REPEAT);
    cairo_surface_destroy(tile);
}

void canvas_tint(const struct canvas *canvas, struct rect rect, uint32_t colour, double opacity)
{
    struct pixel_box box = box_of(canvas, rect);

    if (!clip_box(canvas, &box))
        return;
    canvas_use(canvas, colour, opacity);
    add_box_path(canvas->cairo, box);
    cairo_fill(canvas->cairo);
}

void canvas_fill(const struct canvas *canvas, struct rect rect, uint32_t colour)
{
    const bool solid = theme_style(canvas->theme, colour).pattern == PATTERN_SOLID;
    struct pixel_box box = box_of(canvas, rect);

    if (canvas->pixels == NULL)
        canvas_tint(canvas, rect, colour, 1);
    if (canvas->pixels == NULL || !clip_box(canvas, &box))
        return;
    cairo_surface_flush(cairo_get_target(canvas->cairo));
    for (int32_t y = box.top; y < box.bottom; y++) {
        uint32_t *line = canvas->pixels + (size_t)y * canvas->stride;
        const uint32_t *tile = canvas->tiles[colour][y % TILE];

        if (solid) {
            wmemset((wchar_t *)line + box.left, (wchar_t)tile[0], (size_t)(box.right - box.left));
        } else {
            for (int32_t x = box.left, end; x < box.right; x = end) {
                end = MIN(x - x % TILE + TILE, box.right);
                memcpy(line + x, tile + x % TILE, (size_t)(end - x) * sizeof *tile);
            }
        }
    }
    cairo_surface_mark_dirty(cairo_get_target(canvas->cairo));
}

void canvas_outline(const struct canvas *canvas, struct rect rect, uint32_t colour, double width)
{
    canvas_fill(canvas, (struct rect){rect.x, rect.y, rect.w, width}, colour);
    canvas_fill(canvas, (struct rect){rect.x, rect.y + rect.h - width, rect.w, width}, colour);
    canvas_fill(canvas, (struct rect){rect.x, rect.y, width, rect.h}, colour);
    canvas_fill(canvas, (struct rect){rect.x + rect.w - width, rect.y, width, rect.h}, colour);
}

static void fill_rounded(const struct canvas *canvas, struct pixel_box box, double radius,
                         uint32_t colour)
{
    cairo_t *cairo = canvas->cairo;

    cairo_new_sub_path(cairo);
    cairo_arc(cairo, box.right - radius, box.top + radius, radius, -G_PI_2, 0);
    cairo_arc(cairo, box.right - radius, box.bottom - radius, radius, 0, G_PI_2);
    cairo_arc(cairo, box.left + radius, box.bottom - radius, radius, G_PI_2, G_PI);
    cairo_arc(cairo, box.left + radius, box.top + radius, radius, G_PI, 3 * G_PI_2);
    canvas_use(canvas, colour, 1);
    cairo_fill(cairo);
}

void canvas_card(const struct canvas *canvas, struct rect rect, uint32_t colour, uint32_t border)
{
    const struct pixel_box box = box_of(canvas, rect);
    const double radius = MIN(CORNER, MIN(rect.w, rect.h) / 2) * canvas->scale;
    const int32_t edge = border != COLOUR_NONE ? (int32_t)MAX(canvas->scale, 1) : 0;

    if (border != COLOUR_NONE)
        fill_rounded(canvas, box, radius, border);
    fill_rounded(
        canvas,
        (struct pixel_box){box.left + edge, box.top + edge, box.right - edge, box.bottom - edge},
        radius - edge, colour);
}

/* A pixel's colour in the making: sums of RGB values, each weighted by the part of the pixel that
 * it covers. Red and blue share a word, so that one multiplication does both. */
struct blend {
    uint32_t red_blue, green;
};

static inline void blend_in(struct blend *blend, uint32_t rgb, uint32_t part)
{
    blend->red_blue += (rgb & 0xff00ff) * part;
    blend->green += (rgb & 0xff00) * part;
}

static inline uint32_t blended(struct blend blend)
{
    return 0xff000000 | (blend.red_blue >> 8 & 0xff00ff) | (blend.green >> 8 & 0xff00);
}

/* Paints one column of a stacked area. A pixel that several parts share is blended from their
 * colours, so that no small share is rounded away. */
static void paint_area_column(const struct canvas *canvas, const struct stacked_area *area,
                              const float *shares, int32_t x, struct pixel_box whole,
                              struct pixel_box seen)
{
    const int32_t height = (whole.bottom - whole.top) * WHOLE;
    const int32_t end = (whole.bottom - seen.top) * WHOLE;
    int32_t at = (whole.bottom - seen.bottom) * WHOLE, y = seen.bottom - 1;
    uint32_t *pixels = canvas->pixels + x;
    struct blend blend = {0};
    float sum = 0;

    for (uint32_t part_index = 0; part_index < area->part_count; part_index++) {
        if (shares[part_index] <= 0)
            continue;
        sum += shares[part_index];
        const int32_t top = (int32_t)MIN((float)end, sum * (float)height + 0.5F);
        const uint32_t *tile = &canvas->tiles[area->colours[part_index]][0][x % TILE];
        if (at % WHOLE != 0 && at < top) {
            const int32_t part = MIN(top - at, WHOLE - at % WHOLE);
            blend_in(&blend, tile[y % TILE * TILE], (uint32_t)part);
            at += part;
            if (at % WHOLE == 0)
                pixels[(size_t)y-- * canvas->stride] = blended(blend);
        }
        for (int32_t row = y % TILE; at + WHOLE <= top; at += WHOLE) {
            pixels[(size_t)y-- * canvas->stride] = tile[row * TILE];
            row = row > 0 ? row - 1 : TILE - 1;
        }
        if (at < top) {
            blend = (struct blend){0};
            blend_in(&blend, tile[y % TILE * TILE], (uint32_t)(top - at));
            at = top;
        }
    }
    if (at % WHOLE != 0) {
        blend_in(&blend, pixels[(size_t)y * canvas->stride], (uint32_t)(WHOLE - at % WHOLE));
        pixels[(size_t)y * canvas->stride] = blended(blend);
    }
}

/* For SVG and PDF. Each part is filled all the way down, the top one first, so that no seam shows
 * between two parts. */
static void paint_area_as_paths(const struct canvas *canvas, const struct stacked_area *area,
                                struct pixel_box box)
{
    for (uint32_t part_index = area->part_count; part_index-- > 0;) {
        double y = box.bottom;
        cairo_move_to(canvas->cairo, box.left, y);
        for (int32_t x = box.left; x <= box.right; x++) {
            const float *shares = area->shares + (size_t)(x - box.left) * area->part_count;
            double sum = 0;
            for (uint32_t i = 0; x < box.right && shares[part_index] > 0 && i <= part_index; i++)
                sum += shares[i];
            const double next_y = box.bottom - round(MIN(sum, 1) * (box.bottom - box.top) * 8) / 8;
            if (next_y != y) {
                cairo_line_to(canvas->cairo, x, y);
                cairo_line_to(canvas->cairo, x, next_y);
            }
            y = next_y;
        }
        canvas_use(canvas, area->colours[part_index], 1);
        cairo_fill(canvas->cairo);
    }
}

void canvas_stacked_area(const struct canvas *canvas, struct rect rect,
                         const struct stacked_area *area)
{
    const struct pixel_box whole = box_of(canvas, rect);
    struct pixel_box seen = whole;

    if (!clip_box(canvas, &seen))
        return;
    if (canvas->pixels == NULL) {
        paint_area_as_paths(canvas, area, whole);
        return;
    }
    cairo_surface_flush(cairo_get_target(canvas->cairo));
    for (int32_t x = seen.left; x < seen.right; x++)
        paint_area_column(canvas, area, area->shares + (size_t)(x - whole.left) * area->part_count,
                          x, whole, seen);
    cairo_surface_mark_dirty(cairo_get_target(canvas->cairo));
}
