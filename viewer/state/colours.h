/* What a colour stands for. A theme says how each looks. */
#ifndef VIEWER_STATE_COLOURS_H
#define VIEWER_STATE_COLOURS_H

#include "model/task.h"
#include "timeline/index.h"

enum { SITE_COLOURS = 8 };

/* The channels come first, under their own numbers. */
enum colour_role {
    COLOUR_TICK = CHANNEL_ABSENT,             /* plus an enum tick */
    COLOUR_FATE = COLOUR_TICK + TICK_COUNT,   /* plus an enum fate, or SPARKS_POOLED */
    COLOUR_SITE = COLOUR_FATE + POINT_VALUES, /* plus a number below SITE_INKS */
    COLOUR_BACKGROUND = COLOUR_SITE + SITE_COLOURS,
    COLOUR_TOOLBAR,      /* toolbars and headings */
    COLOUR_CHART_GROUND, /* under a graph */
    COLOUR_RULE,
    COLOUR_HOVER,
    COLOUR_TEXT,
    COLOUR_FAINT,
    COLOUR_BAR_TEXT,
    COLOUR_BAR_DETAIL,
    COLOUR_ACCENT,
    COLOUR_SELECTION,
    COLOUR_NOTICE,
    COLOUR_DENSE, /* bars too small to draw */
    COLOUR_WAIT_BAR,
    COLOUR_LEVEL,
    COLOUR_LEVEL_PALE,
    COLOUR_COUNT,
    COLOUR_NONE = COLOUR_COUNT,
};

enum theme { THEME_LIGHT, THEME_DARK, THEME_MONO, THEME_COUNT };

#endif
