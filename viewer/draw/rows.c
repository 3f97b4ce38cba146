/* A row's band of states, and what goes with it: ticks, rare states and the critical path. */
#include <math.h>

#include "draw/parts.h"

enum { LEAST_LABEL_WIDTH = 30, LEAST_LABEL_HEIGHT = 13, VISIBLE_HEIGHT = 2 };

/* From the bottom: the busier first. */
static const uint8_t channels[CHANNEL_ABSENT] = {
    STATE_RUNNING,   STATE_OVERHEAD,     STATE_GC,      STATE_TRACING, STATE_UNKNOWN,
    STATE_PREEMPTED, CHANNEL_GC_WAITING, STATE_WAITING, STATE_IDLE,
};

/* A CPU is coloured by the thread that it runs. */
static const uint8_t cpu_inks[SITE_INKS + 1] = {
    INK_SITE,     INK_SITE + 1, INK_SITE + 2, INK_SITE + 3,  INK_SITE + 4,
    INK_SITE + 5, INK_SITE + 6, INK_SITE + 7, STATE_UNKNOWN,
};

static float share_scale(const struct column *column)
{
    return 1 / (float)MAX(column->to_ns - column->from_ns, 1);
}

static void draw_band(struct frame *frame, const struct placed *placed)
{
    const bool is_cpu = placed->track->row->kind == SERIES_CPU;
    const struct stack stack = {frame->shares, is_cpu ? cpu_inks : channels,
                                is_cpu ? G_N_ELEMENTS(cpu_inks) : G_N_ELEMENTS(channels)};
    const struct column *column = frame->columns.at;

    for (uint32_t i = 0; i < frame->columns.count; i++) {
        float *shares = frame->shares + (size_t)i * stack.layers;
        if (frame->columns.at[i].to_ns > frame->columns.at[i].from_ns)
            column = &frame->columns.at[i];
        const float scale = share_scale(column);
        if (is_cpu) {
            memset(shares, 0, stack.layers * sizeof *shares);
            shares[column->tag % SITE_INKS] = (float)column->ns[STATE_RUNNING] * scale;
            shares[SITE_INKS] = (float)column->ns[STATE_UNKNOWN] * scale;
        } else {
            for (uint32_t layer = 0; layer < CHANNEL_ABSENT; layer++)
                shares[layer] = (float)column->ns[channels[layer]] * scale;
        }
    }
    if (is_cpu)
        canvas_fill(frame->canvas, placed->band, INK_WELL);
    canvas_stack(frame->canvas, placed->band, &stack);
}

static bool is_too_rare(const struct column *column, uint32_t channel, double height)
{
    return column->ns[channel] > 0 &&
           (double)column->ns[channel] * height <
               VISIBLE_HEIGHT * (double)(column->to_ns - column->from_ns);
}

/* A collection or a loss too short to see in the band is marked under it. */
static void draw_rug(struct frame *frame, const struct placed *placed)
{
    const double band_bottom = placed->band.y + placed->band.h;
    const double height = MAX(placed->lanes_y - band_bottom - 1, 1);

    for (uint32_t i = 0; i < frame->columns.count; i++) {
        const struct column *column = &frame->columns.at[i];
        const uint32_t ink = is_too_rare(column, STATE_UNKNOWN, placed->band.h)   ? INK_ACCENT
                             : is_too_rare(column, STATE_TRACING, placed->band.h) ? STATE_TRACING
                             : is_too_rare(column, STATE_GC, placed->band.h)      ? STATE_GC
                                                                                  : INK_NONE;
        if (ink != INK_NONE)
            canvas_fill(frame->canvas, frame_columns(frame, i, i + 1, band_bottom, height), ink);
    }
}

static void draw_ticks(struct frame *frame, const struct placed *placed)
{
    /* Where a pixel has several, the rarer kind is drawn. */
    static const uint8_t order[TICK_COUNT] = {TICK_MARK,   TICK_MIGRATION,     TICK_CREATION,
                                              TICK_WAKING, TICK_SEQUENTIAL_GC, TICK_PARALLEL_GC};
    struct lens *lens = &placed->document->lens;
    g_autofree uint8_t *ticks = g_malloc0(frame->columns.count);
    uint32_t count;
    const uint32_t *members =
        index_members(lens->index, placed->track->row, columns_from_ns(&frame->columns), &count);

    for (uint32_t i = 0; i < count && index_series(lens->index, members[i])->pyramid.from_ns <
                                          columns_to_ns(&frame->columns);
         i++)
        lens_ticks(lens, members[i], &frame->columns, ticks);
    for (uint32_t i = 0; i < frame->columns.count; i++) {
        uint32_t first = 0;
        while (ticks[i] != 0 && (ticks[i] >> order[first] & 1) == 0)
            first++;
        if (ticks[i] != 0)
            canvas_fill(frame->canvas,
                        (struct rect){frame->layout->plot.x + i / frame->view->scale, placed->y + 1,
                                      1, TICKS_HEIGHT - 2},
                        INK_TICK + order[first]);
    }
    for (uint32_t tick = 0; frame->probe.placed == placed && tick < TICK_COUNT; tick++) {
        if ((ticks[frame->probe_column] >> tick & 1) != 0)
            tip_add(frame, FONT_BODY, INK_TICK + tick, ink_name(INK_TICK + tick), "");
    }
}

/* What a CPU runs, or what a Haskell thread waits for, if that fills the column; or else 0. */
static uint32_t tag_in(const struct frame *frame, const struct placed *placed, uint32_t index)
{
    const struct column *column = columns_shown(&frame->columns, index);
    const uint32_t channel = placed->track->row->kind == SERIES_CPU ? STATE_RUNNING : STATE_WAITING;
    return column->ns[channel] == column->to_ns - column->from_ns ? column->tag : 0;
}

static struct label tag_label(const struct placed *placed, uint32_t tag)
{
    const struct lens *lens = &placed->document->lens;
    if (placed->track->row->kind != SERIES_CPU)
        return reason_label(tag - 1);

    const struct trace_metadata *metadata = placed->document->source->metadata;
    const struct label name = series_label(lens->index, lens->trace, tag - 1);

    return metadata->process_count == 1
               ? name
               : label_of("%s of %s", name.text,
                          metadata->processes[index_series(lens->index, tag - 1)->process].command);
}

static void draw_tags(struct frame *frame, const struct placed *placed)
{
    for (uint32_t first = 0, end = 1; first < frame->columns.count; first = end++) {
        const uint32_t tag = tag_in(frame, placed, first);
        while (end < frame->columns.count && tag_in(frame, placed, end) == tag)
            end++;
        const struct rect rect = frame_columns(frame, first, end, placed->band.y, placed->band.h);
        if (tag != 0 && rect.w >= LEAST_LABEL_WIDTH)
            canvas_text(frame->canvas, (struct pen){FONT_SMALL, INK_BAR_TEXT, ALIGN_LEFT},
                        rect.x + 4, rect.y + rect.h / 2, rect.w - 6, tag_label(placed, tag).text);
    }
}

/* Threads that share a row are told apart by a gap. */
static void draw_members(struct frame *frame, const struct placed *placed)
{
    const struct index *index = placed->document->lens.index;
    uint32_t count;
    const uint32_t *members =
        index_members(index, placed->track->row, columns_from_ns(&frame->columns), &count);

    for (uint32_t i = 0; i < count; i++) {
        const struct pyramid *life = &index_series(index, members[i])->pyramid;
        if (life->from_ns >= columns_to_ns(&frame->columns))
            break;
        const double right = frame_x(frame, placed->document, life->to_ns);
        if (right - frame_x(frame, placed->document, life->from_ns) > 8)
            canvas_fill(frame->canvas, (struct rect){right - 1, placed->band.y, 1, placed->band.h},
                        INK_PAPER);
    }
}

static guint seek_stretch(const GArray *stretches, uint32_t thread, int64_t time_ns)
{
    guint low = 0, high = stretches->len;

    while (low < high) {
        const guint middle = low + (high - low) / 2;
        const struct graph_stretch *at = &g_array_index(stretches, struct graph_stretch, middle);
        if (at->thread < thread || (at->thread == thread && at->to_ns <= time_ns))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_critical(const struct frame *frame, const struct placed *placed, uint32_t index)
{
    const struct column *column = columns_shown(&frame->columns, index);
    const GArray *stretches = placed->document->critical;
    const struct index *whole = placed->document->lens.index;
    uint32_t count;
    const uint32_t *members = index_members(whole, placed->track->row, column->from_ns, &count);

    for (uint32_t i = 0;
         i < count && index_series(whole, members[i])->pyramid.from_ns < column->to_ns; i++) {
        const guint at = seek_stretch(stretches, members[i], column->from_ns);
        const struct graph_stretch *next = &g_array_index(stretches, struct graph_stretch, 0) + at;
        if (at < stretches->len && next->thread == members[i] && next->from_ns < column->to_ns)
            return true;
    }
    return false;
}

/* The path keeps its colours and gets a line, and the rest fades. */
static void draw_critical(struct frame *frame, const struct placed *placed)
{
    for (uint32_t first = 0, end = 1; first < frame->columns.count; first = end++) {
        const bool critical =
            placed->document->critical->len > 0 && is_critical(frame, placed, first);
        while (end < frame->columns.count && placed->document->critical->len > 0 &&
               is_critical(frame, placed, end) == critical)
            end++;
        struct rect rect = frame_columns(frame, first, end, placed->band.y, placed->band.h);
        if (critical) {
            rect.h = MIN(4, ceil(rect.h / 3));
            canvas_fill(frame->canvas, rect, INK_ACCENT);
        } else {
            canvas_veil(frame->canvas, rect, INK_PAPER, 0.65);
        }
    }
}

static void tell_column(struct frame *frame, const struct placed *placed)
{
    const struct column *column = columns_shown(&frame->columns, frame->probe_column);
    const struct lens *lens = &placed->document->lens;
    const bool is_cpu = placed->track->row->kind == SERIES_CPU;

    if (frame->probe.series == INDEX_NONE)
        return;
    tip_add(frame, FONT_BOLD, INK_NONE,
            series_label(lens->index, lens->trace, frame->probe.series).text, "");
    for (uint32_t layer = 0; layer < CHANNEL_ABSENT; layer++) {
        const uint32_t channel = channels[layer];
        const bool tagged = column->tag != 0 && channel == (is_cpu ? STATE_RUNNING : STATE_WAITING);
        const struct label name =
            !tagged  ? label_of("%s", ink_name(channel))
            : is_cpu ? label_of("in use, mostly by %s", tag_label(placed, column->tag).text)
                     : label_of("waiting: %s", tag_label(placed, column->tag).text);
        if (column->ns[channel] > 0)
            tip_add(frame, FONT_BODY,
                    is_cpu && tagged ? cpu_inks[column->tag % SITE_INKS] : channel, name.text,
                    units_share((double)column->ns[channel] * share_scale(column)).text);
    }
}

void draw_row(struct frame *frame, const struct placed *placed)
{
    const struct index_row *row = placed->track->row;

    frame_reset_columns(frame, placed->document);
    lens_row(&placed->document->lens, row, &frame->columns);
    draw_band(frame, placed);
    if (frame->probe.placed == placed && !frame->probe.in_lane)
        tell_column(frame, placed);
    if (row->count > 1)
        draw_members(frame, placed);
    if (row->kind != SERIES_THREAD) {
        if (frame_shows(frame, LAYER_LABELS) && placed->band.h >= LEAST_LABEL_HEIGHT)
            draw_tags(frame, placed);
        return;
    }
    draw_rug(frame, placed);
    if (placed->band.y > placed->y)
        draw_ticks(frame, placed);
    if (frame->view->lights_critical && placed->document->critical != NULL)
        draw_critical(frame, placed);
}
