#include "draw/theme.h"

/* clang-format off */
#define SOLID(rgb) {rgb, PATTERN_SOLID, rgb}
#define PLAIN(light, dark, mono) {SOLID(light), SOLID(dark), SOLID(mono)}
#define PATTERNED(light, dark, pattern) {SOLID(light), SOLID(dark), {0x606060, pattern, 0xffffff}}

static const struct fill_style styles[COLOUR_COUNT][THEME_COUNT] = {
    [STATE_RUNNING]      = PLAIN(0x08876b, 0x1fb592, 0x202020),
    [STATE_OVERHEAD]     = PLAIN(0xf2d64b, 0xf0e06a, 0x707070),
    [STATE_IDLE]         = PLAIN(0xe3e7ec, 0x2c323c, 0xeeeeee),
    [STATE_WAITING]      = PATTERNED(0xa9d6f7, 0x34608f, PATTERN_DOTS),
    [STATE_GC]           = PLAIN(0xe8710a, 0xff8a2b, 0x9a9a9a),
    [STATE_PREEMPTED]    = PATTERNED(0xa488d8, 0x9d80dc, PATTERN_STRIPES),
    [STATE_TRACING]      = PATTERNED(0x3a2a24, 0xffffff, PATTERN_CROSS),
    [STATE_UNKNOWN]      = {{0xc2255c, PATTERN_HATCH, 0xfff0f3},
                            {0xff6b93, PATTERN_HATCH, 0x33202a},
                            {0x202020, PATTERN_HATCH, 0xffffff}},
    [CHANNEL_GC_WAITING] = PLAIN(0xf9d9b8, 0x684628, 0xcfcfcf),
    [CHANNEL_LOCK]       = PATTERNED(0xb81624, 0xce375e, PATTERN_BACK_HATCH),
    [CHANNEL_BARRIER]    = PATTERNED(0x173eb7, 0x585dff, PATTERN_BARS),
    [CHANNEL_IO]         = PATTERNED(0xb4a064, 0xaa9650, PATTERN_DIAMONDS),
    [CHANNEL_SPINNING]   = PATTERNED(0xff75a8, 0xffb2c5, PATTERN_CHECKS),

    [COLOUR_TICK + TICK_MARK]          = PLAIN(0xc2255c, 0xff6b93, 0x000000),
    [COLOUR_TICK + TICK_SEQUENTIAL_GC] = PLAIN(0x8a4b12, 0xffd0a1, 0x808080),
    [COLOUR_TICK + TICK_PARALLEL_GC]   = PLAIN(0xf0a35e, 0xc26a1f, 0xb0b0b0),
    [COLOUR_TICK + TICK_CREATION]      = PLAIN(0x1259b5, 0x6db3ff, 0x303030),
    [COLOUR_TICK + TICK_WAKING]        = PLAIN(0x5fc4a8, 0x8fe8cd, 0x989898),
    [COLOUR_TICK + TICK_MIGRATION]     = PLAIN(0x6b3f9e, 0xa97fe0, 0x585858),

    [COLOUR_FATE + FATE_CONVERTED]  = PLAIN(0x0b8f72, 0x1fb592, 0x202020),
    [COLOUR_FATE + FATE_OVERFLOWED] = PLAIN(0xa3174b, 0xff9db8, 0x808080),
    [COLOUR_FATE + FATE_DUD]        = PLAIN(0xf2d64b, 0xf0e06a, 0xc8c8c8),
    [COLOUR_FATE + FATE_GCD]        = PLAIN(0xe8710a, 0xff8a2b, 0x808080),
    [COLOUR_FATE + FATE_FIZZLED]    = PLAIN(0xb4bcc8, 0x69727f, 0xc8c8c8),
    [COLOUR_FATE + SPARKS_POOLED]   = PLAIN(0x3d7fd0, 0x4f94e8, 0x202020),

    [COLOUR_SITE + 0] = PLAIN(0xa5dcc9, 0x26695a, 0xd8d8d8),
    [COLOUR_SITE + 1] = PLAIN(0xc9c2f2, 0x554c94, 0xb8b8b8),
    [COLOUR_SITE + 2] = PLAIN(0xeddd9a, 0x70622a, 0xcccccc),
    [COLOUR_SITE + 3] = PLAIN(0xf2bccd, 0x83415a, 0xacacac),
    [COLOUR_SITE + 4] = PLAIN(0xa6dbe3, 0x266573, 0xe0e0e0),
    [COLOUR_SITE + 5] = PLAIN(0xc6dfa0, 0x4c6a2f, 0xc0c0c0),
    [COLOUR_SITE + 6] = PLAIN(0xe0bfe8, 0x6f437d, 0xd0d0d0),
    [COLOUR_SITE + 7] = PLAIN(0xf5c0b4, 0x86483c, 0xb0b0b0),
    [COLOUR_SPARE]    = PLAIN(0xb9c2cf, 0x565f6e, 0x9c9c9c),

    [COLOUR_BACKGROUND]      = PLAIN(0xffffff, 0x16191e, 0xffffff),
    [COLOUR_TOOLBAR]     = PLAIN(0xf3f4f7, 0x1f232a, 0xf4f4f4),
    [COLOUR_CHART_GROUND]       = PLAIN(0xf7f8fa, 0x1b1f25, 0xffffff),
    [COLOUR_RULE]       = PLAIN(0xdfe2e8, 0x323843, 0xd0d0d0),
    [COLOUR_HOVER]      = PLAIN(0xe2e6ed, 0x333a46, 0xdddddd),
    [COLOUR_TEXT]       = PLAIN(0x1d232b, 0xe4e8ee, 0x000000),
    [COLOUR_FAINT]      = PLAIN(0x66707d, 0x929cab, 0x555555),
    [COLOUR_BAR_TEXT]   = PLAIN(0x18202a, 0xf2f5f9, 0x000000),
    [COLOUR_BAR_DETAIL]  = PLAIN(0x4d5663, 0xc5ccd6, 0x383838),
    [COLOUR_ACCENT]     = PLAIN(0xcf1f5b, 0xff6b93, 0x000000),
    [COLOUR_SELECTION]  = PLAIN(0x1c63d5, 0x6db3ff, 0x000000),
    [COLOUR_NOTICE]     = PLAIN(0xfff1c7, 0x4a3c14, 0xe4e4e4),
    [COLOUR_DENSE]      = PLAIN(0xaab4c2, 0x566070, 0xa4a4a4),
    [COLOUR_WAIT_BAR]   = PLAIN(0xd5e8f9, 0x28425f, 0xf0f0f0),
    [COLOUR_LOCK_BAR]     = PLAIN(0xf6cfd3, 0x682434, 0xd4d4d4),
    [COLOUR_BARRIER_BAR]  = PLAIN(0xc6d0f7, 0x33378a, 0xe2e2e2),
    [COLOUR_IO_BAR]       = PLAIN(0xeae2c8, 0x554b28, 0xe9e9e9),
    [COLOUR_SPINNING_BAR] = PLAIN(0xffd9e8, 0x74485a, 0xc6c6c6),

    [COLOUR_SERIAL]    = PLAIN(0x7a7b84, 0x7ba0b0, 0x383838),
    [COLOUR_BRAKING]   = PLAIN(0x29b6c8, 0x91d6ff, 0xcfcfcf),
    [COLOUR_INFLATION] = PATTERNED(0xffb1a7, 0xfdbac8, PATTERN_CHECKS),
    [COLOUR_PAGING]    = PLAIN(0xae4ba1, 0xc936b2, 0x545454),

    [COLOUR_TRACE + 0] = PLAIN(0x8a5a14, 0xe0b060, 0x707070),
    [COLOUR_TRACE + 1] = PLAIN(0x1c63d5, 0x6db3ff, 0x000000),
    [COLOUR_TRACE + 2] = PLAIN(0x4a5564, 0xb8c2d0, 0x707070),
    [COLOUR_TRACE + 3] = PLAIN(0x8e3a9e, 0xdc9cf0, 0x000000),

    [COLOUR_LEVEL]      = PLAIN(0x3d7fd0, 0x4f94e8, 0x404040),
    [COLOUR_LEVEL_PALE] = PLAIN(0xc5dbf5, 0x274062, 0xc8c8c8),

    [COLOUR_SYSTEM_CODE]  = PLAIN(0xd9dee6, 0x3a424f, 0xececec),
    [COLOUR_KERNEL]       = PLAIN(0xa9cdf2, 0x28527f, 0xd6d6d6),
    [COLOUR_MISSING_CODE] = PLAIN(0xdcc3ee, 0x64407f, 0x989898),
    [COLOUR_SMALL_CALLS]  = {{0xb08d62, PATTERN_DOTS, 0xefe4d4},
                             {0x93805f, PATTERN_DOTS, 0x453c2f},
                             {0x808080, PATTERN_DOTS, 0xe4e4e4}},
    [COLOUR_MATCH]        = PLAIN(0xe69cf5, 0x8d2ba8, 0x8c8c8c),
    [COLOUR_SLOWER + 0]   = PLAIN(0xfbd9d0, 0x5a2f2a, 0xc4c4c4),
    [COLOUR_SLOWER + 1]   = PLAIN(0xf7b09f, 0x863428, 0xacacac),
    [COLOUR_SLOWER + 2]   = PLAIN(0xf0826c, 0xb43a26, 0x909090),
    [COLOUR_FASTER + 0]   = {SOLID(0xd3e5fb), SOLID(0x274062), {0xd0d0d0, PATTERN_STRIPES, 0xffffff}},
    [COLOUR_FASTER + 1]   = {SOLID(0xa5cbf7), SOLID(0x245699), {0xb8b8b8, PATTERN_STRIPES, 0xffffff}},
    [COLOUR_FASTER + 2]   = {SOLID(0x74aef2), SOLID(0x1f6ad0), {0xa0a0a0, PATTERN_STRIPES, 0xffffff}},
    [COLOUR_OWN_CODE + 0] = PLAIN(0xf9bd7c, 0x8f4f17, 0xbcbcbc),
    [COLOUR_OWN_CODE + 1] = PLAIN(0xf8d384, 0x806014, 0xbcbcbc),
    [COLOUR_OWN_CODE + 2] = PLAIN(0xf5a988, 0x96452a, 0xbcbcbc),
    [COLOUR_OWN_CODE + 3] = PLAIN(0xfbca9c, 0x7d4a24, 0xbcbcbc),
    [COLOUR_OWN_CODE + 4] = PLAIN(0xf0b562, 0x8a5a22, 0xbcbcbc),
};
/* clang-format on */

struct fill_style theme_style(enum theme theme, uint32_t colour)
{
    return styles[colour][theme];
}

bool theme_parse(const char *name, enum theme *theme, GError **error)
{
    static const char *const names[THEME_COUNT] = {"light", "dark", "mono"};

    for (*theme = 0; *theme < THEME_COUNT; (*theme)++) {
        if (g_ascii_strcasecmp(name, names[*theme]) == 0)
            return true;
    }
    return error_set(error, ERROR_USAGE, "there is no theme '%s': choose light, dark or mono",
                     name);
}
