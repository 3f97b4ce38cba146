/* Colour roles. Code asks for a colour by what it stands for, and the theme (draw/theme.h) says how
 * that looks. */
#ifndef VIEWER_STATE_COLOURS_H
#define VIEWER_STATE_COLOURS_H

#include "analysis/explain/cause.h"
#include "model/task.h"
#include "timeline/index.h"

enum { SITE_COLOURS = 8, OWN_CODE_COLOURS = 5, CHANGE_COLOURS = 3, TRACE_COLOURS = 4 };

/* The first roles have no names here: each thread state, or other channel of timeline/columns.h, is
 * the role with its own number. */
enum colour_role {
    COLOUR_TICK = CHANNEL_ABSENT,              /* plus an enum tick */
    COLOUR_FATE = COLOUR_TICK + TICK_COUNT,    /* plus an enum fate, or SPARKS_POOLED */
    COLOUR_SITE = COLOUR_FATE + POINT_VALUES,  /* plus a number below SITE_COLOURS */
    COLOUR_SPARE = COLOUR_SITE + SITE_COLOURS, /* for a neighbour that has the same one of those */
    COLOUR_BACKGROUND,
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
    COLOUR_LOCK_BAR, /* this and the next three are in the order of their channels */
    COLOUR_BARRIER_BAR,
    COLOUR_IO_BAR,
    COLOUR_SPINNING_BAR,
    COLOUR_SERIAL, /* this and the next three are causes that are like no state */
    COLOUR_BRAKING,
    COLOUR_INFLATION,
    COLOUR_PAGING,
    COLOUR_TRACE, /* plus a number below TRACE_COLOURS */
    COLOUR_LEVEL = COLOUR_TRACE + TRACE_COLOURS,
    COLOUR_LEVEL_PALE,
    COLOUR_SYSTEM_CODE, /* from here on, the boxes of a flame graph */
    COLOUR_KERNEL,
    COLOUR_MISSING_CODE,
    COLOUR_SMALL_CALLS,
    COLOUR_MATCH,  /* of a search */
    COLOUR_SLOWER, /* plus a number below CHANGE_COLOURS, the larger for a larger change */
    COLOUR_FASTER = COLOUR_SLOWER + CHANGE_COLOURS,   /* the same */
    COLOUR_OWN_CODE = COLOUR_FASTER + CHANGE_COLOURS, /* plus a number below OWN_CODE_COLOURS */
    COLOUR_COUNT = COLOUR_OWN_CODE + OWN_CODE_COLOURS,
    COLOUR_NONE = COLOUR_COUNT,
};

/* A cause has the colour of the state that shows it on a thread's row, if there is one. */
uint32_t cause_colour(enum cause cause);

/* The pale colour of a wait's bar, by its EMBER_REASON_... */
uint32_t wait_bar_colour(uint64_t reason);

/* A function of the user's has the same shade wherever it is, and in every picture. */
uint32_t own_code_colour(const char *function);

enum theme { THEME_LIGHT, THEME_DARK, THEME_MONO, THEME_COUNT };

#endif
