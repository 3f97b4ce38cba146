/* How each ink looks. The states' colours differ in lightness as well as in hue, and keep to the
 * hues that people with any common colour blindness can tell apart. */
#ifndef VIEWER_DRAW_THEME_H
#define VIEWER_DRAW_THEME_H

#include "state/ink.h"

enum weave { WEAVE_SOLID, WEAVE_HATCH, WEAVE_DOTS, WEAVE_STRIPES, WEAVE_CROSS };

/* Colours are 0xRRGGBB. A weave is drawn in `colour` on `ground`. */
struct look {
    uint32_t colour;
    enum weave weave;
    uint32_t ground;
};

struct look theme_look(enum theme theme, uint32_t ink);

/* Reads "light", "dark" or "mono". Fails with ERROR_USAGE. */
bool theme_parse(const char *name, enum theme *theme, GError **error);

#endif
