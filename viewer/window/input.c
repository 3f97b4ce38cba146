#include "window/input.h"

/* Handles named keys and Ctrl combinations. Plain characters arrive as SDL_TEXTINPUT instead, which
 * follows the user's keyboard layout. */
static void take_key(struct view *view, SDL_Keysym key)
{
    const bool control = (key.mod & KMOD_CTRL) != 0 && (key.mod & KMOD_ALT) == 0;
    const char *name = key.sym == SDLK_KP_ENTER ? "Return" : SDL_GetKeyName(key.sym);

    if (control && key.sym == SDLK_v) {
        char *pasted = SDL_GetClipboardText();
        if (view->overlay != OVERLAY_PROMPT)
            view_act(view, ACTION_SEARCH, 0);
        if (view->overlay == OVERLAY_PROMPT)
            view_type(view, pasted);
        SDL_free(pasted);
    } else if (control) {
        view_key(view, label_of("Ctrl+%s", name).text);
    } else if (g_utf8_strlen(name, -1) > 1) {
        view_key(view, label_of("%s%s", (key.mod & KMOD_SHIFT) != 0 ? "Shift+" : "", name).text);
    }
}

static void take_button(struct view *view, const SDL_MouseButtonEvent *button, double points)
{
    if (button->button != SDL_BUTTON_LEFT && button->button != SDL_BUTTON_RIGHT)
        return;
    pointer_move(view, button->x * points, button->y * points);
    if (button->state == SDL_PRESSED)
        pointer_press(view,
                      button->button == SDL_BUTTON_RIGHT || (SDL_GetModState() & KMOD_SHIFT) != 0);
    else
        pointer_release(view, button->clicks);
}

bool input_take(struct view *view, const SDL_Event *event, double points)
{
    const bool shifted = (SDL_GetModState() & KMOD_SHIFT) != 0;

    switch (event->type) {
    case SDL_KEYDOWN:
        take_key(view, event->key.keysym);
        return true;
    case SDL_TEXTINPUT:
        if ((SDL_GetModState() & KMOD_LCTRL) == 0 || (SDL_GetModState() & KMOD_ALT) != 0)
            view_type(view, event->text.text);
        return true;
    case SDL_MOUSEMOTION:
        pointer_move(view, event->motion.x * points, event->motion.y * points);
        return true;
    case SDL_MOUSEBUTTONDOWN:
    case SDL_MOUSEBUTTONUP:
        take_button(view, &event->button, points);
        return true;
    case SDL_MOUSEWHEEL:
        pointer_wheel(view, event->wheel.preciseX, event->wheel.preciseY, shifted,
                      event->wheel.timestamp);
        return true;
    case SDL_DROPFILE:
        view->overlay = OVERLAY_NONE;
        document_open(view, shifted ? view->document_count : view->active, event->drop.file);
        SDL_free(event->drop.file);
        return true;
    default:
        return false;
    }
}
