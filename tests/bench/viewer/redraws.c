/* redraws TRACE: zooms in and out and pans, sixty times a second, as the window would with no
 * display to copy to. Prints the redraws' median, 99th percentile and longest time, in
 * milliseconds.
 */
#include <stdio.h>
#include <stdlib.h>

#include "draw/draw.h"

enum {
    WIDTH = 1920,
    HEIGHT = 1080,
    REDRAW_US = 16667,
    DIVES = 3,
    PAN_REDRAWS = 6,
    ZOOM_REDRAWS = 6,
    MOST_EXPLAINED_EVENTS = 100000000,
};

#define CLOSEST_NS 2000

struct flight {
    struct view view;
    struct canvas canvas;
    cairo_surface_t *image;
    GArray *times_us;
};

static void ignore(void *user G_GNUC_UNUSED)
{
}

static void show(struct flight *flight)
{
    const int64_t start_us = g_get_monotonic_time();

    view_update(&flight->view);
    view_draw(&flight->view, &flight->canvas, flight->image);

    const int64_t took_us = g_get_monotonic_time() - start_us;

    g_array_append_val(flight->times_us, took_us);
    if (took_us < REDRAW_US)
        g_usleep((gulong)(REDRAW_US - took_us));
}

/* A notch of the wheel each redraw, and a drag after every few. */
static void travel(struct flight *flight, double x, double notch)
{
    struct view *view = &flight->view;

    while (notch > 0 ? view->visible_ns > CLOSEST_NS : view->visible_ns < view_extent_ns(view)) {
        pointer_move(view, x, HEIGHT / 3.0);
        for (uint32_t i = 0; i < ZOOM_REDRAWS; i++) {
            pointer_wheel(view, 0, notch, false, g_get_monotonic_time() / 1000);
            show(flight);
        }
        pointer_press(view, false);
        for (uint32_t i = 1; i <= PAN_REDRAWS; i++) {
            pointer_move(view, x - 40 * i * notch, HEIGHT / 3.0);
            show(flight);
        }
        pointer_release(view, 1);
    }
}

static int ascending(const void *a, const void *b)
{
    const int64_t *left = a, *right = b;

    return (*left > *right) - (*left < *right);
}

static double percentile_ms(const GArray *times_us, guint percent)
{
    const guint rank = (times_us->len * percent + 99) / 100;
    return (double)g_array_index(times_us, int64_t, rank - 1) / 1000;
}

/* The lost cores of a longer trace take minutes to find, and are no more to draw. */
static bool wants_lost_cores(const struct document *document)
{
    return ember_trace_describe(document->loaded->trace)->event_count <= MOST_EXPLAINED_EVENTS;
}

static bool has_every_track(const struct view *view)
{
    const struct document *document = view_indexed(view);
    return document != NULL && document->loaded->stacks != NULL &&
           (document->diagnosis != NULL || !wants_lost_cores(document));
}

int main(int argc, char **argv)
{
    static struct flight flight;
    struct view *view = &flight.view;

    if (argc != 2) {
        fputs("usage: redraws TRACE\n", stderr);
        return 2;
    }
    flight.image = cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, HEIGHT);
    flight.times_us = g_array_new(FALSE, FALSE, sizeof(int64_t));
    view_init(view, ignore, NULL);
    view->width = WIDTH;
    view->height = HEIGHT;
    document_open(view, 0, argv[1]);
    while (view->message == NULL && !has_every_track(view)) {
        if (view_indexed(view) != NULL)
            view_indexed(view)->wants_diagnosis = wants_lost_cores(view_indexed(view));
        show(&flight);
        g_usleep(100000);
    }
    if (view->message != NULL) {
        fprintf(stderr, "%s\n", view->message);
        return 1;
    }
    show(&flight);
    g_array_set_size(flight.times_us, 0);
    for (uint32_t dive = 1; dive <= DIVES; dive++) {
        travel(&flight, WIDTH * (dive + 0.1) / (DIVES + 1), 1);
        travel(&flight, WIDTH * (dive + 0.1) / (DIVES + 1), -1);
    }
    g_array_sort(flight.times_us, ascending);
    printf("%.2f %.2f %.2f\n", percentile_ms(flight.times_us, 50),
           percentile_ms(flight.times_us, 99), percentile_ms(flight.times_us, 100));
    view_finish(view);
    return 0;
}
