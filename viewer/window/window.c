#include "window/window.h"

#include <math.h>

#include "draw/draw.h"
#include "window/input.h"

enum {
    USUAL_WIDTH = 1440,
    USUAL_HEIGHT = 900,
    LEAST_WIDTH = 320,
    LEAST_HEIGHT = 240,
    PANEL_LEAST_HEIGHT = 520, /* a lower window starts with its panel closed */
    FOLLOW_EVERY_MS = 250,
    PLAIN_DPI = 96,
};

struct window {
    SDL_Window *sdl;
    uint32_t wake_event;
    gint woken;         /* atomic: a wake_event is already in SDL's queue */
    double fixed_scale; /* from --scale, or 0 to follow the monitor */
    double points;      /* in one of SDL's window units */
    struct canvas canvas;
};

/* The scale that the program must apply itself. Only X11 leaves that to it: other systems give a
 * window more pixels than units instead. */
static double scale_of_display(int display)
{
    float dpi = 0;

    if (strcmp(SDL_GetCurrentVideoDriver(), "x11") != 0 ||
        SDL_GetDisplayDPI(display, NULL, &dpi, NULL) != 0)
        return 1;
    return CLAMP(floor(dpi / PLAIN_DPI * 2 + 0.2) / 2, 1, 3);
}

static bool start_video(GError **error)
{
    /* Left to choose, SDL falls back on a window that nobody can see. */
    const bool has_x11 = g_getenv("DISPLAY") != NULL && g_getenv("DISPLAY")[0] != '\0';
    const bool has_wayland = g_getenv("WAYLAND_DISPLAY") != NULL;
    const char *chosen = g_getenv("SDL_VIDEODRIVER");

    SDL_SetHint(SDL_HINT_NO_SIGNAL_HANDLERS, "1");
    SDL_SetHint(SDL_HINT_VIDEO_ALLOW_SCREENSAVER, "1");
    SDL_SetHint(SDL_HINT_VIDEO_X11_NET_WM_BYPASS_COMPOSITOR, "0");
    SDL_SetHint(SDL_HINT_MOUSE_FOCUS_CLICKTHROUGH, "1");
    if (chosen != NULL ? SDL_VideoInit(chosen) != 0
                       : (!has_wayland || SDL_VideoInit("wayland") != 0) &&
                             (!has_x11 || SDL_VideoInit("x11") != 0))
        return error_set(error, ERROR_FAILED,
                         "there is no display for a window; 'emberline render TRACE -o FILE.png' "
                         "draws the same picture without one");
    if (strcmp(SDL_GetCurrentVideoDriver(), "x11") == 0) /* X11 takes pixels without OpenGL */
        SDL_SetHint(SDL_HINT_FRAMEBUFFER_ACCELERATION, "0");
    return true;
}

struct window *window_create(uint32_t width, uint32_t height, double scale, GError **error)
{
    if (!start_video(error))
        return NULL;

    const double units =
        scale > 0 && strcmp(SDL_GetCurrentVideoDriver(), "x11") == 0 ? scale : scale_of_display(0);
    SDL_Rect room = {0, 0, USUAL_WIDTH, USUAL_HEIGHT};
    SDL_GetDisplayUsableBounds(0, &room);
    SDL_Window *sdl = SDL_CreateWindow(
        "emberline", SDL_WINDOWPOS_CENTERED, SDL_WINDOWPOS_CENTERED,
        (int)(width > 0 ? width * units : MIN(USUAL_WIDTH * units, room.w * 0.92)),
        (int)(height > 0 ? height * units : MIN(USUAL_HEIGHT * units, room.h * 0.92)),
        SDL_WINDOW_RESIZABLE | SDL_WINDOW_ALLOW_HIGHDPI);
    if (sdl == NULL || SDL_GetWindowSurface(sdl) == NULL) {
        error_set(error, ERROR_FAILED, "cannot open a window: %s; try 'emberline render'",
                  SDL_GetError());
        SDL_VideoQuit();
        return NULL;
    }
    SDL_SetWindowMinimumSize(sdl, LEAST_WIDTH, LEAST_HEIGHT);

    struct window *window = g_new0(struct window, 1);
    window->sdl = sdl;
    window->wake_event = SDL_RegisterEvents(1);
    window->fixed_scale = scale;
    return window;
}

/* SDL's window is left to the process's exit. On X11, a wake-up travels on a second connection, and
 * one that arrives after the window has gone is a fatal error. */
void window_destroy(struct window *window)
{
    canvas_finish(&window->canvas);
    g_free(window);
}

void window_wake(void *user)
{
    struct window *window = user;

    if (g_atomic_int_compare_and_exchange(&window->woken, FALSE, TRUE))
        SDL_PushEvent(&(SDL_Event){.type = window->wake_event});
}

/* Sets the view's size and scale from the window, and the monitor that it is on. */
static void measure(struct window *window, struct view *view, const SDL_Surface *screen)
{
    int units;

    SDL_GetWindowSize(window->sdl, &units, NULL);
    const double density = (double)screen->w / MAX(units, 1);
    view->scale = window->fixed_scale > 0
                      ? window->fixed_scale
                      : density * scale_of_display(SDL_GetWindowDisplayIndex(window->sdl));
    view->width = screen->w / view->scale;
    view->height = screen->h / view->scale;
    window->points = density / view->scale;
}

/* Draws straight onto the screen's pixels if they have cairo's format, as they usually do.
 * Otherwise draws on a copy, which SDL converts. */
static void draw(struct window *window, struct view *view, SDL_Surface *screen)
{
    SDL_Surface *target =
        screen->format->format == SDL_PIXELFORMAT_RGB888
            ? screen
            : SDL_CreateRGBSurfaceWithFormat(0, screen->w, screen->h, 32, SDL_PIXELFORMAT_RGB888);

    if (target == NULL)
        return;

    cairo_surface_t *image = cairo_image_surface_create_for_data(
        target->pixels, CAIRO_FORMAT_RGB24, target->w, target->h, target->pitch);

    view_draw(view, &window->canvas, image);
    cairo_surface_finish(image);
    cairo_surface_destroy(image);
    if (target != screen) {
        SDL_BlitSurface(target, NULL, screen, NULL);
        SDL_FreeSurface(target);
    }
}

static void do_requests(struct view *view)
{
    g_autofree char *path = g_steal_pointer(&view->export_path);
    g_autofree char *text = g_steal_pointer(&view->copied_text);
    g_autoptr(GError) error = NULL;

    if (text != NULL)
        SDL_SetClipboardText(text);
    if (path != NULL && view_save_picture(view, path, &error))
        view_set_message(view, "Saved %s", path);
    else if (path != NULL)
        view_set_message(view, "%s", error->message);
}

static void show(struct window *window, struct view *view)
{
    SDL_Surface *screen = SDL_GetWindowSurface(window->sdl);
    if (screen == NULL)
        return;

    measure(window, view, screen);
    view_update(view);
    do_requests(view);
    draw(window, view, screen);
    SDL_UpdateWindowSurface(window->sdl);

    g_autofree char *title = view_title(view);
    SDL_SetWindowTitle(window->sdl, title);
}

/* Returns whether the picture may have changed. */
static bool take(struct window *window, struct view *view, const SDL_Event *event)
{
    if (event->type == window->wake_event)
        g_atomic_int_set(&window->woken, FALSE);
    else if (event->type == SDL_QUIT)
        view->quits = true;
    else if (event->type == SDL_WINDOWEVENT)
        view->pointer.inside &= event->window.event != SDL_WINDOWEVENT_LEAVE;
    else if (event->type != SDL_DISPLAYEVENT)
        return input_take(view, event, window->points);
    return true;
}

void window_run(struct window *window, struct view *view)
{
    bool changed = true;
    int height;

    SDL_GetWindowSize(window->sdl, NULL, &height);
    view->panel_open = height >= PANEL_LEAST_HEIGHT;
    while (!view->quits) {
        SDL_Event event;
        if (changed)
            show(window, view);
        changed = false;

        /* Handle every waiting event before one redraw. A click is the exception: it needs hotspots
         * that reflect the earlier events, so those are drawn first. */
        for (int got = SDL_WaitEventTimeout(&event, view->follows ? FOLLOW_EVERY_MS : -1); got != 0;
             got = SDL_PollEvent(&event)) {
            if (event.type == SDL_MOUSEBUTTONDOWN && changed)
                show(window, view);
            changed |= take(window, view, &event);
        }
        for (uint32_t i = 0; view->follows && i < view->document_count; i++)
            document_follow(view, view->documents[i]);
    }
}
