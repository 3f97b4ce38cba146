/* Draws the tabs and the open panel's sheet. Sections go side by side, and wrap like words. */
#include <math.h>

#include "draw/parts.h"

enum {
    TAB_PADDING = 11,
    SECTION_GAP = 36,
    CELL_GAP = 16,
    MAX_CELLS = 12,
    MAX_CELL_WIDTH = 340,
    SHARE_WIDTH = 90,
    PROSE_WIDTH = 720,
    LEAST_PROSE_WIDTH = 300, /* with less beside a table, it goes below */
    BUTTON_HEIGHT = 20,
    SECTION_TITLE_HEIGHT = 24,
    ROW_HEIGHT = 18,
    CHART_HEIGHT = 110,
    CHART_BAR_WIDTH = 14,
    LEAST_CHART_WIDTH = 240,
};

struct section_size {
    double width, height;
    double cells[MAX_CELLS];
    bool has_shares;
};

static double tab_width(struct canvas *canvas, const char *name)
{
    return canvas_measure(canvas, FONT_BODY, name) + 2 * TAB_PADDING;
}

static void draw_tab(struct painter *painter, struct rect tab, struct button button)
{
    if (painter_hotspot(painter, tab, button.action, button.argument) || button.is_on)
        canvas_fill(painter->canvas, tab, button.is_on ? COLOUR_BACKGROUND : COLOUR_HOVER);
    if (button.is_on)
        canvas_fill(painter->canvas, (struct rect){tab.x, tab.y - 1, tab.w, 2}, STATE_GC);
    canvas_text(painter->canvas,
                (struct pen){FONT_BODY, button.is_on ? COLOUR_TEXT : COLOUR_FAINT, ALIGN_CENTRE},
                tab.x + tab.w / 2, tab.y + tab.h / 2, tab.w - 3, button.label);
}

static void draw_tabs(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct rect bar = painter->layout->tabs;
    const double y = bar.y + bar.h / 2;
    struct canvas *canvas = painter->canvas;
    double needed = 0;

    canvas_fill(canvas, bar, COLOUR_TOOLBAR);
    canvas_fill(canvas, (struct rect){0, bar.y, bar.w, 1}, COLOUR_RULE);
    needed += tab_width(canvas, "Source");
    for (enum panel panel = 0; panel < PANEL_COUNT; panel++)
        needed += panel_is_offered(view, panel) ? tab_width(canvas, panel_name(panel)) : 0;

    const double squeeze = MIN(1, bar.w / needed);
    struct rect tab = {0, bar.y + 1, 0, bar.h - 1};
    for (enum panel panel = 0; panel < PANEL_COUNT; panel++) {
        const bool open = view->panel_open && view->panel == panel && painter->layout->panel.w > 0;
        if (!panel_is_offered(view, panel))
            continue;
        tab.w = tab_width(canvas, panel_name(panel)) * squeeze;
        draw_tab(painter, tab,
                 (struct button){panel_name(panel), NULL, open ? ACTION_PANEL : ACTION_SHOW_PANEL,
                                 panel, open});
        tab.x += tab.w;
    }
    tab.w = tab_width(canvas, "Source") * squeeze;
    const double right = bar.w - tab.w;
    draw_tab(painter, (struct rect){right, tab.y, tab.w, tab.h},
             (struct button){"Source", NULL, ACTION_SOURCE, 0,
                             view->panel_open && view->source.is_open});
    if ((RANGE_PANELS >> view->panel & 1) != 0 && view->panel_open && view->document_count > 0)
        canvas_text(
            canvas,
            (struct pen){FONT_SMALL, view->selected ? COLOUR_SELECTION : COLOUR_FAINT, ALIGN_RIGHT},
            right - MARGIN, y, right - tab.x - 2 * MARGIN,
            !view->selected
                ? "Drag along the axis to select a range"
                : label_of("From %s to %s", view_time_label(view, view->selection.from_ns).text,
                           view_time_label(view, view->selection.to_ns).text)
                      .text);
}

static enum font font_of(const struct section *section, const struct sheet_row *row)
{
    return row->is_header ? FONT_SMALL : section->kind == SECTION_CODE ? FONT_CODE : FONT_BODY;
}

static void measure_table(struct painter *painter, const struct sheet *sheet,
                          const struct section *section, struct section_size *measures)
{
    const double room = painter->layout->panel.w - 3 * MARGIN;
    const size_t count = strlen(section->align);

    for (uint32_t i = 0; i < section->count; i++) {
        const struct sheet_row *row = sheet_row_at(sheet, section->first + i);
        measures->has_shares |= row->share >= 0;
        for (size_t cell = 0; cell < count && row->cells[cell] != NULL; cell++) {
            /* Measuring every event's text would be slow, so that cell takes all the room left. */
            const double width =
                section->kind == SECTION_CODE && cell + 1 == count
                    ? room
                    : canvas_measure(painter->canvas, font_of(section, row), row->cells[cell]);
            measures->cells[cell] = MAX(measures->cells[cell], width);
        }
    }
    measures->width = measures->has_shares ? SHARE_WIDTH : -CELL_GAP;
    for (size_t cell = 0; cell < count; cell++) {
        const double most = cell + 1 < count ? MAX_CELL_WIDTH : room - measures->width - CELL_GAP;
        measures->cells[cell] = MIN(measures->cells[cell], MAX(most, 60));
        measures->width += measures->cells[cell] + CELL_GAP;
    }
    /* Beside the source there may be too little room, and then the names give way. */
    const double cut = CLAMP(measures->width - room, 0, MAX(measures->cells[0] - 120, 0));
    measures->cells[0] -= cut;
    measures->width -= cut;
    measures->height = section->count * ROW_HEIGHT;
}

static bool is_seen(const struct painter *painter, struct rect rect)
{
    const struct rect panel = painter->layout->panel;
    return rect.y + rect.h > panel.y && rect.y < panel.y + panel.h;
}

static bool is_wholly_seen(const struct painter *painter, struct rect rect)
{
    const struct rect panel = painter->layout->panel;
    return rect.y >= panel.y && rect.y + rect.h <= panel.y + panel.h;
}

/* Makes a row clickable if it has a target, and shades it if it is highlighted or under the
 * pointer. */
static void draw_row_ground(struct painter *painter, const struct sheet *sheet, uint32_t number,
                            struct rect rect)
{
    const struct sheet_row *row = sheet_row_at(sheet, number);
    const struct rect panel = painter->layout->panel;
    const struct rect ground = {rect.x - 5, rect.y, rect.w + 10, rect.h};
    const double top = MAX(ground.y, panel.y);

    if (row->highlighted && painter->view->panel_scrolls_to_highlight &&
        !is_wholly_seen(painter, rect))
        painter->highlighted_y = rect.y + MIN(rect.h, panel.h) / 2;
    if (row->highlighted)
        canvas_tint(painter->canvas, ground, COLOUR_SELECTION, 0.16);
    if (row->target.kind != TARGET_NONE && is_seen(painter, ground) &&
        painter_hotspot(painter, (struct rect){ground.x, top, ground.w, ground.y + ground.h - top},
                        ACTION_ROW, number))
        canvas_tint(painter->canvas, ground, COLOUR_FAINT, 0.16);
}

static void draw_table(struct painter *painter, const struct sheet *sheet,
                       const struct section *section, const struct section_size *measures,
                       struct rect table)
{
    for (uint32_t i = 0; i < section->count; i++) {
        const struct sheet_row *row = sheet_row_at(sheet, section->first + i);
        const struct rect rect = {table.x, table.y + i * ROW_HEIGHT, table.w, ROW_HEIGHT};
        const double y = rect.y + ROW_HEIGHT / 2.0;
        double x = rect.x;

        draw_row_ground(painter, sheet, section->first + i, rect);
        if (!is_seen(painter, rect))
            continue;
        for (size_t cell = 0; section->align[cell] != '\0' && row->cells[cell] != NULL; cell++) {
            const bool right = section->align[cell] == 'r';
            const bool is_link = cell == 0 && row->target.kind != TARGET_NONE;
            const struct pen pen = {font_of(section, row),
                                    row->is_header ? COLOUR_FAINT
                                    : is_link      ? COLOUR_SELECTION
                                                   : COLOUR_TEXT,
                                    right ? ALIGN_RIGHT : ALIGN_LEFT};
            canvas_text(painter->canvas, pen, x + (right ? measures->cells[cell] : 0), y,
                        measures->cells[cell], row->cells[cell]);
            x += measures->cells[cell] + CELL_GAP;
        }
        if (row->share >= 0) {
            const struct rect bar = {rect.x + rect.w - SHARE_WIDTH, y - 5, SHARE_WIDTH, 10};
            canvas_fill(painter->canvas, bar, COLOUR_TOOLBAR);
            canvas_fill(painter->canvas,
                        (struct rect){bar.x, bar.y, bar.w * MIN(row->share, 1), bar.h},
                        row->colour);
        }
    }
}

static void draw_chart(struct painter *painter, const struct sheet *sheet,
                       const struct section *section, struct rect rect)
{
    const double step = MIN(rect.w / MAX(section->count, 1), 48);
    const double height = rect.h - ROW_HEIGHT, bottom = rect.y + height;
    const struct pointer *pointer = &painter->view->pointer;
    double free_x = rect.x;

    canvas_fill(painter->canvas, (struct rect){rect.x, bottom, step * section->count, 1},
                COLOUR_RULE);
    for (uint32_t i = 0; i < section->count; i++) {
        const struct sheet_row *row = sheet_row_at(sheet, section->first + i);
        const struct rect slot = {rect.x + i * step, rect.y, step, height};

        canvas_fill(painter->canvas,
                    (struct rect){slot.x, bottom - ceil(height * row->share), step - 2,
                                  ceil(height * row->share)},
                    row->colour);
        if (slot.x >= free_x)
            free_x =
                slot.x + 12 +
                canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT},
                            slot.x, bottom + ROW_HEIGHT / 2.0 + 2, rect.w, row->cells[0]);
        if (pointer->inside && rect_holds(slot, pointer->x, pointer->y) &&
            rect_holds(painter->layout->panel, pointer->x, pointer->y))
            tooltip_add(painter, FONT_BODY, row->colour, row->cells[1], "");
    }
}

/* Draws a row's paragraphs and returns their height. If `shown` is false, it only measures. */
static double draw_paragraphs(struct painter *painter, const struct sheet_row *row,
                              struct rect rect, bool shown)
{
    double y = rect.y + 2;

    for (char *const *cell = row->cells; *cell != NULL; cell++) {
        const bool is_link = row->target.kind != TARGET_NONE && cell == row->cells;
        const struct pen pen = {cell == row->cells ? FONT_BOLD : FONT_BODY,
                                !shown    ? COLOUR_NONE
                                : is_link ? COLOUR_SELECTION
                                          : COLOUR_TEXT,
                                ALIGN_LEFT};
        if (**cell != '\0')
            y += canvas_prose(painter->canvas, pen, rect.x, y, rect.w, *cell) + 4;
    }
    return y - rect.y;
}

/* Draws the buttons from row `*number` on, side by side, and moves that to the last of them.
 * Returns their height. If `shown` is false, it only measures. */
static double draw_buttons(struct painter *painter, const struct sheet *sheet, uint32_t *number,
                           struct rect rect, bool shown)
{
    struct rect button = {rect.x, rect.y, 0, BUTTON_HEIGHT};

    for (; *number < sheet->rows->len && sheet_row_at(sheet, *number)->is_button; ++*number) {
        const char *label = sheet_row_at(sheet, *number)->cells[0];

        button.w = MIN(canvas_measure(painter->canvas, FONT_SMALL, label) + 14, rect.w);
        if (button.x + button.w > rect.x + rect.w)
            button = (struct rect){rect.x, button.y + BUTTON_HEIGHT + 4, button.w, BUTTON_HEIGHT};
        if (shown) {
            const bool hovered = is_wholly_seen(painter, button) &&
                                 painter_hotspot(painter, button, ACTION_ROW, *number);
            canvas_card(painter->canvas, button, hovered ? COLOUR_HOVER : COLOUR_BACKGROUND,
                        COLOUR_SELECTION);
            canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_SELECTION, ALIGN_CENTRE},
                        button.x + button.w / 2, button.y + button.h / 2, button.w, label);
        }
        button.x += button.w + 6;
    }
    --*number;
    return button.y + BUTTON_HEIGHT - rect.y + 2;
}

static double draw_prose(struct painter *painter, const struct sheet *sheet,
                         const struct section *section, struct rect rect, bool shown)
{
    const double top = rect.y;

    for (uint32_t i = section->first; i < section->first + section->count; i++) {
        const struct sheet_row *row = sheet_row_at(sheet, i);

        if (row->is_button) {
            rect.y += draw_buttons(painter, sheet, &i, rect, shown) + 6;
            continue;
        }
        rect.h = draw_paragraphs(painter, row, rect, false);
        if (shown)
            draw_row_ground(painter, sheet, i, rect);
        if (shown && is_seen(painter, rect)) {
            draw_paragraphs(painter, row, rect, true);
            if (row->colour != COLOUR_NONE)
                canvas_fill(painter->canvas, (struct rect){rect.x - 10, rect.y, 4, rect.h},
                            row->colour);
        }
        rect.y += rect.h + 6;
    }
    return rect.y - top;
}

/* `x` is where the section would start, if it fits beside the one before. */
static struct section_size measure(struct painter *painter, const struct sheet *sheet,
                                   const struct section *section, double x)
{
    const double room = painter->layout->panel.w - 3 * MARGIN - 4;
    const double beside = painter->layout->panel.w - 2 * MARGIN - x;
    struct section_size measures = {0};

    if (section->kind == SECTION_CHART) {
        measures.width = MIN(MAX(section->count * CHART_BAR_WIDTH, LEAST_CHART_WIDTH), room);
        measures.height = CHART_HEIGHT + ROW_HEIGHT;
    } else if (section->kind == SECTION_PROSE) {
        measures.width = floor(MIN(PROSE_WIDTH, beside >= LEAST_PROSE_WIDTH ? beside : room));
        measures.height =
            draw_prose(painter, sheet, section, (struct rect){.w = measures.width}, false);
    } else {
        measure_table(painter, sheet, section, &measures);
    }
    return measures;
}

/* Draws every section, and returns the sheet's height. */
static double draw_sheet(struct painter *painter, const struct sheet *sheet)
{
    const struct rect panel = painter->layout->panel;
    const double top = panel.y + 6 - round(painter->view->panel_scroll);
    double x = MARGIN + 2, y = top, bottom = top;

    for (guint i = 0; i < sheet->sections->len; i++) {
        const struct section *section = &g_array_index(sheet->sections, struct section, i);
        if (!sheet_shows(sheet, section))
            continue;
        const struct section_size measures = measure(painter, sheet, section, x);
        const double title_width = canvas_measure(painter->canvas, FONT_BOLD, section->title);
        const double width = MAX(measures.width, MIN(title_width, PROSE_WIDTH));
        if (x + width > panel.w - 2 * MARGIN && x > MARGIN + 2) {
            x = MARGIN + 2;
            y = bottom + MARGIN;
        }

        const struct rect rect = {x, y + (title_width > 0 ? SECTION_TITLE_HEIGHT : 0),
                                  measures.width, measures.height};
        canvas_text(painter->canvas, (struct pen){FONT_BOLD, COLOUR_TEXT, ALIGN_LEFT}, x,
                    y + SECTION_TITLE_HEIGHT / 2.0, width, section->title);
        if (section->kind == SECTION_CHART)
            draw_chart(painter, sheet, section, rect);
        else if (section->kind == SECTION_PROSE)
            draw_prose(painter, sheet, section, rect, true);
        else
            draw_table(painter, sheet, section, &measures, rect);
        bottom = MAX(bottom, rect.y + rect.h);
        x += width + SECTION_GAP;
    }
    return bottom - top + 14;
}

static bool shows_flame(const struct view *view)
{
    const struct code *code = &view->code;

    return view->panel == PANEL_FLAME && code->profile != NULL &&
           code->profile->why_empty == NULL &&
           (code->kind != CODE_LOST || view_diagnosis(view) != NULL);
}

/* Returns the height of all that it holds. */
static double draw_content(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct rect panel = painter->layout->panel;

    if (shows_flame(view))
        return draw_flame_panel(painter);
    if (panels_sheet(view) != NULL)
        return draw_sheet(painter, panels_sheet(view));
    canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_LEFT}, MARGIN + 2,
                panel.y + 18, panel.w - 2 * MARGIN,
                view->panel == PANEL_SELECTION
                    ? "Click a task to see its life, or a wait to see what ended it."
                    : "Working…");
    return NAN;
}

/* The height of the content is known only once it is drawn. If that moves the scrolling, it is
 * drawn again. */
static void draw_scrolled_content(struct painter *painter)
{
    struct view *view = painter->view;
    const struct rect panel = painter->layout->panel;
    const guint hotspots = view->hotspots->len;
    const uint32_t tooltip_count = painter->tooltip_count;

    canvas_clip(painter->canvas, panel);
    painter->highlighted_y = NAN;
    const double height = draw_content(painter);
    if (isnan(height))
        return;
    const double wanted =
        view->panel_scroll +
        (isnan(painter->highlighted_y) ? 0 : painter->highlighted_y - panel.y - panel.h / 2);
    const double scroll = MAX(0, MIN(wanted, height - panel.h));
    view->panel_scrolls_to_highlight = false;
    view->panel_content_height = height;
    if (scroll != view->panel_scroll) {
        view->panel_scroll = scroll;
        g_array_set_size(view->hotspots, hotspots);
        painter->tooltip_count = tooltip_count;
        canvas_fill(painter->canvas, panel, COLOUR_BACKGROUND);
        draw_content(painter);
    }
    draw_scrollbar(painter, panel, scroll, height);
}

void draw_panel(struct painter *painter)
{
    const struct layout *layout = painter->layout;

    draw_tabs(painter);
    if (painter->view->document_count == 0)
        return;
    if (layout->controls.w > 0 && layout->controls.h > 0)
        draw_code_controls(painter);
    if (layout->panel.w > 0 && layout->panel.h > 0)
        draw_scrolled_content(painter);
    if (layout->source.w > 0 && layout->source.h > 0)
        draw_source(painter);
}
