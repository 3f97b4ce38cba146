/* Draws a row's band of states, and what goes with it: ticks, brief states and the critical
 * path. */
#include <math.h>

#include "draw/parts.h"

enum { LEAST_LABEL_WIDTH = 30, LEAST_LABEL_HEIGHT = 13, VISIBLE_HEIGHT = 2 };

/* The order in which a band stacks its states, from the bottom: the busier ones first. */
static const uint8_t channels[CHANNEL_ABSENT] = {
    STATE_RUNNING, STATE_OVERHEAD,  CHANNEL_SPINNING,   STATE_GC,     STATE_TRACING,
    STATE_UNKNOWN, STATE_PREEMPTED, CHANNEL_GC_WAITING, CHANNEL_LOCK, CHANNEL_BARRIER,
    CHANNEL_IO,    STATE_WAITING,   STATE_IDLE,
};

static float share_scale(const struct column *column)
{
    return 1 / (float)MAX(column->to_ns - column->from_ns, 1);
}

/* Moves the time that samples show to be spinning out of the columns' running time. */
static void add_spinning(struct painter *painter, const struct placed_track *placed)
{
    const struct sampled_stacks *stacks = placed->document->loaded->stacks;
    const uint32_t *threads = track_series(placed->track, placed->document->viewport.index);

    if (stacks == NULL || stacks->spinning.points.count == 0)
        return;
    memset(painter->shares, 0, painter->columns.count * sizeof *painter->shares);
    for (uint32_t i = 0; i < placed->track->row->count; i++)
        integral_read(&stacks->threads[threads[i]].spinning, &painter->columns, painter->shares, 1);
    for (uint32_t i = 0; i < painter->columns.count; i++) {
        int64_t *ns = painter->columns.at[i].ns;
        const int64_t moved_ns = painter->shares[i] > 0.999F
                                     ? ns[STATE_RUNNING]
                                     : (int64_t)((double)ns[STATE_RUNNING] * painter->shares[i]);
        ns[STATE_RUNNING] -= moved_ns;
        ns[CHANNEL_SPINNING] += moved_ns;
    }
}

static void draw_band(struct painter *painter, const struct placed_track *placed)
{
    const struct column *column = painter->columns.at;

    for (uint32_t i = 0; i < painter->columns.count; i++) {
        float *shares = painter->shares + (size_t)i * CHANNEL_ABSENT;
        if (painter->columns.at[i].to_ns > painter->columns.at[i].from_ns)
            column = &painter->columns.at[i];
        const float scale = share_scale(column);
        for (uint32_t part = 0; part < CHANNEL_ABSENT; part++)
            shares[part] = (float)column->ns[channels[part]] * scale;
    }
    canvas_stacked_area(painter->canvas, placed->band,
                        &(struct stacked_area){painter->shares, channels, CHANNEL_ABSENT});
}

static bool is_too_rare(const struct column *column, uint32_t channel, double height)
{
    return column->ns[channel] > 0 &&
           (double)column->ns[channel] * height <
               VISIBLE_HEIGHT * (double)(column->to_ns - column->from_ns);
}

/* A state that is too brief to see in the band is marked under it, if it is a collection, the
 * recorder's own time, or a gap in the trace. */
static void draw_rare_states(struct painter *painter, const struct placed_track *placed)
{
    const double band_bottom = placed->band.y + placed->band.h;
    const double height = MAX(placed->lanes_y - band_bottom - 1, 1);

    for (uint32_t i = 0; i < painter->columns.count; i++) {
        const struct column *column = &painter->columns.at[i];
        const uint32_t colour = is_too_rare(column, STATE_UNKNOWN, placed->band.h)   ? COLOUR_ACCENT
                                : is_too_rare(column, STATE_TRACING, placed->band.h) ? STATE_TRACING
                                : is_too_rare(column, STATE_GC, placed->band.h)      ? STATE_GC
                                                                                     : COLOUR_NONE;
        if (colour != COLOUR_NONE)
            canvas_fill(painter->canvas, painter_columns(painter, i, i + 1, band_bottom, height),
                        colour);
    }
}

static void draw_ticks(struct painter *painter, const struct placed_track *placed)
{
    /* Where one pixel has several kinds of tick, the one that comes first here is drawn. */
    static const uint8_t order[TICK_COUNT] = {TICK_MARK,   TICK_MIGRATION,     TICK_CREATION,
                                              TICK_WAKING, TICK_SEQUENTIAL_GC, TICK_PARALLEL_GC};
    struct viewport *viewport = &placed->document->viewport;
    g_autofree uint8_t *ticks = g_malloc0(painter->columns.count);
    uint32_t count;
    const uint32_t *members = index_members(viewport->index, placed->track->row,
                                            columns_from_ns(&painter->columns), &count);

    for (uint32_t i = 0; i < count && index_series(viewport->index, members[i])->pyramid.from_ns <
                                          columns_to_ns(&painter->columns);
         i++)
        viewport_ticks(viewport, members[i], &painter->columns, ticks);
    for (uint32_t i = 0; i < painter->columns.count; i++) {
        uint32_t first = 0;
        while (ticks[i] != 0 && (ticks[i] >> order[first] & 1) == 0)
            first++;
        if (ticks[i] != 0)
            canvas_fill(painter->canvas,
                        (struct rect){painter->layout->plot.x + i / painter->view->scale,
                                      placed->y + 1, 1, TICKS_HEIGHT - 2},
                        COLOUR_TICK + order[first]);
    }
    for (uint32_t tick = 0; painter->hit.placed == placed && tick < TICK_COUNT; tick++) {
        if ((ticks[painter->hit_column] >> tick & 1) != 0)
            tooltip_add(painter, FONT_BODY, COLOUR_TICK + tick, colour_meaning(COLOUR_TICK + tick),
                        "");
    }
}

/* On a task's row, a column's tag is the reason that it waits, plus one. Returns the tag if it
 * holds for the whole column, and otherwise 0. */
static uint32_t tag_in(const struct painter *painter, uint32_t index)
{
    const struct column *column = columns_shown(&painter->columns, index);

    return column->tag != 0 &&
                   column->ns[channel_of_reason(column->tag - 1)] == column->to_ns - column->from_ns
               ? column->tag
               : 0;
}

static void draw_reasons(struct painter *painter, const struct placed_track *placed)
{
    for (uint32_t first = 0, end = 1; first < painter->columns.count; first = end++) {
        const uint32_t tag = tag_in(painter, first);
        while (end < painter->columns.count && tag_in(painter, end) == tag)
            end++;
        const struct rect rect =
            painter_columns(painter, first, end, placed->band.y, placed->band.h);
        /* The other kinds of wait are told by their colours, which are too strong to write on. */
        if (tag != 0 && rect.w >= LEAST_LABEL_WIDTH && channel_of_reason(tag - 1) == STATE_WAITING)
            canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_BAR_TEXT, ALIGN_LEFT},
                        rect.x + 4, rect.y + rect.h / 2, rect.w - 6, reason_label(tag - 1).text);
    }
}

/* Threads that share a row are told apart by a gap. */
static void draw_members(struct painter *painter, const struct placed_track *placed)
{
    const struct index *index = placed->document->viewport.index;
    uint32_t count;
    const uint32_t *members =
        index_members(index, placed->track->row, columns_from_ns(&painter->columns), &count);

    for (uint32_t i = 0; i < count; i++) {
        const struct pyramid *life = &index_series(index, members[i])->pyramid;
        if (life->from_ns >= columns_to_ns(&painter->columns))
            break;
        const double right = painter_x(painter, placed->document, life->to_ns);
        if (right - painter_x(painter, placed->document, life->from_ns) > 8)
            canvas_fill(painter->canvas,
                        (struct rect){right - 1, placed->band.y, 1, placed->band.h},
                        COLOUR_BACKGROUND);
    }
}

static guint seek_stretch(const GArray *stretches, uint32_t thread, int64_t time_ns)
{
    guint low = 0, high = stretches->len;

    while (low < high) {
        const guint middle = low + (high - low) / 2;
        const struct graph_interval *at = &g_array_index(stretches, struct graph_interval, middle);
        if (at->thread < thread || (at->thread == thread && at->to_ns <= time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_critical(const struct painter *painter, const struct placed_track *placed,
                        uint32_t index)
{
    const struct column *column = columns_shown(&painter->columns, index);
    const GArray *stretches = placed->document->critical;
    const struct index *whole = placed->document->viewport.index;
    uint32_t count;
    const uint32_t *members = index_members(whole, placed->track->row, column->from_ns, &count);

    for (uint32_t i = 0;
         i < count && index_series(whole, members[i])->pyramid.from_ns < column->to_ns; i++) {
        const guint at = seek_stretch(stretches, members[i], column->from_ns);
        const struct graph_interval *next =
            &g_array_index(stretches, struct graph_interval, 0) + at;
        if (at < stretches->len && next->thread == members[i] && next->from_ns < column->to_ns)
            return true;
    }
    return false;
}

/* The critical path keeps its colours and gets a line along its top. Everything else fades. */
static void draw_critical(struct painter *painter, const struct placed_track *placed)
{
    for (uint32_t first = 0, end = 1; first < painter->columns.count; first = end++) {
        const bool critical =
            placed->document->critical->len > 0 && is_critical(painter, placed, first);
        while (end < painter->columns.count && placed->document->critical->len > 0 &&
               is_critical(painter, placed, end) == critical)
            end++;
        struct rect rect = painter_columns(painter, first, end, placed->band.y, placed->band.h);
        if (critical) {
            rect.h = MIN(4, ceil(rect.h / 3));
            canvas_fill(painter->canvas, rect, COLOUR_ACCENT);
        } else {
            canvas_tint(painter->canvas, rect, COLOUR_BACKGROUND, 0.65);
        }
    }
}

static void add_column_tooltip(struct painter *painter, const struct placed_track *placed)
{
    const struct column *column = columns_shown(&painter->columns, painter->hit_column);
    const struct viewport *viewport = &placed->document->viewport;

    if (painter->hit.series == INDEX_NONE)
        return;
    tooltip_add(painter, FONT_BOLD, COLOUR_NONE,
                series_label(viewport->index, viewport->trace, painter->hit.series).text, "");
    for (uint32_t part = 0; part < CHANNEL_ABSENT; part++) {
        const uint32_t channel = channels[part];
        const struct label name = column->tag != 0 && channel == channel_of_reason(column->tag - 1)
                                      ? label_of("waiting: %s", reason_label(column->tag - 1).text)
                                      : label_of("%s", colour_meaning(channel));
        if (column->ns[channel] > 0)
            tooltip_add(painter, FONT_BODY, channel, name.text,
                        units_share((double)column->ns[channel] * share_scale(column)).text);
    }
}

void draw_row(struct painter *painter, const struct placed_track *placed)
{
    const struct index_row *row = placed->track->row;

    painter_reset_columns(painter, placed->document);
    viewport_row(&placed->document->viewport, row, &painter->columns);
    if (row->kind == SERIES_CPU) {
        draw_cpu(painter, placed);
        return;
    }
    if (row->kind == SERIES_THREAD)
        add_spinning(painter, placed);
    draw_band(painter, placed);
    if (painter->hit.placed == placed && !painter->hit.in_lane && !painter->hit.in_calls)
        add_column_tooltip(painter, placed);
    if (row->count > 1)
        draw_members(painter, placed);
    if (row->kind != SERIES_THREAD) {
        if (painter_shows(painter, LAYER_LABELS) && placed->band.h >= LEAST_LABEL_HEIGHT)
            draw_reasons(painter, placed);
        return;
    }
    draw_rare_states(painter, placed);
    if (placed->band.y > placed->y)
        draw_ticks(painter, placed);
    if (painter->view->highlights_critical && placed->document->critical != NULL)
        draw_critical(painter, placed);
}

struct label draw_sleepers(struct painter *painter, const struct placed_track *placed)
{
    const struct track *track = placed->track;
    const uint32_t count = painter->layout->columns;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autofree void *memory = g_malloc_n(count, sizeof(float[CHANNEL_ABSENT]));
    float(*threads)[CHANNEL_ABSENT] = memory;

    for (uint32_t i = 1; i <= track->members; i++) /* its members follow it */
        g_ptr_array_add(rows, (void *)track[i].row);
    viewport_sum_rows(&placed->document->viewport, rows, painter->view->from_ns,
                      painter->view->visible_ns, count, threads);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t part = 0; part < CHANNEL_ABSENT; part++)
            painter->shares[i * CHANNEL_ABSENT + part] =
                threads[i][channels[part]] / (float)rows->len;
    }
    canvas_stacked_area(painter->canvas, placed->band,
                        &(struct stacked_area){painter->shares, channels, CHANNEL_ABSENT});
    canvas_tint(painter->canvas, placed->band, COLOUR_BACKGROUND, 0.5);
    if (painter->hit.placed != placed)
        return (struct label){""};
    tooltip_add(painter, FONT_BOLD, COLOUR_NONE,
                "Threads that hardly ever run. Click to unfold them.", "");
    for (uint32_t i = 1; i <= MIN(track->members, TOOLTIP_LINES - 2); i++)
        tooltip_add(painter, FONT_BODY, COLOUR_NONE, track[i].title, "");
    return (struct label){""};
}
