/* The source pane: a heading, a notice if the file is missing or has changed, and the lines with
 * their figures in the margin. Beside the scrollbar, a mark stands for each hot line. */
#include <math.h>

#include "draw/parts.h"

enum {
    HEADING_HEIGHT = 32,
    ROW_HEIGHT = 17,
    FIGURE_WIDTH = 54,
    NUMBER_WIDTH = 46,
    TAB_COLUMNS = 4,
    LETTER_WIDTH = 7,
    MOST_LINE_BYTES = 400,
};

static const uint8_t margin_colours[MARGIN_COUNT] = {STATE_RUNNING, STATE_RUNNING, COLOUR_ACCENT};

static const struct source_line *line_at(const struct listing *listing, guint index)
{
    return &g_array_index(listing->lines, struct source_line, index);
}

static uint32_t index_of(const struct listing *listing, uint32_t number)
{
    uint32_t index = 0;

    BINARY_SEARCH(index, listing->lines->len, line_at(listing, index)->number < number);
    return index;
}

static void draw_heading(struct painter *painter, struct rect bar, const struct listing *listing)
{
    const struct source *source = &painter->view->source;
    const double y = bar.y + bar.h / 2 + 1;
    double right = bar.x + bar.w - 6 - button_width(painter, "×");

    draw_button(painter, right, y, (struct button){"×", NULL, ACTION_SOURCE, 0, false});
    if (listing != NULL && listing->path != NULL) {
        right -= button_width(painter, "Edit");
        draw_button(painter, right, y, (struct button){"Edit", NULL, ACTION_EDIT, 0, false});
    }
    if (source->file == NULL)
        return;

    double x = bar.x + MARGIN;
    x += MARGIN + canvas_text(painter->canvas, (struct pen){FONT_BOLD, COLOUR_TEXT, ALIGN_LEFT}, x,
                              y, right - x,
                              line_label((ember_site_info){"", source->file, source->line}).text);
    g_autofree char *folder =
        g_path_get_dirname(listing != NULL && listing->path != NULL ? listing->path : source->file);
    canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT}, x, y,
                right - x - MARGIN, folder);
}

static void draw_notice(struct painter *painter, struct rect *room, const char *notice)
{
    const double width = room->w - 2 * MARGIN;
    const double height = canvas_prose(
        painter->canvas, (struct pen){FONT_BODY, COLOUR_NONE, ALIGN_LEFT}, 0, 0, width, notice);
    const struct rect strip = rect_cut_top(room, height + 8);

    canvas_fill(painter->canvas, strip, COLOUR_NOTICE);
    canvas_prose(painter->canvas, (struct pen){FONT_BODY, COLOUR_TEXT, ALIGN_LEFT},
                 strip.x + MARGIN, strip.y + 4, width, notice);
}

/* The first finding that is reported at a line of the open file, or NO_FINDING. */
static uint32_t finding_at(const struct view *view, uint32_t line)
{
    const struct diagnosis *diagnosis = view_diagnosis(view);

    for (uint32_t i = 0; diagnosis != NULL && i < diagnosis->findings.count; i++) {
        const ember_site_info place = finding_source(&diagnosis->findings.items[i].figures);
        if (place.line == line && strcmp(place.file, view->source.file) == 0)
            return i;
    }
    return NO_FINDING;
}

/* A finding's line is the one to change. Its loss may show in the margin of others, which ran
 * meanwhile, so this says what it is. */
static void draw_finding(struct painter *painter, struct rect rect)
{
    const uint32_t number = finding_at(painter->view, painter->view->source.line);
    if (number == NO_FINDING)
        return;

    const struct finding *finding = &view_diagnosis(painter->view)->findings.items[number].figures;
    draw_swatch(painter->canvas, rect.x, rect.y + rect.h / 2, cause_colour(finding->cause),
                label_of("Finding %u is at this line: %s lost to %s", number + 1,
                         units_time(finding->lost_ns).text, cause_name(finding->cause))
                    .text);
}

/* A column that would be empty is left out. */
static void draw_column_names(struct painter *painter, struct rect row,
                              const struct listing *listing)
{
    static const char *const hints[MARGIN_COUNT] = {
        "The time at this line itself", "The same, with all that it calls",
        "The cores' time that the selected finding, or any, lost while this line ran"};
    const char *names[MARGIN_COUNT] = {listing->is_waiting ? "waits" : "self", "total", "lost"};
    const struct pointer *pointer = &painter->view->pointer;
    struct rect cell = {row.x + 1, row.y, FIGURE_WIDTH, row.h};

    for (enum margin margin = 0; margin < MARGIN_COUNT; margin++) {
        if (listing->most_ns[margin] == 0)
            continue;
        canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_RIGHT},
                    cell.x + cell.w - 4, row.y + row.h / 2, cell.w, names[margin]);
        if (pointer->inside && rect_holds(cell, pointer->x, pointer->y))
            tooltip_add(painter, FONT_BODY, COLOUR_NONE, hints[margin], "");
        cell.x += cell.w;
    }
    cell.x += NUMBER_WIDTH + MARGIN;
    draw_finding(painter, cell);
}

/* Free the result. */
static char *without_tabs(const char *text)
{
    GString *shown = g_string_new(NULL);

    for (; *text != '\0' && shown->len < MOST_LINE_BYTES; text++) {
        if (*text == '\t')
            g_string_append_printf(shown, "%*s", (int)(TAB_COLUMNS - shown->len % TAB_COLUMNS), "");
        else
            g_string_append_c(shown, *text);
    }
    return g_string_free(shown, FALSE);
}

static void draw_line(struct painter *painter, struct rect row, const struct listing *listing,
                      const struct source_line *line)
{
    struct canvas *canvas = painter->canvas;
    const bool is_chosen = line->number == painter->view->source.line;
    const double y = row.y + row.h / 2;
    double x = row.x + 1;

    if (is_chosen)
        canvas_tint(canvas, row, COLOUR_SELECTION, 0.2);
    for (enum margin margin = 0; margin < MARGIN_COUNT; margin++) {
        const double ns = (double)line->ns[margin];
        if (listing->most_ns[margin] == 0)
            continue;
        if (ns > 0) {
            canvas_tint(canvas, (struct rect){x, row.y, FIGURE_WIDTH - 1, row.h},
                        margin_colours[margin],
                        0.06 + 0.36 * ns / (double)listing->most_ns[margin]);
            canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_TEXT, ALIGN_RIGHT},
                        x + FIGURE_WIDTH - 4, y, FIGURE_WIDTH, units_time(ns).text);
        }
        x += FIGURE_WIDTH;
    }
    x += NUMBER_WIDTH;
    canvas_text(canvas,
                (struct pen){FONT_CODE, is_chosen ? COLOUR_TEXT : COLOUR_FAINT, ALIGN_RIGHT}, x, y,
                NUMBER_WIDTH, label_of("%u", line->number).text);
    g_autofree char *text = without_tabs(line->text);
    const uint32_t finding = finding_at(painter->view, line->number);
    const char *shown = text;

    for (int32_t left = (int32_t)painter->view->source.sideways; left > 0 && *shown != '\0';
         left -= LETTER_WIDTH)
        shown = g_utf8_find_next_char(shown, NULL);
    if (finding != NO_FINDING)
        canvas_fill(
            canvas, (struct rect){x + 3, row.y, 4, row.h},
            cause_colour(view_diagnosis(painter->view)->findings.items[finding].figures.cause));
    canvas_text(canvas, (struct pen){FONT_CODE, COLOUR_TEXT, ALIGN_LEFT}, x + MARGIN, y,
                row.x + row.w - x - MARGIN, shown);
}

static void draw_hot_marks(struct painter *painter, struct rect room, const struct listing *listing)
{
    for (guint i = 0; i < listing->hot->len; i++) {
        const struct source_line *line = line_at(listing, g_array_index(listing->hot, uint32_t, i));
        const double y =
            room.y + 3 + (room.h - 9) * (double)(line - line_at(listing, 0)) / listing->lines->len;
        const enum margin margin = line->ns[MARGIN_LOST] > 0 ? MARGIN_LOST : MARGIN_SELF;
        const struct rect mark = {room.x + room.w - SCROLLBAR_WIDTH - 9, y, 10, 3};

        canvas_fill(painter->canvas, mark, margin_colours[margin]);
        if (painter_hotspot(painter, (struct rect){mark.x, y - 2, mark.w, 7}, ACTION_SOURCE_JUMP,
                            line->number))
            tooltip_add(painter, FONT_BODY, margin_colours[margin],
                        label_of("line %u", line->number).text,
                        units_time((double)line->ns[margin]).text);
    }
}

static void draw_lines(struct painter *painter, struct rect room, const struct listing *listing)
{
    struct source *source = &painter->view->source;

    source->room = room;
    source->content_height = (double)listing->lines->len * ROW_HEIGHT + 4;
    if (source->scrolls_to_line)
        source->scroll =
            ((double)index_of(listing, source->line) - floor(room.h / 2 / ROW_HEIGHT)) * ROW_HEIGHT;
    source->scrolls_to_line = false;
    source->scroll = MAX(0, MIN(source->scroll, source->content_height - room.h));

    canvas_clip(painter->canvas, room);
    for (guint i = (guint)(source->scroll / ROW_HEIGHT); i < listing->lines->len; i++) {
        const struct rect row = {room.x, room.y + (double)i * ROW_HEIGHT - round(source->scroll),
                                 room.w - SCROLLBAR_WIDTH - MARGIN, ROW_HEIGHT};
        if (row.y >= room.y + room.h)
            break;
        if (row.y >= room.y)
            painter_hotspot(painter, row, ACTION_SOURCE_LINE, line_at(listing, i)->number);
        draw_line(painter, row, listing, line_at(listing, i));
    }
    if (source->content_height > room.h)
        draw_hot_marks(painter, room, listing);
    draw_scrollbar(painter, room, source->scroll, source->content_height);
}

void draw_source(struct painter *painter)
{
    const struct source *source = &painter->view->source;
    const struct listing *listing = source_listing(source);
    struct rect room = painter->layout->source;

    canvas_clip(painter->canvas, room);
    canvas_fill(painter->canvas, (struct rect){room.x, room.y, 1, room.h}, COLOUR_RULE);
    draw_heading(painter, rect_cut_top(&room, HEADING_HEIGHT), listing);
    if (listing == NULL) {
        canvas_prose(painter->canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_LEFT},
                     room.x + MARGIN, room.y, room.w - 2 * MARGIN,
                     source->file != NULL
                         ? "Working…"
                         : "Click a finding, a function, a task or a wait to see its line. A "
                           "program has lines if it was built with -g.");
        return;
    }
    if (listing->notice != NULL)
        draw_notice(painter, &room, listing->notice);
    draw_column_names(painter, rect_cut_top(&room, ROW_HEIGHT), listing);
    draw_lines(painter, room, listing);
}
