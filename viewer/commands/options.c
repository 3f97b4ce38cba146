#include "commands/options.h"

#include "draw/picture.h"

enum { LEAST_WIDTH = 200, LEAST_HEIGHT = 120 };

/* clang-format off */
#define SHARED_OPTIONS(options)                                                                    \
    {"size", 0, 0, G_OPTION_ARG_FILENAME, &(options)->size, "The size, such as 1600x900", "WxH"},  \
    {"scale", 0, 0, G_OPTION_ARG_FILENAME, &(options)->scale_text,                                 \
     "Draw everything N times as large, as 1.5 or 2", "N"},                                        \
    {"theme", 0, 0, G_OPTION_ARG_FILENAME, &(options)->theme_name, "light, dark or mono", "NAME"}, \
    {"tracks", 0, 0, G_OPTION_ARG_FILENAME, &(options)->tracks,                                    \
     "Only these, such as activity,threads,sparks", "LIST"},                                       \
    {"critical-path", 0, 0, G_OPTION_ARG_NONE, &(options)->highlights_critical,                    \
     "Highlight the critical path", NULL}
/* clang-format on */

void options_finish(struct options *options)
{
    command_line_finish(&options->line);
    g_free(options->output);
    g_free(options->size);
    g_free(options->scale_text);
    g_free(options->theme_name);
    g_free(options->tracks);
    profile_filters_finish(&options->filters);
}

static bool parse_scale(struct options *options, GError **error)
{
    char *end;

    options->scale = g_ascii_strtod(g_strstrip(options->scale_text), &end);
    return (*end == '\0' && options->scale >= 0.5 && options->scale <= 4) ||
           error_set(error, ERROR_USAGE, "--scale takes a number from 0.5 to 4, not '%s'",
                     options->scale_text);
}

static bool parse_size(struct options *options, GError **error)
{
    g_auto(GStrv) sides = g_strsplit_set(options->size, "xX", -1);
    const guint64 most = (guint64)(PICTURE_MOST_PIXELS / MAX(options->scale, 1));
    guint64 width, height;

    if (g_strv_length(sides) != 2 ||
        !g_ascii_string_to_unsigned(g_strstrip(sides[0]), 10, LEAST_WIDTH, most, &width, NULL) ||
        !g_ascii_string_to_unsigned(g_strstrip(sides[1]), 10, LEAST_HEIGHT, most, &height, NULL))
        return error_set(error, ERROR_USAGE,
                         "--size takes WIDTHxHEIGHT from %dx%d to %ux%u, not '%s'", LEAST_WIDTH,
                         LEAST_HEIGHT, (guint)most, (guint)most, options->size);
    options->width = (uint32_t)width;
    options->height = (uint32_t)height;
    return true;
}

static bool parse_values(struct options *options, GError **error)
{
    options->layers = ALL_LAYERS;
    if (!options->flame && options->line.operand_count > MAX_DOCUMENTS)
        return error_set(
            error, ERROR_USAGE,
            "at most %d traces can be shown together; 'emberline export' merges a run's",
            MAX_DOCUMENTS);
    return (options->scale_text == NULL || parse_scale(options, error)) &&
           (options->size == NULL || parse_size(options, error)) &&
           (options->theme_name == NULL ||
            theme_parse(options->theme_name, &options->theme, error)) &&
           (options->tracks == NULL || layers_parse(options->tracks, &options->layers, error));
}

bool options_parse_view(const struct command *command, int argc, char **argv,
                        struct options *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"follow", 0, 0, G_OPTION_ARG_NONE, &options->follows, "Keep up with a growing file", NULL},
        SHARED_OPTIONS(options),
        {0},
    };

    return command_parse(command, argc, argv, OPTION_RANGE, entries, &options->line, error) &&
           parse_values(options, error);
}

/* An option that would do nothing is refused, so that no picture passes for a filtered one. */
static bool check_kind_of_picture(const struct options *options, GError **error)
{
    const struct profile_filters *filters = &options->filters;

    if (options->flame && (options->tracks != NULL || options->highlights_critical))
        return error_set(error, ERROR_USAGE,
                         "--tracks and --critical-path are for the timeline, not for --flame");
    if (!options->flame && (filters->state != NULL || filters->cause != NULL ||
                            filters->inside != NULL || options->line.cores != 0))
        return error_set(error, ERROR_USAGE, "--state, --cause, --in and --cores need --flame");
    return true;
}

bool options_parse_render(const struct command *command, int argc, char **argv,
                          struct options *options, GError **error)
{
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options->output, "A .png, .svg or .pdf", "FILE"},
        SHARED_OPTIONS(options),
        {"flame", 0, 0, G_OPTION_ARG_NONE, &options->flame,
         "Draw a flame graph, and not the timeline", NULL},
        PROFILE_FILTER_OPTIONS(&options->filters),
        {0},
    };

    if (!command_parse(command, argc, argv, OPTION_RANGE | OPTION_CORES, entries, &options->line,
                       error) ||
        !parse_values(options, error) || !check_kind_of_picture(options, error))
        return false;
    if (options->line.operand_count == 0)
        return error_set(error, ERROR_USAGE, "name a trace");
    if (options->output == NULL)
        return error_set(error, ERROR_USAGE, "name the picture, as in -o %s.png",
                         options->flame ? "flame" : "timeline");
    return picture_check_path(options->output, error);
}
