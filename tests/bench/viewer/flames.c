/* flames TRACE: opens the flame graph, and selects ranges from a hundredth of the trace to all of
 * it. Prints how many samples the trace has. Then, in milliseconds, the longest that one graph took
 * to make, and to draw: only the drawing is done on the window's thread. */
#include <stdio.h>

#include "draw/draw.h"

enum { TRIES = 3 };

static double since_ms(int64_t start_us)
{
    return (double)(g_get_monotonic_time() - start_us) / 1000;
}

int main(int argc, char **argv)
{
    static const double ranges[][2] = {
        {0.5, 0.51}, {0.2, 0.7}, {0.01, 0.99}, {0, 0}}; /* the last is all */
    static struct view view;
    static struct canvas canvas;
    double making_ms = 0, drawing_ms = 0;

    if (argc != 2) {
        fputs("usage: flames TRACE\n", stderr);
        return 2;
    }
    view_init(&view, NULL, NULL);
    view.panel = PANEL_FLAME;
    document_open(&view, 0, argv[1]);
    view_update(&view);
    if (view.message != NULL) {
        fprintf(stderr, "%s\n", view.message);
        return 1;
    }

    cairo_surface_t *image =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)view.width, (int)view.height);
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        double best_making_ms = G_MAXDOUBLE, best_drawing_ms = G_MAXDOUBLE;

        view_select(&view, (int64_t)(ranges[i][0] * view_extent_ns(&view)),
                    (int64_t)(ranges[i][1] * view_extent_ns(&view)));
        for (uint32_t try = 0; try < TRIES; try++) {
            int64_t start_us = g_get_monotonic_time();

            code_choose(&view, CODE_RUNNING);
            view_update(&view);
            best_making_ms = MIN(best_making_ms, since_ms(start_us));
            start_us = g_get_monotonic_time();
            view_draw(&view, &canvas, image);
            best_drawing_ms = MIN(best_drawing_ms, since_ms(start_us));
        }
        making_ms = MAX(making_ms, best_making_ms);
        drawing_ms = MAX(drawing_ms, best_drawing_ms);
    }
    printf("%" G_GUINT64_FORMAT " %.2f %.2f\n", view.code.profile->graph->total.samples, making_ms,
           drawing_ms);
    view_finish(&view);
    return 0;
}
