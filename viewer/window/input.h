/* Turns SDL's keys, clicks and drops into calls on a view. */
#ifndef VIEWER_WINDOW_INPUT_H
#define VIEWER_WINDOW_INPUT_H

#include <SDL.h>

#include "state/view.h"

/* Applies an event to the view, or returns false if it is not input. `points` is the number of
 * points in one of SDL's window units. */
bool input_take(struct view *view, const SDL_Event *event, double points);

#endif
