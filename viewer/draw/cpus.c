/* A CPU's row, coloured by the thread that it runs. A thread's slices are one bar with one label,
 * for as long as no other thread comes between them. */
#include "draw/parts.h"

enum {
    LEAST_LABEL_WIDTH = 30,
    LEAST_LABEL_HEIGHT = 13,
    MOST_GAP_WIDTH = 12, /* a bar goes on across so much idle time */
    PART_UNKNOWN = SITE_COLOURS + 1,
};

/* The thread that had the CPU longest in a column, or INDEX_NONE. */
static uint32_t thread_in(const struct column *column)
{
    return column->ns[STATE_RUNNING] > 0 ? column->tag - 1 : INDEX_NONE;
}

/* The bar of the command that stands for a thread, or NULL. */
static const struct command_bar *command_of(const struct document *document, uint32_t thread)
{
    const struct command_lanes *commands = document->loaded->commands;

    return tracks_packs(&document->tracks, thread)
               ? &commands->bars
                      .items[commands->bar_of_process[index_series(document->viewport.index, thread)
                                                          ->process]]
               : NULL;
}

static bool is_same_user(const struct document *document, uint32_t one, uint32_t other)
{
    return one == other || (command_of(document, one) != NULL &&
                            command_of(document, one) == command_of(document, other));
}

static struct label label_of_user(const struct document *document, uint32_t thread)
{
    const struct trace_metadata *metadata = document->loaded->metadata;
    const struct index *index = document->viewport.index;
    const struct label name = series_label(index, metadata->trace, thread);

    if (command_of(document, thread) != NULL)
        return label_of("%s", command_of(document, thread)->name);
    if (metadata->process_count == 1)
        return name;
    return label_of("%s of %s", name.text,
                    process_label(&metadata->processes[index_series(index, thread)->process]).text);
}

/* The columns of one thread's bar. */
struct cpu_bar {
    uint32_t first, end;
    uint32_t thread, colour;
};

static GArray *find_bars(const struct painter *painter, const struct document *document)
{
    GArray *bars = g_array_new(FALSE, FALSE, sizeof(struct cpu_bar));
    const double most_gap = MOST_GAP_WIDTH * painter->view->scale;

    for (uint32_t i = 0; i < painter->columns.count; i++) {
        const uint32_t thread = thread_in(columns_shown(&painter->columns, i));
        struct cpu_bar *last =
            bars->len > 0 ? &g_array_index(bars, struct cpu_bar, bars->len - 1) : NULL;

        if (thread == INDEX_NONE)
            continue;
        const bool is_same = last != NULL && is_same_user(document, last->thread, thread);
        if (is_same && i - last->end <= most_gap) {
            last->end = i + 1;
            continue;
        }
        struct cpu_bar bar = {i, i + 1, thread, thread_colour(document, thread)};
        if (last != NULL && (is_same || last->colour == bar.colour))
            bar.colour = is_same ? last->colour : COLOUR_SPARE;
        g_array_append_val(bars, bar);
    }
    return bars;
}

static void draw_band(struct painter *painter, const struct placed_track *placed,
                      const GArray *bars)
{
    uint8_t colours[PART_UNKNOWN + 1] = {[PART_UNKNOWN] = STATE_UNKNOWN};
    const struct cpu_bar *bar = (const struct cpu_bar *)(void *)bars->data;
    guint next = 0;

    for (uint32_t part = 0; part < PART_UNKNOWN; part++)
        colours[part] = (uint8_t)(COLOUR_SITE + part);
    memset(painter->shares, 0, painter->columns.count * sizeof colours * sizeof *painter->shares);
    for (uint32_t i = 0; i < painter->columns.count; i++) {
        const struct column *column = columns_shown(&painter->columns, i);
        const float scale = 1 / (float)MAX(column->to_ns - column->from_ns, 1);
        float *shares = painter->shares + i * sizeof colours;

        next += next < bars->len && bar[next].end <= i;
        if (next < bars->len)
            shares[bar[next].colour - COLOUR_SITE] = (float)column->ns[STATE_RUNNING] * scale;
        shares[PART_UNKNOWN] = (float)column->ns[STATE_UNKNOWN] * scale;
    }
    canvas_fill(painter->canvas, placed->band, COLOUR_CHART_GROUND);
    canvas_stacked_area(painter->canvas, placed->band,
                        &(struct stacked_area){painter->shares, colours, sizeof colours});
}

static void add_tooltip(struct painter *painter, const struct placed_track *placed,
                        const struct cpu_bar *bar)
{
    const struct column *column = columns_shown(&painter->columns, painter->hit_column);
    const double share =
        (double)column->ns[STATE_RUNNING] / (double)MAX(column->to_ns - column->from_ns, 1);

    tooltip_add(painter, FONT_BOLD, COLOUR_NONE, placed->track->title, "");
    tooltip_add(
        painter, FONT_BODY, bar->colour,
        label_of("in use, mostly by %s", label_of_user(placed->document, bar->thread).text).text,
        units_share(share).text);
}

void draw_cpu(struct painter *painter, const struct placed_track *placed)
{
    g_autoptr(GArray) bars = find_bars(painter, placed->document);
    const bool has_labels =
        painter_shows(painter, LAYER_LABELS) && placed->band.h >= LEAST_LABEL_HEIGHT;

    draw_band(painter, placed, bars);
    for (guint i = 0; i < bars->len; i++) {
        const struct cpu_bar *bar = &g_array_index(bars, struct cpu_bar, i);
        const struct rect rect =
            painter_columns(painter, bar->first, bar->end, placed->band.y, placed->band.h);
        const struct command_bar *command = command_of(placed->document, bar->thread);

        if (has_labels && rect.w >= LEAST_LABEL_WIDTH && command != NULL)
            draw_command_name(painter->canvas, command->name, rect);
        else if (has_labels && rect.w >= LEAST_LABEL_WIDTH)
            canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_BAR_TEXT, ALIGN_LEFT},
                        rect.x + 4, rect.y + rect.h / 2, rect.w - 6,
                        label_of_user(placed->document, bar->thread).text);
        if (painter->hit.placed == placed && painter->hit_column >= bar->first &&
            painter->hit_column < bar->end)
            add_tooltip(painter, placed, bar);
    }
}
