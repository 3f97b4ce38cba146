/* Turns SDL's keys, clicks and drops into calls on a view. */
#ifndef VIEWER_WINDOW_INPUT_H
#define VIEWER_WINDOW_INPUT_H

#include <SDL.h>

#include "state/view.h"

/* `points` is how many one of SDL's window units holds. False if the event is not input. */
bool input_take(struct view *view, const SDL_Event *event, double points);

#endif
