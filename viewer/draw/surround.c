/* What surrounds the tracks: the toolbar or title, notices, the legend and the status message. */
#include "draw/parts.h"

enum {
    BUTTON_PADDING = 9,
    BUTTON_HEIGHT = 24,
    LEAST_BUTTON_WIDTH = 28,
    GROUP_GAP = 13,
    MAX_SWATCH_NAME_WIDTH = 300
};

/* The toolbar, with ACTION_NONE between its groups. A narrow window drops buttons from the end. */
static const enum action buttons[] = {
    ACTION_OPEN, ACTION_RELOAD, ACTION_NONE,     ACTION_ZOOM_OUT, ACTION_ZOOM_IN, ACTION_FIT,
    ACTION_NONE, ACTION_SEARCH, ACTION_BOOKMARK, ACTION_CRITICAL, ACTION_NONE,    ACTION_TRACKS,
    ACTION_SORT, ACTION_FILTER, ACTION_THEME,    ACTION_NONE,     ACTION_ADD,     ACTION_EXPORT,
};

struct label document_facts(const struct document *document)
{
    const ember_trace_info *info = ember_trace_describe(document->loaded->trace);
    if (info->event_count == 0)
        return (struct label){"no events"};
    const uint32_t cores = document->viewport.index->facts.cores;
    const struct label where =
        cores > 0 ? label_of(" on %u core%s", cores, cores == 1 ? "" : "s") : (struct label){""};

    return label_of(
        "%s%s, %s events", units_time((double)document->loaded->elapsed_ns).text, where.text,
        units_count(info->source_event_count > 0 ? info->source_event_count : info->event_count)
            .text);
}

double button_width(struct painter *painter, const char *label)
{
    return MAX(canvas_measure(painter->canvas, FONT_BODY, label) + 2 * BUTTON_PADDING,
               LEAST_BUTTON_WIDTH);
}

double draw_button(struct painter *painter, double x, double y, struct button button)
{
    const struct rect rect = {x, y - BUTTON_HEIGHT / 2.0, button_width(painter, button.label),
                              BUTTON_HEIGHT};
    const bool hovered = painter_hotspot(painter, rect, button.action, button.argument) &&
                         painter->view->overlay == OVERLAY_NONE;

    if (button.is_on || hovered)
        canvas_card(painter->canvas, rect, button.is_on ? COLOUR_TEXT : COLOUR_HOVER, COLOUR_NONE);
    canvas_text(
        painter->canvas,
        (struct pen){FONT_BODY, button.is_on ? COLOUR_BACKGROUND : COLOUR_TEXT, ALIGN_CENTRE},
        rect.x + rect.w / 2, y, rect.w, button.label);
    if (hovered && button.hint != NULL)
        tooltip_add(painter, FONT_BODY, COLOUR_NONE, button.hint, "");
    else if (hovered && button.action < ACTION_KEYED_COUNT)
        tooltip_add(painter, FONT_BODY, COLOUR_NONE, action_describe(button.action)->meaning,
                    action_keys_label(button.action).text);
    return rect.w;
}

static struct button button_for(const struct view *view, enum action action)
{
    const bool is_on = (action == ACTION_CRITICAL && view->highlights_critical) ||
                       (action == ACTION_TRACKS && view->overlay == OVERLAY_TRACKS) ||
                       (action == ACTION_SORT && view->sorts_rows) ||
                       (action == ACTION_FILTER && view->row_filter != NULL);

    return (struct button){action_describe(action)->button, NULL, action, 0, is_on};
}

void draw_toolbar(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct rect bar = painter->layout->toolbar;
    const double y = bar.y + bar.h / 2 - 1, help_x = bar.w - LEAST_BUTTON_WIDTH - 6;
    const struct document *document = view_document(view);
    struct canvas *canvas = painter->canvas;
    double x = 4;

    canvas_fill(canvas, bar, COLOUR_TOOLBAR);
    canvas_fill(canvas, (struct rect){0, bar.y + bar.h - 1, bar.w, 1}, COLOUR_RULE);
    draw_button(painter, help_x, y, button_for(view, ACTION_HELP));
    for (size_t i = 0; i < G_N_ELEMENTS(buttons); i++) {
        const bool parts = buttons[i] == ACTION_NONE;
        const double width =
            parts ? GROUP_GAP : button_width(painter, action_describe(buttons[i])->button);
        if (x + width > help_x)
            return;
        if (parts)
            canvas_fill(canvas, (struct rect){x + 6, y - 8, 1, 17}, COLOUR_RULE);
        else
            draw_button(painter, x, y, button_for(view, buttons[i]));
        x += width;
    }
    if (document == NULL)
        return;

    const struct label facts =
        view->document_count == 2 && speed_label(view, view->documents[1]).text[0] != '\0'
            ? label_of("After is %s", speed_label(view, view->documents[1]).text)
            : document_facts(document);
    const double left = x + 2 * MARGIN;
    double right = help_x - MARGIN;
    if (right - left > canvas_measure(canvas, FONT_BODY, facts.text) + 120)
        right -= MARGIN + canvas_text(canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_RIGHT},
                                      right, y, right - left, facts.text);
    canvas_text(canvas,
                (struct pen){FONT_BOLD,
                             view->document_count > 1 ? document_colour(document) : COLOUR_TEXT,
                             ALIGN_RIGHT},
                right, y, right - left, document->name);
}

void draw_title(struct canvas *canvas, struct rect rect, const char *name, const char *facts)
{
    const double y = rect.y + rect.h / 2 + 2;
    const double x = 2 * MARGIN + 4 +
                     canvas_text(canvas, (struct pen){FONT_TITLE, COLOUR_TEXT, ALIGN_LEFT}, MARGIN,
                                 y, rect.w / 2, name);

    canvas_text(canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_LEFT}, x, y + 1,
                rect.w - x - MARGIN, facts);
}

static void draw_notice(struct canvas *canvas, struct pen pen, struct rect rect, const char *name,
                        const char *notice)
{
    if (notice == NULL || rect.h <= 0)
        return;
    g_autofree char *text = name != NULL ? g_strjoin(": ", name, notice, NULL) : g_strdup(notice);
    canvas_paragraph(canvas, pen,
                     (struct rect){rect.x + MARGIN, rect.y, rect.w - 2 * MARGIN, rect.h}, text);
}

void draw_warning(struct canvas *canvas, struct rect rect, const char *name,
                  const struct notices *notices)
{
    canvas_fill(canvas, rect, COLOUR_NOTICE);
    draw_notice(canvas, (struct pen){FONT_BODY, COLOUR_TEXT, ALIGN_LEFT}, rect, name,
                notices->warning);
}

void draw_footnote(struct canvas *canvas, struct rect rect, const char *name,
                   const struct notices *notices)
{
    draw_notice(canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT}, rect, name,
                notices->footnote);
}

void draw_notices(struct painter *painter)
{
    const struct view *view = painter->view;

    for (uint32_t i = 0; i < view->document_count; i++) {
        const struct document *document = view->documents[i];
        const char *name = view->document_count > 1 ? document->name : NULL;
        draw_warning(painter->canvas, painter->layout->warnings[i], name, &document->notices);
        draw_footnote(painter->canvas, painter->layout->footnotes[i], name, &document->notices);
    }
}

double draw_swatch(struct canvas *canvas, double x, double y, uint32_t colour, const char *name)
{
    const struct rect swatch = colour >= COLOUR_TICK && colour < COLOUR_FATE
                                   ? (struct rect){x + 9, y - 6, 2, 12}
                                   : (struct rect){x, y - 6, 12, 12};

    canvas_fill(canvas, swatch, colour);
    if (canvas->theme == THEME_MONO && swatch.w > 2)
        canvas_outline(canvas, swatch, COLOUR_FAINT, 1);
    return 34 + canvas_text(canvas, (struct pen){FONT_SMALL, COLOUR_TEXT, ALIGN_LEFT}, x + 17, y,
                            MAX_SWATCH_NAME_WIDTH, name);
}

void draw_legend(struct painter *painter)
{
    const struct rect legend = painter->layout->legend;

    canvas_fill(painter->canvas, (struct rect){0, legend.y, legend.w, 1}, COLOUR_RULE);
    if (painter->layout->hidden_rows > 0 && !painter->view->is_picture)
        draw_button(painter, 2, legend.y + 13,
                    (struct button){label_of("%u hidden", painter->layout->hidden_rows).text, NULL,
                                    ACTION_SHOW_ROWS, 0, true});
    for (guint i = 0; i < painter->layout->legend_items->len; i++) {
        const struct legend_item *item =
            &g_array_index(painter->layout->legend_items, struct legend_item, i);
        draw_swatch(painter->canvas, item->x, legend.y + item->y + LINE_HEIGHT / 2.0, item->colour,
                    colour_meaning(item->colour));
    }
}

void draw_scrollbar(struct painter *painter, struct rect room, double scroll, double content_height)
{
    if (content_height <= room.h + 1)
        return;
    const double height = MAX(room.h * room.h / content_height, 24);
    canvas_card(painter->canvas,
                (struct rect){room.x + room.w - 10,
                              room.y + 2 + (room.h - height) * scroll / (content_height - room.h),
                              6, height - 4},
                COLOUR_FAINT, COLOUR_NONE);
}

/* A job's progress, or else the latest message. */
void draw_status(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct rect room = painter->layout->tracks;
    double share = 0;
    const struct job *job = jobs_slow(&view->jobs, &share);
    const struct label doing = label_of("%s… %.0f%%", job ? job->type->doing : "", share * 100);
    const char *text = view->message != NULL ? view->message : job != NULL ? doing.text : NULL;

    if (view->document_count == 0)
        canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_CENTRE},
                    room.w / 2, room.y + room.h / 2, room.w, "Open a trace, or drop one here.");
    if (text == NULL)
        return;
    const double width =
        MIN(canvas_measure(painter->canvas, FONT_BODY, text) + 1, room.w - 6 * MARGIN);
    const double height = canvas_prose(
        painter->canvas, (struct pen){FONT_BODY, COLOUR_NONE, ALIGN_LEFT}, 0, 0, width, text);
    const struct rect card = {(room.w - width) / 2 - 14, room.y + room.h - height - 24, width + 28,
                              height + 16};
    canvas_card(painter->canvas, card, COLOUR_TEXT, COLOUR_NONE);
    canvas_prose(painter->canvas, (struct pen){FONT_BODY, COLOUR_BACKGROUND, ALIGN_LEFT},
                 card.x + 14, card.y + 8, width, text);
    if (view->message == NULL)
        canvas_fill(painter->canvas,
                    (struct rect){card.x + 14, card.y + card.h - 5, width * share, 2}, STATE_GC);
}
