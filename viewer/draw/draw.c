#include "draw/parts.h"
#include "draw/picture.h"

void painter_reset_columns(struct painter *painter, const struct document *document)
{
    columns_reset(&painter->columns, document->loaded->begin_ns, painter->view->from_ns,
                  painter->view->visible_ns, painter->layout->columns);
}

bool painter_hotspot(struct painter *painter, struct rect rect, enum action action,
                     uint32_t argument)
{
    const struct pointer *pointer = &painter->view->pointer;
    const struct hotspot hotspot = {rect, action, argument};

    g_array_append_val(painter->view->hotspots, hotspot);
    return pointer->inside && rect_holds(rect, pointer->x, pointer->y);
}

static void hit_test_pointer(struct painter *painter)
{
    const struct view *view = painter->view;
    const struct pointer *pointer = &view->pointer;

    if (view->is_picture || !pointer->inside || pointer->drag != DRAG_NONE ||
        view->overlay != OVERLAY_NONE || !rect_holds(view->layout.plot, pointer->x, pointer->y))
        return;
    painter->hit = hit_test(view, pointer->x, pointer->y);
    painter->hit_column =
        MIN((uint32_t)((pointer->x - view->layout.plot.x) * view->scale), view->layout.columns - 1);
}

void view_draw(struct view *view, struct canvas *canvas, cairo_surface_t *surface)
{
    const struct rect all = {0, 0, view->width, view->height};
    struct painter painter = {.view = view,
                              .layout = &view->layout,
                              .canvas = canvas,
                              .shares = g_new(float, (size_t)view->layout.columns *MAX_AREA_PARTS)};

    g_array_set_size(view->hotspots, 0);
    for (uint32_t i = 0; i < view->document_count; i++)
        viewport_begin_redraw(&view->documents[i]->viewport);
    hit_test_pointer(&painter);

    canvas_begin(canvas, surface, view->scale, view->theme);
    canvas_clip(canvas, all);
    canvas_fill(canvas, all, COLOUR_BACKGROUND);
    if (view->document_count > 0) {
        draw_axis(&painter);
        draw_tracks(&painter);
        draw_cursor(&painter);
        draw_focus(&painter);
    }
    canvas_clip(canvas, all);
    draw_notices(&painter);
    draw_legend(&painter);
    if (view->is_picture) {
        if (view->layout.title.h > 0)
            draw_title(canvas, view->layout.title, view_document(view)->name,
                       document_facts(view_document(view)).text);
    } else {
        draw_toolbar(&painter);
        draw_overview(&painter);
        draw_panel(&painter);
        canvas_clip(canvas, all);
        draw_overlay(&painter);
        canvas_clip(canvas, all);
        draw_status(&painter);
        draw_tooltip(&painter);
    }
    canvas_end(canvas);
    columns_finish(&painter.columns);
    g_free(painter.shares);
}

/* A window draws what has been decoded so far, but a picture must be final. So this draws with
 * viewports that wait for their chunks, and then restores the view. */
static void draw_picture(void *user, struct canvas *canvas,
                         const struct picture *picture G_GNUC_UNUSED, cairo_surface_t *surface)
{
    struct view *view = user;
    const bool was_picture = view->is_picture;
    const double scroll = view->scroll;
    struct viewport viewports[MAX_DOCUMENTS];
    const uint32_t count = view->document_count;

    for (uint32_t i = 0; i < count; i++) {
        struct document *document = view->documents[i];
        viewports[i] = document->viewport;
        viewport_init(&document->viewport, document->loaded->metadata, viewports[i].index, NULL,
                      NULL);
    }
    view->is_picture = true;
    view_lay_out(view);
    view_draw(view, canvas, surface);
    for (uint32_t i = 0; i < count; i++) {
        viewport_finish(&view->documents[i]->viewport);
        view->documents[i]->viewport = viewports[i];
    }
    view->is_picture = was_picture;
    view->scroll = scroll;
    view_lay_out(view);
}

bool view_save_picture(struct view *view, const char *path, GError **error)
{
    const char *inputs[MAX_DOCUMENTS + 1] = {0};
    const struct picture picture = {.width = view->width,
                                    .height = view->height,
                                    .scale = view->scale,
                                    .theme = view->theme,
                                    .inputs = inputs,
                                    .draw = draw_picture,
                                    .user = view};

    for (uint32_t i = 0; i < view->document_count; i++)
        inputs[i] = view->documents[i]->path;
    return picture_save(&picture, path, error);
}
