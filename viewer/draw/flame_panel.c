/* The Flame graph panel, and the controls that it shares with the Functions panel. */
#include <math.h>

#include "draw/flame.h"
#include "draw/parts.h"
#include "report/unseen.h"

enum { GROUP_GAP = 14, SHOWN_CALLERS = 2 };

static double draw_kinds(struct painter *painter, double x, double y)
{
    static const char *const words[CODE_KIND_COUNT][2] = {
        [CODE_RUNNING] = {"Running", "The time that threads ran, by their samples"},
        [CODE_WAITING] = {"Waiting", "The time that threads waited or slept"},
        [CODE_LOST] = {"Lost", "The code that ran while the selected finding, or any, lost cores"},
    };

    for (enum code_kind kind = 0; kind < CODE_KIND_COUNT; kind++)
        x += draw_button(painter, x, y,
                         (struct button){words[kind][0], words[kind][1], ACTION_CODE_KIND, kind,
                                         painter->view->code.kind == kind});
    return x;
}

static struct label subject_of(const struct view *view)
{
    const struct code *code = &view->code;
    const struct code_profile *profile = code->profile;

    if (!code_is_ready(view))
        return (struct label){"Working…"};
    if (profile->why_empty != NULL)
        return (struct label){""};
    if (code->matches != NULL)
        return label_of(
            "'%s' has %s of %s", code->sought,
            units_share((double)code->matched_ns / (double)profile->graph->total.time_ns).text,
            profile->subject.text);
    if (profile->other == NULL)
        return profile->subject;
    return label_of("%s, against %s %s", profile->subject.text,
                    units_time((double)profile->other->graph->total.time_ns).text,
                    profile->is_before ? "after" : "before");
}

void draw_code_controls(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct code *code = &view->code;
    const struct rect bar = painter->layout->controls;
    const double y = bar.y + bar.h / 2 + 1;
    const struct label threads = rows_choice_label(view_document(view));

    canvas_clip(painter->canvas, bar);
    double x = draw_kinds(painter, MARGIN, y) + GROUP_GAP;
    if (view->panel == PANEL_FLAME)
        x += draw_button(painter, x, y,
                         (struct button){"Callers", NULL, ACTION_CALLERS, 0, code->shows_callers});
    x += draw_button(painter, x, y,
                     (struct button){"Find", NULL, ACTION_FIND_FUNCTION, 0, code->sought != NULL});
    if (view->panel == PANEL_FLAME && code->top != 0)
        x += draw_button(painter, x, y,
                         (struct button){"Zoom out", NULL, ACTION_FLAME_BOX, 0, false});
    if (threads.text[0] != '\0' && code->kind != CODE_LOST)
        x += GROUP_GAP +
             draw_button(painter, x + GROUP_GAP, y,
                         (struct button){label_of("%s  ×", threads.text).text,
                                         "Profile all the threads", ACTION_ALL_THREADS, 0, true});
    canvas_text(painter->canvas, (struct pen){FONT_BODY, COLOUR_FAINT, ALIGN_RIGHT},
                bar.x + bar.w - 2 * MARGIN, y, bar.w - x - 3 * MARGIN, subject_of(view).text);
}

/* Makes the part of a box that is in view clickable, and returns whether the pointer is on it. */
static bool add_hotspot(struct painter *painter, struct rect rect, uint32_t node)
{
    const struct rect panel = painter->layout->panel;
    const double bottom = MIN(rect.y + rect.h, panel.y + panel.h);

    rect.y = MAX(rect.y, panel.y);
    rect.h = bottom - rect.y;
    return rect.h > 0 && painter_hotspot(painter, rect, ACTION_FLAME_BOX, node);
}

/* Draws the nearest callers of the box that is zoomed to, to click on. Returns their height. */
static double draw_callers(struct painter *painter, const struct callgraph *graph, struct rect row)
{
    const struct callgraph_node *nodes = graph->nodes.items;
    uint32_t node = painter->view->code.top;
    const uint32_t count = MIN(nodes[node].depth, SHOWN_CALLERS);

    for (uint32_t i = count; i-- > 0;) {
        const struct rect rect = {row.x, row.y + i * row.h, row.w - 1, row.h - 1};

        node = nodes[node].parent;
        canvas_fill(painter->canvas, rect,
                    add_hotspot(painter, rect, node) ? COLOUR_HOVER : COLOUR_TOOLBAR);
        canvas_text(painter->canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT}, rect.x + 4,
                    rect.y + rect.h / 2, rect.w - 6,
                    node != 0 ? graph->functions.items[nodes[node].function].name : "all");
    }
    return count * row.h;
}

static void add_tooltip(struct painter *painter, const struct flame *flame,
                        const struct flame_box *box)
{
    const struct callgraph_symbol *function = flame_box_function(flame, box);
    const int64_t self_ns = flame->graph->nodes.items[box->node].self.time_ns;

    tooltip_add(painter, FONT_BOLD, COLOUR_NONE, flame_box_name(flame, box), "");
    if (function != NULL)
        tooltip_add(painter, FONT_SMALL, COLOUR_NONE, function_where(function).text, "");
    tooltip_add(
        painter, FONT_BODY, COLOUR_NONE, "total",
        label_of("%s, %s", units_time((double)box->time_ns).text,
                 units_share((double)box->time_ns / (double)flame->graph->total.time_ns).text)
            .text);
    if (function != NULL && painter->view->code.profile->callers == NULL)
        tooltip_add(painter, FONT_BODY, COLOUR_NONE, "self", units_time((double)self_ns).text);
    if (flame->other_ns != NULL && (function != NULL || box->kind == FLAME_ALL))
        tooltip_add(painter, FONT_BODY, COLOUR_NONE, flame->is_before ? "after" : "before",
                    units_time((double)flame->other_ns[box->node]).text);
}

/* Draws the key and what the profile cannot show, from y down. Returns their height. */
static double draw_small_print(struct painter *painter, const struct flame *flame, struct rect rect)
{
    const GArray *unseen = painter->view->code.profile->unseen;
    struct canvas *canvas = painter->canvas;
    double x = rect.x, y = rect.y + LINE_HEIGHT;

    if (flame->other_ns != NULL) {
        x += draw_swatch(canvas, x, y, COLOUR_SLOWER + CHANGE_COLOURS - 1, "more time after");
        x += draw_swatch(canvas, x, y, COLOUR_FASTER + CHANGE_COLOURS - 1, "less time after");
        draw_swatch(canvas, x, y, COLOUR_SYSTEM_CODE, "no sure change");
    } else {
        flame_draw_legend(canvas, flame, x, y);
    }
    y += LINE_HEIGHT * 0.75;
    for (guint i = 0; i < unseen->len; i++) {
        g_autofree char *text = unseen_text(&g_array_index(unseen, struct unseen, i));
        y += 3 + canvas_prose(canvas, (struct pen){FONT_SMALL, COLOUR_FAINT, ALIGN_LEFT}, rect.x, y,
                              rect.w, text);
    }
    return y - rect.y;
}

double draw_flame_panel(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct code *code = &view->code;
    const struct callgraph *graph = code_profile_drawn(code->profile);
    const struct rect panel = painter->layout->panel;
    const double top = panel.y + 2 - round(view->panel_scroll);
    struct rect row = {panel.x + MARGIN, top, MAX(panel.w - MARGIN - SCROLLBAR_WIDTH, 1),
                       FLAME_ROW_HEIGHT};
    struct flame flame;

    flame_init(&flame, graph, code->top, 1 / (row.w * view->scale));
    flame.matches = code->matches;
    flame.other_ns = code->profile->other_ns;
    flame.is_before = code->profile->is_before;
    row.y += draw_callers(painter, graph, row);
    flame_draw(painter->canvas, &flame, row);
    for (size_t i = 0; i < flame.boxes.count; i++) {
        const struct flame_box *box = &flame.boxes.items[i];
        const struct rect rect = flame_box_rect(box, row);

        if (add_hotspot(painter, rect, box->node) && view->overlay == OVERLAY_NONE) {
            canvas_outline(painter->canvas,
                           (struct rect){rect.x, rect.y, MAX(rect.w - 1, 1), rect.h - 1},
                           COLOUR_TEXT, 1);
            add_tooltip(painter, &flame, box);
        }
    }
    row.y += flame.row_count * row.h;
    row.y += draw_small_print(painter, &flame, row);
    flame_finish(&flame);
    return row.y - top + MARGIN;
}
