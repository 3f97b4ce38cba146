/* The command lines of `emberline view` and `emberline render`. */
#ifndef VIEWER_COMMANDS_OPTIONS_H
#define VIEWER_COMMANDS_OPTIONS_H

#include "cli/profile_filters.h"
#include "state/colours.h"

struct options {
    struct command_line line;
    char *output, *size, *scale_text, *theme_name, *tracks; /* as typed, or NULL */
    gboolean follows, highlights_critical, flame;
    struct profile_filters filters;

    uint32_t width, height; /* or 0 */
    double scale;           /* or 0 */
    uint32_t layers;
    enum theme theme;
};

/* Each fills in zeroed options, which must be finished even if it fails. */
bool options_parse_view(const struct command *command, int argc, char **argv,
                        struct options *options, GError **error);
bool options_parse_render(const struct command *command, int argc, char **argv,
                          struct options *options, GError **error);
void options_finish(struct options *options);

#endif
