/* Draws a scaling as SVG: the speedup on the left, and where the time went on the right. It needs
 * no drawing library, so it also works on a cluster without one. */
#include <math.h>

#include "base/escape.h"
#include "base/output.h"
#include "report/scale.h"

enum {
    WIDTH = 1000,
    HEIGHT = 440,
    TOP = 84,
    BOTTOM = 380,
    SPEEDUP_LEFT = 60,
    SPEEDUP_RIGHT = 450,
    SHARES_LEFT = 530,
    SHARES_RIGHT = 860,
    MOST_BAR_WIDTH = 64,
    KEY_STEP = 20,
    TITLE_COLUMNS = 100,
    LEAST_LABEL_GAP = 22,
};

#define TEXT_COLOUR "#222"
#define FAINT "#999"
#define GRID "#e4e4e4"
#define MEASURED "#1b7837"
#define PREDICTED "#2166ac"

/* A cause with less than this at every count is left out of the key. */
#define LEAST_KEYED_SHARE 0.005

static const char *const cause_colours[CAUSE_COUNT] = {
    "#4477aa", "#ee7733", "#aa3377", "#ccbb44", "#cc3311", "#66ccee", "#ffaabb",
    "#332288", "#882255", "#997700", "#009988", "#777777", "#cccccc",
};

/* Coordinates are whole numbers, which no locale changes. */
static void line(FILE *out, int32_t x1, int32_t y1, int32_t x2, int32_t y2, const char *colour,
                 const char *style)
{
    fprintf(out, "<line x1='%d' y1='%d' x2='%d' y2='%d' stroke='%s' %s/>\n", x1, y1, x2, y2, colour,
            style);
}

static void box(FILE *out, int32_t x, int32_t y, int32_t width, int32_t height, const char *colour)
{
    fprintf(out, "<rect x='%d' y='%d' width='%d' height='%d' fill='%s'/>\n", x, y, width, height,
            colour);
}

static void label(FILE *out, int32_t x, int32_t y, const char *anchor, const char *text)
{
    g_autofree char *escaped = escape_for_xml(text);
    fprintf(out, "<text x='%d' y='%d' text-anchor='%s'>%s</text>\n", x, y, anchor, escaped);
}

static void number(FILE *out, int32_t x, int32_t y, const char *anchor, double value,
                   const char *unit)
{
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_autofree char *text =
        g_strconcat(g_ascii_formatd(digits, sizeof digits, "%g", value), unit, NULL);
    label(out, x, y, anchor, text);
}

static int32_t height_of(double share)
{
    return BOTTOM - (int32_t)lround(CLAMP(share, 0, 1) * (BOTTOM - TOP));
}

static void draw_grid(FILE *out, int32_t left, int32_t right, double top, double step,
                      const char *unit, const char *title, const struct scaling *scaling)
{
    for (int32_t i = 0; i * step <= top * 1.001; i++) {
        const int32_t y = height_of(i * step / top);
        line(out, left, y, right, y, i == 0 ? TEXT_COLOUR : GRID, "");
        number(out, left - 8, y + 4, "end", i * step, unit);
    }
    label(out, left, TOP - 20, "start", title);
    label(out, (left + right) / 2, BOTTOM + 42, "middle", scale_noun(scaling, 0));
}

static int32_t place_of(const struct scaling *scaling, uint32_t index)
{
    const double most = scaling->points[scaling->count - 1].threads * 1.05;
    return SPEEDUP_LEFT +
           (int32_t)lround(scaling->points[index].threads / most * (SPEEDUP_RIGHT - SPEEDUP_LEFT));
}

enum curve { CURVE_IDEAL, CURVE_PREDICTED, CURVE_MEASURED, CURVE_COUNT };

static double speedup_on(const struct scaling *scaling, enum curve curve, uint32_t index)
{
    const struct scale_point *point = &scaling->points[index];
    if (curve == CURVE_IDEAL)
        return scaling_ideal(scaling, point);
    const int64_t elapsed_ns = curve == CURVE_MEASURED ? point->median_ns : point->predicted_ns;
    return elapsed_ns < 0 ? 0 : scaling_speedup(scaling, elapsed_ns);
}

static void draw_curves(FILE *out, const struct scaling *scaling, double top)
{
    static const struct {
        const char *name, *colour, *style;
    } curves[CURVE_COUNT] = {
        {"ideal", FAINT, "stroke-dasharray='2 4'"},
        {"predicted", PREDICTED, "stroke-width='2' stroke-dasharray='7 4'"},
        {"measured", MEASURED, "stroke-width='2'"},
    };
    int32_t key_y = TOP + 18;
    for (enum curve curve = 0; curve < CURVE_COUNT; curve++) {
        if (speedup_on(scaling, curve, 0) == 0)
            continue;
        for (uint32_t i = 1; i < scaling->count; i++)
            line(out, place_of(scaling, i - 1), height_of(speedup_on(scaling, curve, i - 1) / top),
                 place_of(scaling, i), height_of(speedup_on(scaling, curve, i) / top),
                 curves[curve].colour, curves[curve].style);
        line(out, SPEEDUP_LEFT + 12, key_y - 4, SPEEDUP_LEFT + 40, key_y - 4, curves[curve].colour,
             curves[curve].style);
        label(out, SPEEDUP_LEFT + 48, key_y, "start", curves[curve].name);
        key_y += KEY_STEP;
    }
}

static void draw_speedup(FILE *out, const struct scaling *scaling)
{
    double most = 1;
    for (uint32_t i = 0; i < scaling->count; i++) {
        most = MAX(most, scaling_speedup(scaling, scaling->points[i].least_ns));
        for (enum curve curve = 0; curve < CURVE_COUNT; curve++)
            most = MAX(most, speedup_on(scaling, curve, i));
    }
    const double step = exp2(ceil(log2(most / 8))), top = ceil(most / step) * step;
    draw_grid(out, SPEEDUP_LEFT, SPEEDUP_RIGHT, top, step, "",
              "Speedup, with the range of the runs", scaling);
    draw_curves(out, scaling, top);

    int32_t labelled_x = 0;
    for (uint32_t i = 0; i < scaling->count; i++) {
        const struct scale_point *point = &scaling->points[i];
        const int32_t x = place_of(scaling, i);
        line(out, x, height_of(scaling_speedup(scaling, point->least_ns) / top), x,
             height_of(scaling_speedup(scaling, point->most_ns) / top), MEASURED,
             "stroke-width='2'");
        fprintf(out, "<circle cx='%d' cy='%d' r='4' fill='" MEASURED "'/>\n", x,
                height_of(speedup_on(scaling, CURVE_MEASURED, i) / top));
        if (x - labelled_x >= LEAST_LABEL_GAP) {
            number(out, x, BOTTOM + 20, "middle", point->threads, "");
            labelled_x = x;
        }
    }
}

static void draw_key(FILE *out, int32_t row, const char *colour, const char *name)
{
    const int32_t y = BOTTOM - row * KEY_STEP;
    box(out, SHARES_RIGHT + 16, y - 12, 12, 12, colour);
    label(out, SHARES_RIGHT + 34, y - 1, "start", name);
}

static void draw_shares(FILE *out, const struct scaling *scaling)
{
    draw_grid(out, SHARES_LEFT, SHARES_RIGHT, 100, 25, "%", "Where the cores' time went", scaling);
    const int32_t slot = (SHARES_RIGHT - SHARES_LEFT) / (int32_t)scaling->count;
    const int32_t width = MIN(slot * 3 / 4, MOST_BAR_WIDTH);
    bool keyed[CAUSE_COUNT] = {0};
    for (uint32_t i = 0; i < scaling->count; i++) {
        const struct explanation *explanation = scaling->points[i].explanation;
        const int32_t x = SHARES_LEFT + (int32_t)i * slot + (slot - width) / 2;
        double below = explanation->useful;
        box(out, x, height_of(below), width, BOTTOM - height_of(below), MEASURED);
        for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
            const double above = below + explanation->losses[cause];
            box(out, x, height_of(above), width, height_of(below) - height_of(above),
                cause_colours[cause]);
            keyed[cause] |= explanation->losses[cause] >= LEAST_KEYED_SHARE;
            below = above;
        }
        if ((int32_t)i % (LEAST_LABEL_GAP / slot + 1) == 0)
            number(out, x + width / 2, BOTTOM + 20, "middle", scaling->points[i].threads, "");
    }
    int32_t row = 0;
    draw_key(out, row++, MEASURED, "useful");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        if (keyed[cause])
            draw_key(out, row++, cause_colours[cause], cause_name(cause));
    }
}

void scale_plot(const struct scaling *scaling, const char *command, FILE *stream)
{
    fprintf(stream,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d' "
            "font-family='sans-serif' font-size='13' fill='" TEXT_COLOUR "'>\n<!-- " OUTPUT_MARK
            " -->\n",
            WIDTH, HEIGHT, WIDTH, HEIGHT);
    box(stream, 0, 0, WIDTH, HEIGHT, "white");
    g_autofree char *title = g_strchomp(escape_to_width(command, TITLE_COLUMNS));
    fputs("<g font-size='16' font-weight='bold'>\n", stream);
    label(stream, SPEEDUP_LEFT, 32, "start", title);
    fputs("</g>\n", stream);
    draw_speedup(stream, scaling);
    draw_shares(stream, scaling);
    fputs("</svg>\n", stream);
}
