/* What a colour stands for. A theme says how each looks. */
#ifndef VIEWER_STATE_INK_H
#define VIEWER_STATE_INK_H

#include "model/task.h"
#include "timeline/index.h"

enum { SITE_INKS = 8 };

/* The channels come first, under their own numbers. */
enum ink {
    INK_TICK = CHANNEL_ABSENT,          /* plus an enum tick */
    INK_FATE = INK_TICK + TICK_COUNT,   /* plus an enum fate, or SPARKS_POOLED */
    INK_SITE = INK_FATE + POINT_VALUES, /* plus a number below SITE_INKS */
    INK_PAPER = INK_SITE + SITE_INKS,
    INK_CHROME, /* toolbars and headings */
    INK_WELL,   /* under a graph */
    INK_RULE,
    INK_HOVER,
    INK_TEXT,
    INK_FAINT,
    INK_BAR_TEXT,
    INK_BAR_ASIDE,
    INK_ACCENT,
    INK_SELECTION,
    INK_NOTICE,
    INK_DENSE, /* bars too small to draw */
    INK_WAIT_BAR,
    INK_LEVEL,
    INK_LEVEL_PALE,
    INK_COUNT,
    INK_NONE = INK_COUNT,
};

enum theme { THEME_LIGHT, THEME_DARK, THEME_MONO, THEME_COUNT };

#endif
