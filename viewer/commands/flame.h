#ifndef VIEWER_COMMANDS_FLAME_H
#define VIEWER_COMMANDS_FLAME_H

#include "commands/options.h"

/* `emberline render --flame`: profiles the traces as one run, and saves the flame graph. */
bool render_flame(const struct options *options, GError **error);

#endif
