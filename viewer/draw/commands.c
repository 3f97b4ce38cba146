/* One lane of commands: a bar for each, coloured by its program. Those on the critical path have a
 * line along their top. */
#include "draw/parts.h"

enum { LEAST_GAP_WIDTH = 3, LEAST_LABEL_WIDTH = 28, CRITICAL_HEIGHT = 3 };

static uint32_t colour_of(struct view *view, const struct command_bar *bar)
{
    g_autofree char *program = g_strndup(bar->name, strcspn(bar->name, " "));

    return bar->is_launcher
               ? COLOUR_RULE
               : site_colour(view,
                             (ember_site_info){g_ascii_isdigit(program[0]) ? "" : program, "", 0});
}

void draw_command_name(struct canvas *canvas, const char *name, struct rect rect)
{
    const double width = rect.w - 6;
    const char *rest = name;

    for (const char *space;
         (space = strchr(rest, ' ')) != NULL &&
         (canvas_measure(canvas, FONT_SMALL, rest) > width || (rest != name && rest[0] == '-'));)
        rest = space + 1;
    canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_BAR_TEXT, ALIGN_LEFT}, rect.x + 4,
                rect.y + rect.h / 2 + 1, width, rest);
}

static bool is_critical(const struct document *document, uint32_t bar)
{
    return document->is_critical_command != NULL && document->is_critical_command[bar];
}

static void draw_bar(struct painter *painter, const struct placed_track *placed, uint32_t number,
                     struct rect rect)
{
    const struct document *document = placed->document;
    const struct command_bar *bar = &document->loaded->commands->bars.items[number];

    rect.w -= rect.w >= LEAST_GAP_WIDTH;
    canvas_fill(painter->canvas, rect, colour_of(painter->view, bar));
    if (rect.w >= LEAST_LABEL_WIDTH && painter_shows(painter, LAYER_LABELS))
        draw_command_name(painter->canvas, bar->name, rect);
    if (number == document->shown_command)
        canvas_outline(painter->canvas, rect, COLOUR_TEXT, rect.w > 8 ? 2 : 1);
    if (is_critical(document, number))
        canvas_fill(painter->canvas, (struct rect){rect.x, rect.y, rect.w, CRITICAL_HEIGHT},
                    COLOUR_ACCENT);
    else if (painter->view->highlights_critical && document->is_critical_command != NULL)
        canvas_tint(painter->canvas, rect, COLOUR_BACKGROUND, 0.65);
}

static void add_tooltip(struct painter *painter, const struct document *document, uint32_t number)
{
    const struct command_bar *bar = &document->loaded->commands->bars.items[number];

    tooltip_add(painter, FONT_BOLD, colour_of(painter->view, bar), bar->name,
                units_time((double)(bar->life.to_ns - bar->life.from_ns)).text);
    tooltip_add(painter, FONT_SMALL, COLOUR_NONE,
                document->loaded->metadata->processes[bar->process].command, "");
    if (is_critical(document, number))
        tooltip_add(painter, FONT_BODY, COLOUR_ACCENT, "on the critical path", "");
}

struct label draw_commands(struct painter *painter, const struct placed_track *placed)
{
    const struct document *document = placed->document;
    const struct command_lanes *commands = document->loaded->commands;
    const uint32_t lane = placed->track->lane;
    const uint32_t end = commands->lanes.items[lane].first + commands->lanes.items[lane].count;
    const struct rect band = placed->band;

    painter_reset_columns(painter, document);
    for (uint32_t i = command_lanes_seek(commands, lane, columns_from_ns(&painter->columns));
         i < end && commands->bars.items[i].life.from_ns < columns_to_ns(&painter->columns);) {
        const struct interval life = commands->bars.items[i].life;
        const double left = MAX(painter_x(painter, document, life.from_ns), band.x - 2);
        const double right = MIN(painter_x(painter, document, life.to_ns), band.x + band.w + 2);

        draw_bar(painter, placed, i, (struct rect){left, band.y, MAX(right - left, 0.1), band.h});
        /* Bars that end within the same pixel are skipped, so the work follows the pixels. */
        const uint32_t next = command_lanes_seek(
            commands, lane, add_capped(life.to_ns, (uint64_t)painter->columns.step_ns / 2));
        i = MAX(next, i + 1);
    }
    if (painter->hit.placed == placed && painter->hit.command != INDEX_NONE)
        add_tooltip(painter, document, painter->hit.command);
    return (struct label){""};
}
