/* Draws each track in turn with its name, and the headings and marks. */
#include <math.h>

#include "draw/parts.h"

enum { FLAG_WIDTH = 220, STRIPE_WIDTH = 4 };

double draw_badge(struct painter *painter, const struct document *document, double x, double y)
{
    const struct label text = document_badge(painter->view, document);
    const double width = canvas_measure(painter->canvas, FONT_BOLD, text.text) + 12;

    canvas_card(painter->canvas, (struct rect){x, y - 9, width, 18}, document_colour(document),
                COLOUR_NONE);
    canvas_text(painter->canvas, (struct pen){FONT_BOLD, COLOUR_BACKGROUND, ALIGN_CENTRE},
                x + width / 2, y, width, text.text);
    return width;
}

struct label speed_label(const struct view *view, const struct document *document)
{
    const double first_ns = (double)view->documents[0]->loaded->elapsed_ns;
    const double own_ns = (double)document->loaded->elapsed_ns;

    if (!view_compares(view) || document->number == 0 || first_ns == 0 || own_ns == 0)
        return (struct label){""};
    return label_of("%.2f times as %s as %s", MAX(first_ns, own_ns) / MIN(first_ns, own_ns),
                    own_ns <= first_ns ? "fast" : "slow",
                    view->document_count == 2 ? "before" : "A");
}

static void draw_document_heading(struct painter *painter, const struct placed_track *placed)
{
    const struct document *document = placed->document;
    const double y = placed->y + placed->height / 2, width = painter->view->width;
    struct canvas *canvas = painter->canvas;

    canvas_fill(canvas, (struct rect){0, placed->y, width, placed->height}, COLOUR_BACKGROUND);
    canvas_tint(canvas, (struct rect){0, placed->y, width, placed->height},
                document_colour(document), 0.16);
    double x = 2 * MARGIN + draw_badge(painter, document, MARGIN, y);
    x += MARGIN + canvas_text(canvas, (struct pen){FONT_TITLE, COLOUR_TEXT, ALIGN_LEFT}, x, y,
                              width / 2, document->name);
    x += MARGIN + canvas_text(canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_LEFT}, x, y,
                              width - x, document_facts(document).text);
    x +=
        MARGIN + canvas_text(canvas, (struct pen){FONT_BOLD, document_colour(document), ALIGN_LEFT},
                             x, y, width - x, speed_label(painter->view, document).text);
    if (!painter->view->is_picture)
        canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_RIGHT}, width - 2 * MARGIN,
                    y, width - 2 * MARGIN - x,
                    document->number == painter->view->active ? "The panels are of this trace"
                                                              : "Click for its panels");
}

/* Draws a group's heading. The sparks' heading also holds the legend for their fates. */
static void draw_heading(struct painter *painter, const struct placed_track *placed)
{
    static const uint8_t fates[] = {SPARKS_POOLED,  FATE_DUD,     FATE_OVERFLOWED,
                                    FATE_CONVERTED, FATE_FIZZLED, FATE_GCD};
    const double y = placed->y + placed->height / 2 + 1, width = painter->view->width;
    double x = painter->view->is_picture ? MARGIN : FOLD_WIDTH;
    const bool folded = track_is_folded(placed->track) && painter->view->row_filter == NULL;

    canvas_fill(painter->canvas, (struct rect){0, placed->y + 2, width, placed->height - 3},
                COLOUR_TOOLBAR);
    draw_fold(painter, MARGIN + 3, y, folded);
    x += canvas_text(painter->canvas, (struct pen){FONT_BOLD, COLOUR_TEXT, ALIGN_LEFT}, x, y,
                     width - x - MARGIN, placed->track->title);
    if (folded && placed->track->layer != LAYER_SPARKS)
        canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT},
                    MAX(x + 2 * MARGIN, painter->layout->plot.x), y, width - x,
                    label_of("%u folded", placed->track->members).text);
    if (placed->track->layer != LAYER_SPARKS || folded)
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

static struct label draw_marks(struct painter *painter, const struct placed_track *placed)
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
    return (struct label){""};
}

static struct label draw_row_and_lanes(struct painter *painter, const struct placed_track *placed)
{
    if (placed->track->kind == TRACK_ROW)
        draw_row(painter, placed);
    draw_lanes(painter, placed);
    if (track_is_of_threads(placed->track))
        draw_calls(painter, placed);
    return (struct label){""};
}

/* How each kind of track but a heading draws its part of the plot. */
static struct label (*const drawers[TRACK_KIND_COUNT])(struct painter *,
                                                       const struct placed_track *) = {
    [TRACK_ACTIVITY] = draw_activity,
    [TRACK_LOST] = draw_lost,
    [TRACK_MARKS] = draw_marks,
    [TRACK_COMMANDS] = draw_commands,
    [TRACK_ROW] = draw_row_and_lanes,
    [TRACK_SLEEPERS] = draw_sleepers,
    [TRACK_STRETCHES] = draw_row_and_lanes,
    [TRACK_CREATION] = draw_sparks,
    [TRACK_CONVERSION] = draw_sparks,
    [TRACK_POOL] = draw_level,
    [TRACK_HEAP] = draw_level,
    [TRACK_COUNTER] = draw_level,
};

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
        const struct rect room = layout_room_of(layout, placed);
        struct label note = {""};

        left_out += !is_heading && placed->y + placed->height > bottom - LINE_HEIGHT;
        if (placed->y >= bottom || placed->y + placed->height <= room.y)
            continue;
        if (!is_heading) {
            canvas_clip(painter->canvas,
                        (struct rect){layout->plot.x, room.y, layout->plot.w, room.h});
            note = drawers[placed->track->kind](painter, placed);
        }
        canvas_clip(painter->canvas, room);
        if (placed->track == NULL)
            draw_document_heading(painter, placed);
        else if (is_heading)
            draw_heading(painter, placed);
        else
            free_y = draw_name(painter, placed, note.text, placed->y < room.y ? -INFINITY : free_y);
        if (painter->view->document_count > 1)
            canvas_fill(painter->canvas, (struct rect){0, placed->y, STRIPE_WIDTH, placed->height},
                        document_colour(placed->document));
    }

    canvas_clip(painter->canvas, layout->tracks);
    if (layout->placed->len == 0)
        draw_emptiness(painter);
    if (!painter->view->is_picture) {
        if (layout->scrolled.y > layout->tracks.y && painter->view->scroll > 0)
            canvas_fill(painter->canvas,
                        (struct rect){0, layout->scrolled.y - 1, layout->tracks.w, 1},
                        COLOUR_FAINT);
        draw_scrollbar(painter, layout->scrolled, painter->view->scroll,
                       layout->content_height - layout->tracks.h + layout->scrolled.h);
        draw_row_controls(painter);
    } else if (layout->content_height - painter->view->scroll > layout->tracks.h + 1) {
        draw_left_out(painter, left_out);
    }
    if (painter->tooltip_count > 0 && painter->hit.placed != NULL)
        tooltip_add(
            painter, FONT_SMALL, COLOUR_NONE,
            label_of("at %s", view_time_label(painter->view,
                                              view_instant(painter->view, painter->view->pointer.x))
                                  .text)
                .text,
            "");
}
