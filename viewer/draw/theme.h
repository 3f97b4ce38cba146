/* How each colour role looks in each theme. The states' colours differ in lightness as well as in
 * hue, and keep to hues that people with any common colour blindness can tell apart. */
#ifndef VIEWER_DRAW_THEME_H
#define VIEWER_DRAW_THEME_H

#include "state/colours.h"

enum fill_pattern {
    PATTERN_SOLID,
    PATTERN_HATCH,
    PATTERN_DOTS,
    PATTERN_STRIPES,
    PATTERN_CROSS,
    PATTERN_BACK_HATCH,
    PATTERN_BARS,
    PATTERN_CHECKS,
    PATTERN_DIAMONDS,
};

/* Colours are 0xRRGGBB. A pattern is drawn in `rgb` over `ground_rgb`. */
struct fill_style {
    uint32_t rgb;
    enum fill_pattern pattern;
    uint32_t ground_rgb;
};

struct fill_style theme_style(enum theme theme, uint32_t colour);

/* Reads "light", "dark" or "mono". Fails with ERROR_USAGE. */
bool theme_parse(const char *name, enum theme *theme, GError **error);

#endif
