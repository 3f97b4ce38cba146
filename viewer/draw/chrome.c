/* What surrounds the tracks: the toolbar or title, notices, the key and the status. */
#include "draw/parts.h"

enum { BUTTON_PADDING = 9, LEAST_BUTTON_WIDTH = 28, GROUP_GAP = 13 };

/* ACTION_NONE parts the groups. On a narrow window, the last go first; help lists them all. */
static const enum action buttons[] = {
    ACTION_OPEN,  ACTION_RELOAD, ACTION_NONE,     ACTION_ZOOM_OUT, ACTION_ZOOM_IN, ACTION_FIT,
    ACTION_NONE,  ACTION_SEARCH, ACTION_BOOKMARK, ACTION_CRITICAL, ACTION_NONE,    ACTION_TRACKS,
    ACTION_THEME, ACTION_NONE,   ACTION_ADD,      ACTION_EXPORT,
};

struct label document_facts(const struct document *document)
{
    const ember_trace_info *info = ember_trace_describe(document->source->trace);
    if (info->event_count == 0)
        return (struct label){"no events"};
    const uint32_t cores = document->lens.index->facts.cores;
    const struct label where =
        cores > 0 ? label_of(" on %u core%s", cores, cores == 1 ? "" : "s") : (struct label){""};

    return label_of(
        "%s%s, %s events", units_time((double)document->source->elapsed_ns).text, where.text,
        units_count(info->source_event_count > 0 ? info->source_event_count : info->event_count)
            .text);
}

static void draw_button(struct frame *frame, struct rect rect, enum action action)
{
    const struct view *view = frame->view;
    const struct action_spec *spec = action_describe(action);
    const bool on = (action == ACTION_CRITICAL && view->lights_critical) ||
                    (action == ACTION_TRACKS && view->overlay == OVERLAY_TRACKS);
    const bool hovered = frame_hotspot(frame, rect, action, 0) && view->overlay == OVERLAY_NONE;

    if (on || hovered)
        canvas_card(frame->canvas, rect, on ? INK_TEXT : INK_HOVER, INK_NONE);
    canvas_text(frame->canvas, (struct pen){FONT_BODY, on ? INK_PAPER : INK_TEXT, ALIGN_CENTRE},
                rect.x + rect.w / 2, rect.y + rect.h / 2, rect.w, spec->button);
    if (hovered)
        tip_add(frame, FONT_BODY, INK_NONE, spec->meaning, action_keys_label(action).text);
}

void draw_toolbar(struct frame *frame)
{
    const struct rect bar = frame->layout->toolbar;
    const struct rect help = {bar.w - LEAST_BUTTON_WIDTH - 6, bar.y + 6, LEAST_BUTTON_WIDTH,
                              bar.h - 13};
    const struct document *document = view_document(frame->view);
    struct canvas *canvas = frame->canvas;
    struct rect rect = {4, help.y, 0, help.h};

    canvas_fill(canvas, bar, INK_CHROME);
    canvas_fill(canvas, (struct rect){0, bar.y + bar.h - 1, bar.w, 1}, INK_RULE);
    draw_button(frame, help, ACTION_HELP);
    for (size_t i = 0; i < G_N_ELEMENTS(buttons); i++) {
        const bool parts = buttons[i] == ACTION_NONE;
        rect.w = parts ? GROUP_GAP
                       : canvas_measure(canvas, FONT_BODY, action_describe(buttons[i])->button) +
                             2 * BUTTON_PADDING;
        if (rect.x + rect.w > help.x)
            return;
        if (parts)
            canvas_fill(canvas, (struct rect){rect.x + 6, rect.y + 4, 1, rect.h - 8}, INK_RULE);
        else
            draw_button(frame, rect, buttons[i]);
        rect.x += rect.w;
    }
    if (document == NULL)
        return;

    const struct label facts = document_facts(document);
    const double y = help.y + help.h / 2, left = rect.x + 2 * MARGIN;
    double right = help.x - MARGIN;
    if (right - left > canvas_measure(canvas, FONT_BODY, facts.text) + 120)
        right -= MARGIN + canvas_text(canvas, (struct pen){FONT_BODY, INK_FAINT, ALIGN_RIGHT},
                                      right, y, right - left, facts.text);
    canvas_text(canvas, (struct pen){FONT_BOLD, INK_TEXT, ALIGN_RIGHT}, right, y, right - left,
                document->name);
}

void draw_title(struct frame *frame)
{
    const struct rect title = frame->layout->title;
    const struct document *document = view_document(frame->view);
    const double y = title.y + title.h / 2 + 2;

    if (title.h == 0)
        return;
    const double x = 2 * MARGIN + 4 +
                     canvas_text(frame->canvas, (struct pen){FONT_TITLE, INK_TEXT, ALIGN_LEFT},
                                 MARGIN, y, title.w / 2, document->name);
    canvas_text(frame->canvas, (struct pen){FONT_BODY, INK_FAINT, ALIGN_LEFT}, x, y + 1,
                title.w - x - MARGIN, document_facts(document).text);
}

void draw_notices(struct frame *frame)
{
    const struct view *view = frame->view;
    struct rect line = frame->layout->notices;

    canvas_fill(frame->canvas, line, INK_NOTICE);
    line.h = NOTICE_HEIGHT;
    for (uint32_t i = 0; i < view->document_count; i++) {
        const struct document *document = view->documents[i];
        if (document->notice == NULL)
            continue;
        g_autofree char *text = view->document_count > 1
                                    ? g_strdup_printf("%s: %s", document->name, document->notice)
                                    : g_strdup(document->notice);
        canvas_text(frame->canvas, (struct pen){FONT_BODY, INK_TEXT, ALIGN_LEFT}, MARGIN,
                    line.y + line.h / 2, line.w - 2 * MARGIN, text);
        line.y += line.h;
    }
}

double draw_swatch(struct frame *frame, double x, double y, uint32_t ink, const char *name)
{
    const struct rect swatch = ink >= INK_TICK && ink < INK_FATE
                                   ? (struct rect){x + 9, y - 6, 2, 12}
                                   : (struct rect){x, y - 6, 12, 12};

    canvas_fill(frame->canvas, swatch, ink);
    if (frame->view->theme == THEME_MONO && swatch.w > 2)
        canvas_outline(frame->canvas, swatch, INK_FAINT, 1);
    return 34 + canvas_text(frame->canvas, (struct pen){FONT_SMALL, INK_TEXT, ALIGN_LEFT}, x + 17,
                            y, frame->view->width, name);
}

void draw_key(struct frame *frame)
{
    const struct rect key = frame->layout->key;

    canvas_fill(frame->canvas, (struct rect){0, key.y, key.w, 1}, INK_RULE);
    for (guint i = 0; i < frame->layout->key_items->len; i++) {
        const struct key_item *item = &g_array_index(frame->layout->key_items, struct key_item, i);
        draw_swatch(frame, item->x, key.y + item->y + LINE_HEIGHT / 2.0, item->ink,
                    ink_name(item->ink));
    }
}

void draw_scrollbar(struct frame *frame, struct rect room, double scroll, double content_height)
{
    if (content_height <= room.h + 1)
        return;
    const double height = MAX(room.h * room.h / content_height, 24);
    canvas_card(frame->canvas,
                (struct rect){room.x + room.w - 10,
                              room.y + 2 + (room.h - height) * scroll / (content_height - room.h),
                              6, height - 4},
                INK_FAINT, INK_NONE);
}

/* A job's progress, or else the latest message. */
void draw_status(struct frame *frame)
{
    const struct view *view = frame->view;
    const struct rect room = frame->layout->tracks;
    double share = 0;
    const struct job *job = jobs_slow(&view->jobs, &share);
    const struct label doing = label_of("%s… %.0f%%", job ? job->type->doing : "", share * 100);
    const char *text = view->message != NULL ? view->message : job != NULL ? doing.text : NULL;

    if (view->document_count == 0)
        canvas_text(frame->canvas, (struct pen){FONT_BODY, INK_FAINT, ALIGN_CENTRE}, room.w / 2,
                    room.y + room.h / 2, room.w, "Open a trace, or drop one here.");
    if (text == NULL)
        return;
    const double width =
        MIN(canvas_measure(frame->canvas, FONT_BODY, text) + 1, room.w - 6 * MARGIN);
    const double height = canvas_prose(frame->canvas, (struct pen){FONT_BODY, INK_NONE, ALIGN_LEFT},
                                       0, 0, width, text);
    const struct rect card = {(room.w - width) / 2 - 14, room.y + room.h - height - 24, width + 28,
                              height + 16};
    canvas_card(frame->canvas, card, INK_TEXT, INK_NONE);
    canvas_prose(frame->canvas, (struct pen){FONT_BODY, INK_PAPER, ALIGN_LEFT}, card.x + 14,
                 card.y + 8, width, text);
    if (view->message == NULL)
        canvas_fill(frame->canvas,
                    (struct rect){card.x + 14, card.y + card.h - 5, width * share, 2}, STATE_GC);
}
