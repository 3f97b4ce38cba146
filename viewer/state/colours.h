/* Colour roles. Code asks for a colour by what it stands for, and the theme (draw/theme.h) says how
 * that looks. */
#ifndef VIEWER_STATE_COLOURS_H
#define VIEWER_STATE_COLOURS_H

#include "model/task.h"
#include "timeline/index.h"

enum { SITE_COLOURS = 8, OWN_CODE_COLOURS = 5 };

/* The first roles have no names here: each thread state, or other channel of timeline/columns.h, is
 * the role with its own number. */
enum colour_role {
    COLOUR_TICK = CHANNEL_ABSENT,             /* plus an enum tick */
    COLOUR_FATE = COLOUR_TICK + TICK_COUNT,   /* plus an enum fate, or SPARKS_POOLED */
    COLOUR_SITE = COLOUR_FATE + POINT_VALUES, /* plus a number below SITE_COLOURS */
    COLOUR_BACKGROUND = COLOUR_SITE + SITE_COLOURS,
    COLOUR_TOOLBAR,      /* toolbars and headings */
    COLOUR_CHART_GROUND, /* behind a chart */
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
    COLOUR_SYSTEM_CODE, /* from here on, the boxes of a flame graph */
    COLOUR_KERNEL,
    COLOUR_MISSING_CODE,
    COLOUR_SMALL_CALLS,
    COLOUR_OWN_CODE, /* plus a number below OWN_CODE_COLOURS */
    COLOUR_COUNT = COLOUR_OWN_CODE + OWN_CODE_COLOURS,
    COLOUR_NONE = COLOUR_COUNT,
};

enum theme { THEME_LIGHT, THEME_DARK, THEME_MONO, THEME_COUNT };

#endif
