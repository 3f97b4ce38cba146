/* The charts: activity, sparks, levels such as the heap's size, and the overview strip. */
#include <math.h>

#include "draw/parts.h"

enum { BIN_POINTS = 2, MOST_RULES = 16 };

/* The states that take up a core, in the order in which they are stacked. */
static const uint8_t busy[] = {STATE_RUNNING, STATE_OVERHEAD,     CHANNEL_SPINNING, STATE_GC,
                               STATE_TRACING, CHANNEL_GC_WAITING, STATE_UNKNOWN};

/* Moves the time that samples show to be spinning out of the running time. */
static void add_spinning(const struct document *document, double from_ns, double visible_ns,
                         uint32_t count, float (*threads)[CHANNEL_ABSENT])
{
    const struct sampled_stacks *stacks = document->loaded->stacks;
    struct columns columns = {0};

    if (stacks == NULL || stacks->spinning.points.count == 0)
        return;
    g_autofree float *spinning = g_new0(float, count);
    columns_reset(&columns, document->loaded->begin_ns, from_ns, visible_ns, count);
    integral_read(&stacks->spinning, &columns, spinning, 1);
    for (uint32_t i = 0; i < count; i++) {
        const float moved = MIN(spinning[i], threads[i][STATE_RUNNING]);
        threads[i][STATE_RUNNING] -= moved;
        threads[i][CHANNEL_SPINNING] += moved;
    }
    columns_finish(&columns);
}

/* Paints how many threads are busy in each column, and returns the number at the top of the scale.
 * That is the cores, once the index knows them. */
static double paint_activity(struct painter *painter, struct document *document, struct rect rect,
                             double from_ns, double visible_ns, float (*threads)[CHANNEL_ABSENT])
{
    const uint32_t count = painter->layout->columns;
    const uint32_t cores = document->viewport.index->facts.cores;
    float top = (float)MAX(cores, 1);

    viewport_activity(&document->viewport, from_ns, visible_ns, count, threads);
    add_spinning(document, from_ns, visible_ns, count, threads);
    for (uint32_t i = 0; cores == 0 && i < count; i++)
        top = MAX(top, threads[i][STATE_RUNNING] + threads[i][STATE_OVERHEAD]);
    top = ceilf(top - 0.05F);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t part = 0; part < G_N_ELEMENTS(busy); part++)
            painter->shares[i * G_N_ELEMENTS(busy) + part] = threads[i][busy[part]] / top;
    }
    canvas_stacked_area(painter->canvas, rect,
                        &(struct stacked_area){painter->shares, busy, G_N_ELEMENTS(busy)});
    return top;
}

void draw_chart_ground(struct painter *painter, const struct placed_track *placed)
{
    struct rect ground = placed->band;

    ground.w = MIN(ground.w,
                   view_x(painter->view, (double)placed->document->loaded->elapsed_ns) - ground.x);
    if (ground.w <= 0)
        return;
    canvas_fill(painter->canvas, ground, COLOUR_CHART_GROUND);
    canvas_fill(painter->canvas, (struct rect){ground.x, ground.y + ground.h, ground.w, 1},
                COLOUR_RULE);
}

void draw_core_rules(struct painter *painter, struct rect band, double cores)
{
    for (uint32_t level = 1; level < cores && cores <= MOST_RULES; level++)
        canvas_tint(painter->canvas,
                    (struct rect){band.x, band.y + band.h * level / cores, band.w, 1},
                    COLOUR_BACKGROUND, 0.35);
}

struct label draw_activity(struct painter *painter, const struct placed_track *placed)
{
    const struct view *view = painter->view;
    const struct rect band = placed->band;
    const uint32_t cores = placed->document->viewport.index->facts.cores;
    g_autofree void *memory = g_malloc_n(painter->layout->columns, sizeof(float[CHANNEL_ABSENT]));
    float(*threads)[CHANNEL_ABSENT] = memory;

    draw_chart_ground(painter, placed);
    const double top =
        paint_activity(painter, placed->document, band, view->from_ns, view->visible_ns, threads);
    draw_core_rules(painter, band, top);

    if (painter->hit.placed == placed) {
        tooltip_add(painter, FONT_BOLD, COLOUR_NONE, "Threads in each state", "");
        for (uint32_t channel = 0; channel < CHANNEL_ABSENT; channel++) {
            if (threads[painter->hit_column][channel] > 0)
                tooltip_add(painter, FONT_BODY, channel, colour_meaning(channel),
                            label_of("%.2f", threads[painter->hit_column][channel]).text);
        }
    }
    return top > cores ? label_of("0 to %.0f threads", top)
                       : label_of("0 to %u core%s", cores, cores == 1 ? "" : "s");
}

void draw_overview(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct rect strip = painter->layout->overview, plot = painter->layout->plot;
    const struct rect rect = {plot.x, strip.y + 5, plot.w, strip.h - 8};
    const double extent_ns = view_extent_ns(view);
    struct document *document = view_document(view);

    if (strip.h == 0 || document == NULL || document->tracks.all->len == 0)
        return;
    g_autofree void *threads = g_malloc_n(painter->layout->columns, sizeof(float[CHANNEL_ABSENT]));
    canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT}, MARGIN,
                rect.y + rect.h / 2, plot.x - MARGIN, "Whole trace");
    canvas_fill(painter->canvas, rect, COLOUR_CHART_GROUND);
    paint_activity(painter, document, rect, 0, extent_ns, threads);

    const double width = MAX(view->visible_ns / extent_ns * plot.w, 4);
    const double left = plot.x + MIN(view->from_ns / extent_ns * plot.w, plot.w - width);
    canvas_tint(painter->canvas, (struct rect){plot.x, rect.y, left - plot.x, rect.h},
                COLOUR_BACKGROUND, 0.62);
    canvas_tint(painter->canvas,
                (struct rect){left + width, rect.y, plot.x + plot.w - left - width, rect.h},
                COLOUR_BACKGROUND, 0.62);
    canvas_outline(painter->canvas, (struct rect){left - 1, rect.y - 2, width + 2, rect.h + 4},
                   view->visible_ns < extent_ns ? COLOUR_TEXT : COLOUR_RULE, 1);
}

static void add_sparks_tooltip(struct painter *painter, const struct track *track, int64_t bin_ns,
                               const float *counts)
{
    const uint8_t *values = track_spark_values(track);

    tooltip_add(painter, FONT_BOLD, COLOUR_NONE,
                label_of("Sparks that %s in %s",
                         track->kind == TRACK_CREATION ? "were created" : "left the pool",
                         time_label(bin_ns, 1).text)
                    .text,
                "");
    for (uint32_t part = 0; part < SPARK_PARTS; part++) {
        if ((track->colours >> values[part] & 1) != 0)
            tooltip_add(painter, FONT_BODY, COLOUR_FATE + values[part],
                        colour_meaning(COLOUR_FATE + values[part]),
                        label_of("%s%s", counts[part] != floorf(counts[part]) ? "about " : "",
                                 short_number(counts[part]).text)
                            .text);
    }
}

/* Sparks are counted in bins of a round length that start at its multiples, so that the chart does
 * not flicker while panning. A bin is never shorter than the index resolves. */
struct label draw_sparks(struct painter *painter, const struct placed_track *placed)
{
    const struct view *view = painter->view;
    const struct document *document = placed->document;
    const uint8_t *values = track_spark_values(placed->track);
    const uint8_t colours[SPARK_PARTS] = {(uint8_t)(COLOUR_FATE + values[0]),
                                          (uint8_t)(COLOUR_FATE + values[1]),
                                          (uint8_t)(COLOUR_FATE + values[2])};
    const int64_t bin_ns =
        round_step(MAX(view->visible_ns * BIN_POINTS / painter->layout->plot.w,
                       (double)track_grain_ns(placed->track, document->viewport.index)));
    double counts[POINT_VALUES], top = 0;
    int64_t bin = -1;

    for (uint32_t i = 0; i < painter->layout->columns; i++) {
        const int64_t from_ns =
            view_instant(view, placed->band.x + (i + 0.5) / view->scale) / bin_ns * bin_ns;
        if (from_ns != bin) {
            const int64_t start_ns =
                document->loaded->begin_ns + MIN(from_ns, document->loaded->elapsed_ns + 1);
            track_count(placed->track, document->viewport.index, start_ns,
                        start_ns + MIN(bin_ns, INT64_MAX - start_ns), counts);
            top = MAX(top, counts[values[0]] + counts[values[1]] + counts[values[2]]);
            bin = from_ns;
        }
        for (uint32_t part = 0; part < SPARK_PARTS; part++)
            painter->shares[i * SPARK_PARTS + part] = (float)counts[values[part]];
    }
    if (painter->hit.placed == placed)
        add_sparks_tooltip(painter, placed->track, bin_ns,
                           painter->shares + painter->hit_column * SPARK_PARTS);
    for (uint32_t i = 0; top > 0 && i < painter->layout->columns * SPARK_PARTS; i++)
        painter->shares[i] /= (float)top;

    draw_chart_ground(painter, placed);
    canvas_stacked_area(painter->canvas, placed->band,
                        &(struct stacked_area){painter->shares, colours, SPARK_PARTS});
    return top > 0 ? label_of("0 to %s / %s", short_number(top).text, time_label(bin_ns, 1).text)
                   : label_of("none here");
}

static struct quantity level_label(const struct track *track, double level)
{
    return track->kind == TRACK_HEAP ? units_bytes(level) : short_number(level);
}

struct level_column {
    int64_t level[3], live[3];
    bool known, live_known;
};

static void add_level_tooltip(struct painter *painter, const struct track *track,
                              const struct level_column *values)
{
    const int64_t most = values->level[LEVEL_MOST], least = values->level[LEVEL_LEAST];

    const int64_t grain_ns = track_grain_ns(track, painter->hit.placed->document->viewport.index);

    if (!values->known)
        return;
    tooltip_add(painter, FONT_BOLD, COLOUR_LEVEL_PALE, track->title,
                track->kind == TRACK_HEAP ? units_bytes((double)most).text
                                          : label_of("%" G_GINT64_FORMAT, most).text);
    if (least != most)
        tooltip_add(painter, FONT_BODY, COLOUR_NONE, "and down to",
                    level_label(track, (double)least).text);
    if (grain_ns > 0)
        tooltip_add(painter, FONT_SMALL, COLOUR_NONE, "known to within",
                    units_time((double)grain_ns).text);
    if (values->live_known)
        tooltip_add(painter, FONT_BODY, COLOUR_LEVEL, "live after a full GC",
                    units_bytes((double)values->live[LEVEL_MOST]).text);
}

struct label draw_level(struct painter *painter, const struct placed_track *placed)
{
    static const uint8_t colours[] = {COLOUR_LEVEL, COLOUR_LEVEL_PALE, COLOUR_LEVEL};
    const struct track *track = placed->track;
    const struct loaded_trace *loaded = placed->document->loaded;
    const struct index *index = placed->document->viewport.index;
    g_autofree struct level_column *all_values =
        g_new0(struct level_column, painter->layout->columns);
    double bottom = 0, top = 0, before = 0;

    painter_reset_columns(painter, placed->document);
    for (uint32_t i = 0; i < painter->columns.count; i++) {
        const struct column *column = columns_shown(&painter->columns, i);
        struct level_column *values = &all_values[i];
        if (column->from_ns > loaded->begin_ns + loaded->elapsed_ns)
            break;
        values->known = track_level(track, index, column->from_ns, column->to_ns, values->level);
        values->live_known = track_live(track, index, column->from_ns, column->to_ns, values->live);
        top = MAX(top, (double)values->level[LEVEL_MOST]);
        bottom = MIN(bottom, (double)values->level[LEVEL_LEAST]);
    }

    const double line = 1 / placed->band.h, range = MAX(top - bottom, 1) / (1 - line);
    for (uint32_t i = 0; i < painter->columns.count; i++) {
        const struct level_column *values = &all_values[i];
        const double level =
            values->known ? ((double)values->level[LEVEL_MOST] - bottom) / range : 0;
        const double live = values->live_known ? (double)values->live[LEVEL_MOST] / range : 0;
        float *shares = painter->shares + i * G_N_ELEMENTS(colours);
        const double low = values->known && i > 0 && values[-1].known ? MIN(level, before) : level;
        const double high = values->known ? MAX(level, before) + line : 0;

        shares[0] = (float)MIN(live, low);
        shares[1] = (float)low - shares[0];
        shares[2] = (float)(high - low); /* the line, which joins one column to the next */
        before = level;
    }
    draw_chart_ground(painter, placed);
    canvas_stacked_area(painter->canvas, placed->band,
                        &(struct stacked_area){painter->shares, colours, G_N_ELEMENTS(colours)});
    if (painter->hit.placed == placed)
        add_level_tooltip(painter, track, &all_values[painter->hit_column]);
    return label_of("%s to %s", short_number(bottom).text, level_label(track, top).text);
}
