/* What opens over the timeline: the list of commands, the choice of tracks, and the prompt. */
#include <math.h>

#include "draw/parts.h"

enum {
    ITEM_HEIGHT = 22,
    HELP_COLUMN_WIDTH = 350,
    MENU_WIDTH = 240,
    PROMPT_WIDTH = 600,
    PROMPT_HEIGHT = 66,
    MOST_CHOICES = 14,
    PADDING = 14,
};

static const char *const gestures[][2] = {
    {"Zoom at the pointer", "Wheel"},
    {"Scroll the tracks", "Shift+wheel"},
    {"Pan", "Drag"},
    {"Select a range", "Shift+drag"},
    {"Select a task, wait, call or loss", "Click"},
    {"Zoom to it", "Double click"},
    {"Fold or unfold", "Click a heading or ▸"},
    {"Profile a thread", "Click its name"},
    {"Pin or hide a row", "Point at its name"},
    {"Resize the panel", "Drag its tab bar"},
};

/* Draws an overlay's background. A click outside it closes the overlay. */
static struct rect draw_card(struct painter *painter, double x, double width, double height)
{
    const struct view *view = painter->view;
    const double top = painter->layout->toolbar.h + 6;
    struct rect card = {0, top, MIN(width, view->width - 8), MIN(height, view->height - top - 4)};

    card.x = MAX(4, MIN(x - card.w / 2, view->width - card.w - 4));
    painter_hotspot(painter, (struct rect){0, 0, view->width, view->height}, ACTION_CLOSE_OVERLAY,
                    0);
    painter_hotspot(painter, card, ACTION_NONE, 0);
    canvas_card(painter->canvas, card, COLOUR_BACKGROUND, COLOUR_FAINT);
    return card;
}

/* Starts a scrolling list: draws its scrollbar, clips to it, and returns the y of its first
 * item. */
static double open_list(struct painter *painter, struct rect room, double content_height)
{
    double *scroll = &painter->view->prompt.scroll;

    *scroll = MAX(0, MIN(*scroll, content_height - room.h));
    draw_scrollbar(painter, room, *scroll, content_height);
    canvas_clip(painter->canvas, room);
    return room.y - round(*scroll);
}

static void draw_item(struct painter *painter, struct rect room, struct hotspot item,
                      const char *text, const char *aside)
{
    const struct rect rect = item.rect;
    const double y = rect.y + rect.h / 2;

    if (y < room.y - rect.h || y > room.y + room.h + rect.h)
        return;
    if (item.action != ACTION_NONE && rect_holds(room, rect.x, y) &&
        painter_hotspot(painter, rect, item.action, item.argument))
        canvas_card(painter->canvas, rect, COLOUR_HOVER, COLOUR_NONE);
    const double used =
        canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_RIGHT},
                    rect.x + rect.w - 8, y, rect.w / 2, aside);
    canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_TEXT, ALIGN_LEFT}, rect.x + 8, y,
                rect.w - used - 24, text);
}

static void draw_help(struct painter *painter)
{
    const uint32_t count = ACTION_KEYED_COUNT + G_N_ELEMENTS(gestures);
    const uint32_t columns = (uint32_t)CLAMP((painter->view->width - 40) / HELP_COLUMN_WIDTH, 1, 2);
    const uint32_t rows = (count + columns - 1) / columns;
    const struct rect card =
        draw_card(painter, painter->view->width / 2, columns * HELP_COLUMN_WIDTH + 2 * PADDING,
                  rows * ITEM_HEIGHT + 2 * PADDING);
    const struct rect room = {card.x, card.y + PADDING, card.w, card.h - 2 * PADDING};
    const double top = open_list(painter, room, rows * ITEM_HEIGHT);
    const double width = (card.w - 2 * PADDING) / columns;

    for (uint32_t i = 0; i < count; i++) {
        const uint32_t column = i / rows;
        const bool keyed = i < ACTION_KEYED_COUNT;
        const struct hotspot item = {{card.x + PADDING + column * width,
                                      top + (i % rows) * ITEM_HEIGHT, width - 6, ITEM_HEIGHT},
                                     keyed ? i : ACTION_NONE,
                                     0};
        draw_item(painter, room, item,
                  keyed ? action_describe(i)->meaning : gestures[i - ACTION_KEYED_COUNT][0],
                  keyed ? action_keys_label(i).text : gestures[i - ACTION_KEYED_COUNT][1]);
    }
}

static void draw_layers(struct painter *painter)
{
    const struct view *view = painter->view;
    uint32_t present = 0;
    double x = view->width / 2;

    for (uint32_t i = 0; i < view->document_count; i++)
        present |= view->documents[i]->tracks.layers;
    for (guint i = 0; i < view->hotspots->len; i++) { /* open the menu under its button */
        const struct hotspot *hotspot = &g_array_index(view->hotspots, struct hotspot, i);
        if (hotspot->action == ACTION_TRACKS)
            x = hotspot->rect.x + MENU_WIDTH / 2.0;
    }

    const struct rect card = draw_card(painter, x, MENU_WIDTH, LAYER_COUNT * ITEM_HEIGHT + 12);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        const struct hotspot item = {
            {card.x + 6, card.y + 6 + layer * ITEM_HEIGHT, card.w - 12, ITEM_HEIGHT},
            ACTION_TOGGLE_LAYER,
            layer};
        draw_item(painter, card, item, layer_meaning(layer),
                  (present >> layer & 1) == 0     ? "none"
                  : painter_shows(painter, layer) ? "✓"
                                                  : "hidden");
    }
}

static void draw_field(struct painter *painter, struct rect field)
{
    const struct prompt *prompt = &painter->view->prompt;
    const double width = canvas_measure(painter->canvas, FONT_BODY, prompt->text->str);
    const double x = field.x + 8 + MIN(0, field.w - 18 - width);

    canvas_card(painter->canvas, field, COLOUR_BACKGROUND, COLOUR_SELECTION);
    canvas_clip(painter->canvas, (struct rect){field.x + 4, field.y, field.w - 8, field.h});
    if (prompt->replaces)
        canvas_tint(painter->canvas, (struct rect){x, field.y + 5, width, field.h - 10},
                    COLOUR_SELECTION, 0.25);
    canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_TEXT, ALIGN_LEFT}, x,
                field.y + field.h / 2, width, prompt->text->str);
    canvas_fill(painter->canvas, (struct rect){x + width + 1, field.y + 5, 1, field.h - 10},
                COLOUR_TEXT);
}

static void draw_prompt(struct painter *painter)
{
    static const char *const words[][2] = {
        [PROMPT_SEARCH] =
            {"Go to a name, a function, a file:line, a command, a time (1.5ms) or a task (task 7)",
             "Go"},
        [PROMPT_BOOKMARK] = {"Name the bookmark", "Add"},
        [PROMPT_OPEN] = {"Open a trace. Tab completes its name.", "Open"},
        [PROMPT_ADD] = {"Add a trace below, on the same time axis", "Add"},
        [PROMPT_EXPORT] = {"Save this view as a .png, .svg or .pdf file", "Save"},
        [PROMPT_FILTER] = {"Show only the rows whose name or command line holds this", "Done"},
        [PROMPT_FUNCTION] = {"Find the functions whose name or file holds this", "Done"},
    };
    const struct prompt *prompt = &painter->view->prompt;
    const guint count = prompt->choices->len;
    const struct rect card =
        draw_card(painter, painter->view->width / 2, PROMPT_WIDTH,
                  PROMPT_HEIGHT + (count > 0 ? MIN(count, MOST_CHOICES) * ITEM_HEIGHT + 8 : 0));
    const struct rect button = {card.x + card.w - 70, card.y + 29, 58, 26};

    canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_LEFT}, card.x + 12,
                card.y + 16, card.w - 24, words[prompt->kind][0]);
    painter_hotspot(painter, button, ACTION_ACCEPT, 0);
    canvas_card(painter->canvas, button, COLOUR_SELECTION, COLOUR_NONE);
    canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_BACKGROUND, ALIGN_CENTRE},
                button.x + button.w / 2, button.y + button.h / 2, button.w, words[prompt->kind][1]);
    draw_field(painter, (struct rect){card.x + 12, button.y, card.w - 90, button.h});

    const struct rect room = {card.x, card.y + PROMPT_HEIGHT, card.w, card.h - PROMPT_HEIGHT - 8};
    if (count == 0)
        return;
    canvas_clip(painter->canvas, room);
    const double top = open_list(painter, room, count * ITEM_HEIGHT);
    for (guint i = 0; i < count; i++) {
        const struct hotspot item = {
            {card.x + 12, top + i * ITEM_HEIGHT, card.w - 26, ITEM_HEIGHT}, ACTION_CHOICE, i};
        draw_item(painter, room, item, prompt->choices->pdata[i], "");
    }
}

void draw_overlay(struct painter *painter)
{
    if (painter->view->overlay != OVERLAY_NONE)
        painter->tooltip_count = 0;
    if (painter->view->overlay == OVERLAY_HELP)
        draw_help(painter);
    else if (painter->view->overlay == OVERLAY_TRACKS)
        draw_layers(painter);
    else if (painter->view->overlay == OVERLAY_PROMPT)
        draw_prompt(painter);
}
