/* The graphs: activity, sparks, levels, and the overview. */
#include <math.h>

#include "draw/parts.h"

enum { BIN_POINTS = 2, MOST_RULES = 16 };

/* What takes up a core, from the bottom. */
static const uint8_t busy[] = {STATE_RUNNING, STATE_OVERHEAD,     STATE_GC,
                               STATE_TRACING, CHANNEL_GC_WAITING, STATE_UNKNOWN};

/* Returns the threads at the top: the cores, unless more than that seem to run. */
static double stack_activity(struct frame *frame, struct document *document, struct rect rect,
                             double from_ns, double span_ns, float (*threads)[CHANNEL_ABSENT])
{
    const uint32_t count = frame->layout->columns;
    float top = (float)MAX(document->lens.index->facts.cores, 1);

    lens_activity(&document->lens, from_ns, span_ns, count, threads);
    for (uint32_t i = 0; i < count; i++)
        top = MAX(top, threads[i][STATE_RUNNING] + threads[i][STATE_OVERHEAD]);
    top = ceilf(top - 0.05F);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t layer = 0; layer < G_N_ELEMENTS(busy); layer++)
            frame->shares[i * G_N_ELEMENTS(busy) + layer] = threads[i][busy[layer]] / top;
    }
    canvas_stack(frame->canvas, rect, &(struct stack){frame->shares, busy, G_N_ELEMENTS(busy)});
    return top;
}

/* Under the part of a band that its trace lasts. */
static void draw_well(struct frame *frame, const struct placed *placed)
{
    struct rect well = placed->band;

    well.w =
        MIN(well.w, view_x(frame->view, (double)placed->document->source->elapsed_ns) - well.x);
    if (well.w <= 0)
        return;
    canvas_fill(frame->canvas, well, INK_WELL);
    canvas_fill(frame->canvas, (struct rect){well.x, well.y + well.h, well.w, 1}, INK_RULE);
}

struct label draw_activity(struct frame *frame, const struct placed *placed)
{
    const struct view *view = frame->view;
    const struct rect band = placed->band;
    const uint32_t cores = placed->document->lens.index->facts.cores;
    g_autofree void *memory = g_malloc_n(frame->layout->columns, sizeof(float[CHANNEL_ABSENT]));
    float(*threads)[CHANNEL_ABSENT] = memory;

    draw_well(frame, placed);
    const double top =
        stack_activity(frame, placed->document, band, view->from_ns, view->span_ns, threads);
    for (uint32_t level = 1; level < top && top <= MOST_RULES; level++)
        canvas_veil(frame->canvas, (struct rect){band.x, band.y + band.h * level / top, band.w, 1},
                    INK_PAPER, 0.35);

    if (frame->probe.placed == placed) {
        tip_add(frame, FONT_BOLD, INK_NONE, "Threads in each state", "");
        for (uint32_t channel = 0; channel < CHANNEL_ABSENT; channel++) {
            if (threads[frame->probe_column][channel] > 0)
                tip_add(frame, FONT_BODY, channel, ink_name(channel),
                        label_of("%.2f", threads[frame->probe_column][channel]).text);
        }
    }
    return top > cores ? label_of("0 to %.0f threads", top)
                       : label_of("0 to %u core%s", cores, cores == 1 ? "" : "s");
}

void draw_overview(struct frame *frame)
{
    const struct view *view = frame->view;
    const struct rect strip = frame->layout->overview, plot = frame->layout->plot;
    const struct rect rect = {plot.x, strip.y + 5, plot.w, strip.h - 8};
    const double extent_ns = view_extent_ns(view);
    struct document *document = view_document(view);

    if (strip.h == 0 || document == NULL || document->tracks.all->len == 0)
        return;
    g_autofree void *threads = g_malloc_n(frame->layout->columns, sizeof(float[CHANNEL_ABSENT]));
    canvas_text(frame->canvas, (struct pen){FONT_SMALL, INK_FAINT, ALIGN_LEFT}, MARGIN,
                rect.y + rect.h / 2, plot.x - MARGIN, "Whole trace");
    canvas_fill(frame->canvas, rect, INK_WELL);
    stack_activity(frame, document, rect, 0, extent_ns, threads);

    const double width = MAX(view->span_ns / extent_ns * plot.w, 4);
    const double left = plot.x + MIN(view->from_ns / extent_ns * plot.w, plot.w - width);
    canvas_veil(frame->canvas, (struct rect){plot.x, rect.y, left - plot.x, rect.h}, INK_PAPER,
                0.62);
    canvas_veil(frame->canvas,
                (struct rect){left + width, rect.y, plot.x + plot.w - left - width, rect.h},
                INK_PAPER, 0.62);
    canvas_outline(frame->canvas, (struct rect){left - 1, rect.y - 2, width + 2, rect.h + 4},
                   view->span_ns < extent_ns ? INK_TEXT : INK_RULE, 1);
}

static void tell_sparks(struct frame *frame, const struct track *track, int64_t bin_ns,
                        const float *counts)
{
    const uint8_t *values = track_spark_values(track);

    tip_add(frame, FONT_BOLD, INK_NONE,
            label_of("Sparks that %s in %s",
                     track->kind == TRACK_CREATION ? "were created" : "left the pool",
                     time_label(bin_ns, 1).text)
                .text,
            "");
    for (uint32_t layer = 0; layer < SPARK_LAYERS; layer++) {
        if ((track->inks >> values[layer] & 1) != 0)
            tip_add(frame, FONT_BODY, INK_FATE + values[layer], ink_name(INK_FATE + values[layer]),
                    label_of("%s%s", counts[layer] != floorf(counts[layer]) ? "about " : "",
                             short_number(counts[layer]).text)
                        .text);
    }
}

/* Bins are of a round length and start at its multiples, so they keep still under panning. They
 * are never finer than the index can tell. */
struct label draw_sparks(struct frame *frame, const struct placed *placed)
{
    const struct view *view = frame->view;
    const struct document *document = placed->document;
    const uint8_t *values = track_spark_values(placed->track);
    const uint8_t inks[SPARK_LAYERS] = {(uint8_t)(INK_FATE + values[0]),
                                        (uint8_t)(INK_FATE + values[1]),
                                        (uint8_t)(INK_FATE + values[2])};
    const int64_t bin_ns =
        round_step(MAX(view->span_ns * BIN_POINTS / frame->layout->plot.w,
                       (double)track_grain_ns(placed->track, document->lens.index)));
    double counts[POINT_VALUES], top = 0;
    int64_t bin = -1;

    for (uint32_t i = 0; i < frame->layout->columns; i++) {
        const int64_t from_ns =
            view_instant(view, placed->band.x + (i + 0.5) / view->scale) / bin_ns * bin_ns;
        if (from_ns != bin) {
            const int64_t start_ns =
                document->source->begin_ns + MIN(from_ns, document->source->elapsed_ns + 1);
            track_count(placed->track, document->lens.index, start_ns,
                        start_ns + MIN(bin_ns, INT64_MAX - start_ns), counts);
            top = MAX(top, counts[values[0]] + counts[values[1]] + counts[values[2]]);
            bin = from_ns;
        }
        for (uint32_t layer = 0; layer < SPARK_LAYERS; layer++)
            frame->shares[i * SPARK_LAYERS + layer] = (float)counts[values[layer]];
    }
    if (frame->probe.placed == placed)
        tell_sparks(frame, placed->track, bin_ns,
                    frame->shares + frame->probe_column * SPARK_LAYERS);
    for (uint32_t i = 0; top > 0 && i < frame->layout->columns * SPARK_LAYERS; i++)
        frame->shares[i] /= (float)top;

    draw_well(frame, placed);
    canvas_stack(frame->canvas, placed->band, &(struct stack){frame->shares, inks, SPARK_LAYERS});
    return top > 0 ? label_of("0 to %s / %s", short_number(top).text, time_label(bin_ns, 1).text)
                   : label_of("none here");
}

static struct quantity level_label(const struct track *track, double level)
{
    return track->kind == TRACK_HEAP ? units_bytes(level) : short_number(level);
}

struct sample {
    int64_t level[3], live[3];
    bool known, live_known;
};

static void tell_level(struct frame *frame, const struct track *track, const struct sample *sample)
{
    const int64_t most = sample->level[LEVEL_MOST], least = sample->level[LEVEL_LEAST];

    const int64_t grain_ns = track_grain_ns(track, frame->probe.placed->document->lens.index);

    if (!sample->known)
        return;
    tip_add(frame, FONT_BOLD, INK_LEVEL_PALE, track->title,
            track->kind == TRACK_HEAP ? units_bytes((double)most).text
                                      : label_of("%" G_GINT64_FORMAT, most).text);
    if (least != most)
        tip_add(frame, FONT_BODY, INK_NONE, "and down to", level_label(track, (double)least).text);
    if (grain_ns > 0)
        tip_add(frame, FONT_SMALL, INK_NONE, "known to within", units_time((double)grain_ns).text);
    if (sample->live_known)
        tip_add(frame, FONT_BODY, INK_LEVEL, "live after a full GC",
                units_bytes((double)sample->live[LEVEL_MOST]).text);
}

struct label draw_level(struct frame *frame, const struct placed *placed)
{
    static const uint8_t inks[] = {INK_LEVEL, INK_LEVEL_PALE, INK_LEVEL};
    const struct track *track = placed->track;
    const struct source *source = placed->document->source;
    const struct index *index = placed->document->lens.index;
    g_autofree struct sample *samples = g_new0(struct sample, frame->layout->columns);
    double bottom = 0, top = 0, before = 0;

    frame_reset_columns(frame, placed->document);
    for (uint32_t i = 0; i < frame->columns.count; i++) {
        const struct column *column = columns_shown(&frame->columns, i);
        struct sample *sample = &samples[i];
        if (column->from_ns > source->begin_ns + source->elapsed_ns)
            break;
        sample->known = track_level(track, index, column->from_ns, column->to_ns, sample->level);
        sample->live_known = track_live(track, index, column->from_ns, column->to_ns, sample->live);
        top = MAX(top, (double)sample->level[LEVEL_MOST]);
        bottom = MIN(bottom, (double)sample->level[LEVEL_LEAST]);
    }

    const double line = 1 / placed->band.h, range = MAX(top - bottom, 1) / (1 - line);
    for (uint32_t i = 0; i < frame->columns.count; i++) {
        const struct sample *sample = &samples[i];
        const double level =
            sample->known ? ((double)sample->level[LEVEL_MOST] - bottom) / range : 0;
        const double live = sample->live_known ? (double)sample->live[LEVEL_MOST] / range : 0;
        float *shares = frame->shares + i * G_N_ELEMENTS(inks);
        const double low = sample->known && i > 0 && sample[-1].known ? MIN(level, before) : level;
        const double high = sample->known ? MAX(level, before) + line : 0;

        shares[0] = (float)MIN(live, low);
        shares[1] = (float)low - shares[0];
        shares[2] = (float)(high - low); /* the line, which joins one column to the next */
        before = level;
    }
    draw_well(frame, placed);
    canvas_stack(frame->canvas, placed->band,
                 &(struct stack){frame->shares, inks, G_N_ELEMENTS(inks)});
    if (frame->probe.placed == placed)
        tell_level(frame, track, &samples[frame->probe_column]);
    return label_of("%s to %s", short_number(bottom).text, level_label(track, top).text);
}
