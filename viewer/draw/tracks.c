/* Draws each track in turn with its name, and the headings and marks. */
#include <math.h>

#include "draw/parts.h"

enum { INDENT = 24, LEAST_NAME_HEIGHT = 12, FLAG_WIDTH = 220 };

static void draw_fold(struct painter *painter, double x, double y, bool folded)
{
    cairo_t *cairo = painter->canvas->cairo;

    if (painter->view->is_picture)
        return;
    cairo_save(cairo);
    cairo_scale(cairo, painter->view->scale, painter->view->scale);
    cairo_translate(cairo, x, y);
    cairo_rotate(cairo, folded ? -G_PI_2 : 0);
    cairo_move_to(cairo, -4, -2);
    cairo_line_to(cairo, 4, -2);
    cairo_line_to(cairo, 0, 3);
    canvas_use(painter->canvas, COLOUR_FAINT, 1);
    cairo_fill(cairo);
    cairo_restore(cairo);
}

static void draw_document_heading(struct painter *painter, const struct placed_track *placed)
{
    const struct document *document = placed->document;
    const double y = placed->y + placed->height / 2, width = painter->view->width;

    canvas_fill(painter->canvas, (struct rect){0, placed->y, width, placed->height}, COLOUR_HOVER);
    if (document->number == painter->view->active && !painter->view->is_picture)
        canvas_fill(painter->canvas, (struct rect){0, placed->y, 4, placed->height},
                    COLOUR_SELECTION);
    const double x =
        2 * MARGIN + canvas_text(painter->canvas, (struct pen){FONT_TITLE, COLOUR_TEXT, ALIGN_LEFT},
                                 MARGIN, y, width / 2, document->name);
    canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_LEFT}, x + 4, y,
                width - x, document_facts(document).text);
}

/* Draws a group's heading. The sparks' heading also holds the legend for their fates. */
static void draw_heading(struct painter *painter, const struct placed_track *placed)
{
    static const uint8_t fates[] = {SPARKS_POOLED,  FATE_DUD,     FATE_OVERFLOWED,
                                    FATE_CONVERTED, FATE_FIZZLED, FATE_GCD};
    const double y = placed->y + placed->height / 2 + 1, width = painter->view->width;
    double x = painter->view->is_picture ? MARGIN : INDENT;

    canvas_fill(painter->canvas, (struct rect){0, placed->y + 2, width, placed->height - 3},
                COLOUR_TOOLBAR);
    draw_fold(painter, MARGIN + 3, y, placed->folded);
    x += canvas_text(painter->canvas, (struct pen){FONT_BOLD, COLOUR_TEXT, ALIGN_LEFT}, x, y,
                     width - x - MARGIN, placed->track->title);
    if (placed->folded && placed->track->layer != LAYER_SPARKS)
        canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT},
                    MAX(x + 2 * MARGIN, painter->layout->plot.x), y, width - x,
                    label_of("%u folded", placed->track->members).text);
    if (placed->track->layer != LAYER_SPARKS || placed->folded)
        return;
    x = MAX(x + 2 * MARGIN, painter->layout->plot.x);
    for (size_t i = 0; i < G_N_ELEMENTS(fates); i++) {
        if ((placed->track[1].colours >> fates[i] & 1) != 0)
            x += draw_swatch(painter->canvas, x, y, COLOUR_FATE + fates[i],
                             colour_meaning(COLOUR_FATE + fates[i]));
    }
}

struct flag {
    double x;
    const char *text;
    uint32_t colour;
};

static int by_x(const void *a, const void *b)
{
    const struct flag *left = a, *right = b;
    return (left->x > right->x) - (left->x < right->x);
}

static GArray *list_flags(const struct painter *painter, const struct document *document)
{
    const struct index *index = document->viewport.index;
    GArray *flags = g_array_new(FALSE, FALSE, sizeof(struct flag));
    double last_x = painter->layout->plot.x - 2;

    for (guint i = 0; i < index->part[PART_MARKS]->len; i++) {
        const struct index_mark *mark = index_at(index, PART_MARKS, struct index_mark, i);
        const struct flag flag = {painter_x(painter, document, mark->time_ns),
                                  index_text(index, mark->text), COLOUR_TICK + TICK_MARK};
        if (flag.x >= last_x + 1 && flag.x <= painter->view->width) {
            g_array_append_val(flags, flag);
            last_x = flag.x;
        }
    }
    for (guint i = 0; i < document->bookmarks->len; i++) {
        const struct bookmark *mark = &g_array_index(document->bookmarks, struct bookmark, i);
        const struct flag flag = {view_x(painter->view, (double)mark->time_ns), mark->name,
                                  COLOUR_SELECTION};
        if (flag.x >= painter->layout->plot.x - 1 && flag.x <= painter->view->width)
            g_array_append_val(flags, flag);
    }
    g_array_sort(flags, by_x);
    return flags;
}

static void draw_marks(struct painter *painter, const struct placed_track *placed)
{
    g_autoptr(GArray) flags = list_flags(painter, placed->document);
    const struct rect band = placed->band;

    for (guint i = 0; i < flags->len; i++) {
        const struct flag *flag = &g_array_index(flags, struct flag, i);
        const double x = MIN(flag->x, band.x + band.w - 2);
        const double room = (i + 1 < flags->len ? flag[1].x : band.x + band.w) - x - 8;
        const double before = x - (i > 0 ? flag[-1].x + FLAG_WIDTH : band.x) - 8;
        const bool backwards = i + 1 == flags->len && room < FLAG_WIDTH / 2.0 && before > room;

        canvas_fill(painter->canvas, (struct rect){x, band.y + 4, 2, band.h - 4}, flag->colour);
        if (backwards || room > 16)
            canvas_text(
                painter->canvas,
                (struct pen){FONT_SMALL, flag->colour, backwards ? ALIGN_RIGHT : ALIGN_LEFT},
                backwards ? x - 4 : x + 5, band.y + band.h / 2 + 1,
                MIN(backwards ? before : room, FLAG_WIDTH), flag->text);
        if (painter->hit.placed == placed && fabs(painter->view->pointer.x - x) < 6)
            tooltip_add(painter, FONT_BODY, flag->colour, flag->text, "");
    }
}

static struct label draw_plot(struct painter *painter, const struct placed_track *placed)
{
    switch (placed->track->kind) {
    case TRACK_ACTIVITY:
        return draw_activity(painter, placed);
    case TRACK_CREATION:
    case TRACK_CONVERSION:
        return draw_sparks(painter, placed);
    case TRACK_MARKS:
        draw_marks(painter, placed);
        break;
    case TRACK_ROW:
        draw_row(painter, placed);
        draw_lanes(painter, placed);
        break;
    case TRACK_STRETCHES:
        draw_lanes(painter, placed);
        break;
    default:
        return draw_level(painter, placed);
    }
    return (struct label){""};
}

static uint32_t hidden_lanes(const struct painter *painter, const struct placed_track *placed)
{
    uint32_t hidden = 0;
    for (uint32_t stack = 0; painter_shows(painter, LAYER_TASKS) && stack <= BAR_STRETCHES; stack++)
        hidden += placed->depth[stack] - placed->lanes[stack];
    return hidden;
}

/* Draws a dot in the colour that this thread has on the CPUs' rows. Returns the width that it
 * takes. */
static double draw_thread_dot(struct painter *painter, const struct placed_track *placed)
{
    const struct track *track = placed->track;
    const double size = MIN(placed->band.h, 9);

    if (track->kind != TRACK_ROW || track->layer != LAYER_THREADS || track->row->count > 1 ||
        !painter_shows(painter, LAYER_CPUS) ||
        (placed->document->tracks.layers >> LAYER_CPUS & 1) == 0)
        return 0;
    canvas_card(painter->canvas,
                (struct rect){painter->layout->plot.x - 15,
                              placed->band.y + (placed->band.h - size) / 2, size, size},
                thread_colour(*index_at(placed->document->viewport.index, PART_MEMBERS, uint32_t,
                                        track->row->first)),
                COLOUR_NONE);
    return 11;
}

/* Draws a track's name, unless it would overlap the name above, which ends at `free_y`. So among
 * very thin rows only some are named. Returns the y at which the lowest name now ends. */
static double draw_name(struct painter *painter, const struct placed_track *placed,
                        const char *note, double free_y)
{
    const struct track *track = placed->track;
    const double x = track->grouped && !painter->view->is_picture ? INDENT : MARGIN;
    double width = painter->layout->plot.x - x - 6;
    const double height = track->kind == TRACK_STRETCHES ? LANE_HEIGHT + 2 * RARE_STRIP_HEIGHT
                          : track->kind == TRACK_ROW     ? placed->band.h
                                                         : MIN(placed->band.h, 18);
    const double y = placed->band.y + height / 2 + (track->kind == TRACK_MARKS ? 3 : 0);
    const enum font font = !track->grouped ? FONT_BOLD : height < 13 ? FONT_SMALL : FONT_BODY;
    const uint32_t hidden = hidden_lanes(painter, placed);

    width -= draw_thread_dot(painter, placed);
    if (y - LEAST_NAME_HEIGHT / 2.0 < free_y)
        return free_y;
    canvas_text(painter->canvas, (struct pen){font, COLOUR_TEXT, ALIGN_LEFT}, x, y, width,
                track->title);
    canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT}, x, y + 15,
                width, note);
    if (track->kind == TRACK_HEAP && track->charts->len > 1 && placed->band.h >= 46)
        draw_swatch(painter->canvas, x, y + 31, COLOUR_LEVEL, "live");
    if (hidden > 0 ||
        (track->toggled && placed->height > placed->lanes_y - placed->y + LANE_HEIGHT))
        draw_fold(painter, MARGIN + 3, y, hidden > 0);
    if (hidden > 0 && placed->y + placed->height - y > 30 && !painter->view->is_picture)
        canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT}, x,
                    placed->y + placed->height - 15, width, label_of("%u folded", hidden).text);

    const struct pointer *pointer = &painter->view->pointer;
    if (pointer->inside && pointer->x < painter->layout->plot.x &&
        layout_find_y(painter->layout, pointer->y) == placed &&
        canvas_measure(painter->canvas, font, track->title) > width)
        tooltip_add(painter, FONT_BODY, COLOUR_NONE, track->title, "");
    return y + LEAST_NAME_HEIGHT / 2.0;
}

static void draw_left_out(struct painter *painter, uint32_t count)
{
    const struct rect room = painter->layout->tracks;
    const struct rect strip = {0, room.y + room.h - LINE_HEIGHT, room.w, LINE_HEIGHT};

    canvas_fill(painter->canvas, strip, COLOUR_NOTICE);
    canvas_text(
        painter->canvas, (struct pen){FONT_SMALL, COLOUR_TEXT, ALIGN_LEFT}, MARGIN,
        strip.y + strip.h / 2, strip.w - 2 * MARGIN,
        label_of("%u more tracks do not fit. Make the picture taller, or choose fewer.", count)
            .text);
}

static void draw_emptiness(struct painter *painter)
{
    const struct rect room = painter->layout->tracks;
    const struct document *document = view_document(painter->view);

    canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_CENTRE}, room.w / 2,
                room.y + room.h / 2, room.w,
                document->loaded->index == NULL  ? "Reading the trace…"
                : document->tracks.all->len == 0 ? "No time passes on any thread of this trace."
                                                 : "The trace has none of the chosen tracks.");
}

void draw_tracks(struct painter *painter)
{
    const struct layout *layout = painter->layout;
    const double bottom = layout->tracks.y + layout->tracks.h;
    double free_y = -INFINITY;
    uint32_t left_out = 0;

    canvas_clip(painter->canvas, layout->plot);
    draw_grid(painter);
    for (guint i = 0; i < layout->placed->len; i++) {
        const struct placed_track *placed = layout_at(layout, i);
        const bool is_heading = placed->track == NULL || placed->track->kind == TRACK_HEADING;
        struct label note = {""};

        left_out += !is_heading && placed->y + placed->height > bottom - LINE_HEIGHT;
        if (placed->y >= bottom || placed->y + placed->height <= layout->tracks.y)
            continue;
        if (!is_heading) {
            canvas_clip(painter->canvas, layout->plot);
            note = draw_plot(painter, placed);
        }
        canvas_clip(painter->canvas, layout->tracks);
        if (placed->track == NULL)
            draw_document_heading(painter, placed);
        else if (is_heading)
            draw_heading(painter, placed);
        else
            free_y = draw_name(painter, placed, note.text, free_y);
    }

    canvas_clip(painter->canvas, layout->tracks);
    if (layout->placed->len == 0)
        draw_emptiness(painter);
    if (!painter->view->is_picture)
        draw_scrollbar(painter, layout->tracks, painter->view->scroll, layout->content_height);
    else if (layout->content_height - painter->view->scroll > layout->tracks.h + 1)
        draw_left_out(painter, left_out);
    if (painter->tooltip_count > 0 && painter->hit.placed != NULL)
        tooltip_add(
            painter, FONT_SMALL, COLOUR_NONE,
            label_of("at %s", view_time_label(painter->view,
                                              view_instant(painter->view, painter->view->pointer.x))
                                  .text)
                .text,
            "");
}
