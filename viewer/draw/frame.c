#include "draw/parts.h"

void frame_reset_columns(struct frame *frame, const struct document *document)
{
    columns_reset(&frame->columns, document->source->begin_ns, frame->view->from_ns,
                  frame->view->span_ns, frame->layout->columns);
}

bool frame_hotspot(struct frame *frame, struct rect rect, enum action action, uint32_t argument)
{
    const struct pointer *pointer = &frame->view->pointer;
    const struct hotspot hotspot = {rect, action, argument};

    g_array_append_val(frame->view->hotspots, hotspot);
    return pointer->inside && rect_holds(rect, pointer->x, pointer->y);
}

static void probe(struct frame *frame)
{
    const struct view *view = frame->view;
    const struct pointer *pointer = &view->pointer;

    if (view->is_picture || !pointer->inside || pointer->drag != DRAG_NONE ||
        view->overlay != OVERLAY_NONE || !rect_holds(view->layout.plot, pointer->x, pointer->y))
        return;
    frame->probe = probe_at(view, pointer->x, pointer->y);
    frame->probe_column =
        MIN((uint32_t)((pointer->x - view->layout.plot.x) * view->scale), view->layout.columns - 1);
}

void frame_draw(struct view *view, struct canvas *canvas, cairo_surface_t *surface)
{
    const struct rect all = {0, 0, view->width, view->height};
    struct frame frame = {.view = view,
                          .layout = &view->layout,
                          .canvas = canvas,
                          .shares = g_new(float, (size_t)view->layout.columns *MAX_LAYERS)};

    g_array_set_size(view->hotspots, 0);
    for (uint32_t i = 0; i < view->document_count; i++)
        lens_turn(&view->documents[i]->lens);
    probe(&frame);

    canvas_begin(canvas, surface, view->scale, view->theme);
    canvas_clip(canvas, all);
    canvas_fill(canvas, all, INK_PAPER);
    if (view->document_count > 0) {
        draw_axis(&frame);
        draw_tracks(&frame);
        draw_cursor(&frame);
        draw_focus(&frame);
    }
    canvas_clip(canvas, all);
    draw_notices(&frame);
    draw_key(&frame);
    if (view->is_picture) {
        draw_title(&frame);
    } else {
        draw_toolbar(&frame);
        draw_overview(&frame);
        draw_panel(&frame);
        canvas_clip(canvas, all);
        draw_overlay(&frame);
        canvas_clip(canvas, all);
        draw_status(&frame);
        draw_tip(&frame);
    }
    canvas_end(canvas);
    columns_finish(&frame.columns);
    g_free(frame.shares);
}
