#include "stage.h"

#include <math.h>

static struct view the_view;
static struct canvas canvas;
static cairo_surface_t *image;

struct view *const view = &the_view;

const char example[] = "0    1 process_begin cpus=2 command=\"example\"\n"
                       "0    1 worker_begin\n"
                       "0    2 worker_begin\n"
                       "0    2 idle_begin\n"
                       "0    1 task_spawn task=1 name=\"main\"\n"
                       "0    1 task_run task=1\n"
                       "500  1 task_spawn task=2 name=\"left\" file=\"example.c\" line=7\n"
                       "1000 1 task_spawn task=3 name=\"left\" file=\"example.c\" line=7\n"
                       "1000 2 idle_end\n"
                       "1000 2 task_run task=2\n"
                       "2000 2 mark text=\"halfway\"\n"
                       "3000 1 task_discard task=3 fate=fizzled\n"
                       "3000 1 wait_begin reason=join\n"
                       "5000 2 task_done task=2\n"
                       "5000 2 idle_begin\n"
                       "5000 1 wait_end\n"
                       "5000 1 task_join task=2 bytes=64\n"
                       "6000 1 task_done task=1\n"
                       "6000 1 process_end status=0\n";

int stage_begin(void **state)
{
    const int status = scenario_begin(state);

    /* GLib reads these once, and each test has a folder of its own. */
    g_setenv("XDG_DATA_HOME", "/proc/self/cwd/.data", TRUE);
    g_setenv("XDG_CACHE_HOME", "/proc/self/cwd/.cache", TRUE);
    view_init(view, NULL, NULL);
    view->width = 1000;
    view->height = 800;
    return status;
}

int stage_end(void **state)
{
    view_finish(view);
    canvas_finish(&canvas);
    g_clear_pointer(&image, cairo_surface_destroy);
    return scenario_end(state);
}

void write_trace(const char *path, const char *lines)
{
    write_file(path, text_of("emberline-text 1\n%s", lines));
}

void open_trace(const char *lines)
{
    write_trace("trace.txt", lines);
    document_open(view, 0, "trace.txt");
    show();
    assert_string_equal(view->message != NULL ? view->message : "", "");
}

void open_sampled(void)
{
    shell_ok("cp \"$SOURCE/tests/e2e/viewer/sampled.txt\" trace.txt");
    document_open(view, 0, "trace.txt");
    show();
}

void show(void)
{
    g_clear_pointer(&image, cairo_surface_destroy);
    image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)round(view->width * view->scale),
                                       (int)round(view->height * view->scale));
    view_update(view);
    view_draw(view, &canvas, image);
    cairo_surface_flush(image);
}

void press(const char *keys)
{
    g_auto(GStrv) each = g_strsplit(keys, " ", -1);

    for (char **key = each; *key != NULL; key++) {
        (strlen(*key) == 1 ? view_type : view_key)(view, *key);
        show();
    }
}

void enter(const char *key, const char *text)
{
    press(key);
    view_type(view, text);
    press("Return");
}

void drag(double from_x, double to_x, double y, bool selects)
{
    pointer_move(view, from_x, y);
    pointer_press(view, selects);
    pointer_move(view, to_x, y);
    pointer_release(view, 1);
    show();
}

void click(double x, double y)
{
    drag(x, x, y, false);
}

void click_action(enum action action, uint32_t argument)
{
    for (guint i = view->hotspots->len; i-- > 0;) {
        const struct hotspot spot = g_array_index(view->hotspots, struct hotspot, i);

        if (spot.action == action && spot.argument == argument) {
            click(spot.rect.x + spot.rect.w / 2, spot.rect.y + spot.rect.h / 2);
            return;
        }
    }
    fail_msg("nothing to click has action %d with %u", action, argument);
}

void click_row(const char *first_cell)
{
    for (guint i = 0; i < view->hotspots->len; i++) {
        const struct hotspot spot = g_array_index(view->hotspots, struct hotspot, i);

        if (spot.action == ACTION_ROW &&
            strstr(sheet_row_at(panels_sheet(view), spot.argument)->cells[0], first_cell) != NULL) {
            click(spot.rect.x + 8, spot.rect.y + 4);
            return;
        }
    }
    fail_msg("no row to click has '%s'", first_cell);
}

const struct placed_track *track_named(const char *title)
{
    for (guint i = 0; i < view->layout.placed->len; i++) {
        const struct placed_track *placed = layout_at(&view->layout, i);

        if (placed->track != NULL && strcmp(placed->track->title, title) == 0)
            return placed;
    }
    fail_msg("there is no track '%s'", title);
    abort();
}

double middle_of(const char *title)
{
    const struct rect band = track_named(title)->band;

    return band.y + band.h / 2;
}

const char *panel_text(enum panel panel)
{
    view_act(view, ACTION_SHOW_PANEL, panel);
    show();
    assert_non_null(panels_sheet(view));

    g_autofree char *text = sheet_text(panels_sheet(view));

    return text_of("%s", text);
}

uint32_t count_colour(struct rect rect, uint32_t colour)
{
    const uint32_t *pixels = (const uint32_t *)(const void *)cairo_image_surface_get_data(image);
    const long stride = cairo_image_surface_get_stride(image) / 4;
    const double scale = view->scale;
    uint32_t count = 0;

    for (long y = lround(rect.y * scale); y < lround((rect.y + rect.h) * scale); y++) {
        for (long x = lround(rect.x * scale); x < lround((rect.x + rect.w) * scale); x++)
            count += (pixels[y * stride + x] & 0xffffff) == theme_style(view->theme, colour).rgb;
    }
    return count;
}
