#include "commands/flame.h"

#include "draw/flame.h"
#include "report/profile.h"

enum { USUAL_WIDTH = 1600 };

static bool save(const struct options *options, const struct session *session,
                 const struct profile *profile, GError **error)
{
    const struct picture picture = {.width = options->width > 0 ? options->width : USUAL_WIDTH,
                                    .height = options->height,
                                    .scale = options->scale > 0 ? options->scale : 1,
                                    .theme = options->theme,
                                    .inputs = (const char *const *)session->paths};

    if (profile->graph->total.time_ns == 0) {
        g_autofree char *why = profile_why_empty(profile);
        return error_set(error, ERROR_FAILED, "%s: nothing to draw. %s", session->name, why);
    }
    g_autofree char *title = g_path_get_basename(session->name);
    return flame_save_picture(profile, title, picture, options->output, error);
}

bool render_flame(const struct options *options, GError **error)
{
    const struct command_line *line = &options->line;
    struct profile_options filters;
    struct session session;

    if (!profile_filters_parse(&options->filters, &filters, error) ||
        !session_open(&session, (const char *const *)line->operands, line->from, line->to, error))
        return false;
    filters.cores = line->cores;
    struct profile *profile = session_profile(&session, filters, error);
    const bool saved = profile != NULL && save(options, &session, profile, error);
    profile_destroy(profile);
    session_close(&session);
    return saved;
}
