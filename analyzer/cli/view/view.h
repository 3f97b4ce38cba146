/* The view and render commands, as both the main program and the viewer's own describe them. The
 * viewer is a program apart so that the other commands need neither SDL nor cairo. */
#ifndef ANALYZER_CLI_VIEW_VIEW_H
#define ANALYZER_CLI_VIEW_VIEW_H

#include "cli/command.h"

#define VIEW_COMMAND(function)                                                                     \
    {                                                                                              \
        .name = "view", .arguments = "TRACE...", .job = "Open the timeline in a window",           \
        .examples = "  emberline view trace.ember               In the window, ? lists the keys\n" \
                    "  emberline view before.ember after.ember  Two runs on one time axis\n"       \
                    "  emberline view --follow server.ember     While it is being recorded\n",     \
        .run = (function)                                                                          \
    }

#define RENDER_COMMAND(function)                                                                   \
    {                                                                                              \
        .name = "render", .arguments = "TRACE... -o FILE",                                         \
        .job = "Draw the timeline or a flame graph, as PNG, SVG or PDF",                           \
        .examples = "  emberline render trace.ember -o timeline.png\n"                             \
                    "  emberline render trace.ember -o slide.pdf --from 1.5s --to 1.6s\n"          \
                    "  emberline render trace.ember -o paper.svg --theme mono --tracks threads\n"  \
                    "  emberline render trace.ember --flame --cause serial -o serial.svg\n",       \
        .run = (function)                                                                          \
    }

#endif
