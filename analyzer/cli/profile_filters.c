#include "cli/profile_filters.h"

bool profile_filters_parse(const struct profile_filters *filters, struct profile_options *options,
                           GError **error)
{
    static const char *const states[] = {
        [PROFILE_RUNNING] = "running", [PROFILE_WAITING] = "waiting", NULL};
    const char *causes[CAUSE_COUNT + 1] = {0};
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        causes[cause] = cause_name(cause);
    uint32_t state = PROFILE_RUNNING, cause = 0;
    if (!command_parse_choice("--state", filters->state, states, &state, error) ||
        !command_parse_choice("--cause", filters->cause, causes, &cause, error))
        return false;
    if (filters->inside != NULL && filters->inside[0] == '\0')
        return error_set(error, ERROR_USAGE, "--in takes a name, or FILE:LINE");
    *options = (struct profile_options){.state = state,
                                        .by_cause = filters->cause != NULL,
                                        .cause = cause,
                                        .inside = filters->inside,
                                        .progress = command_progress()};
    return true;
}

void profile_filters_finish(struct profile_filters *filters)
{
    g_free(filters->state);
    g_free(filters->cause);
    g_free(filters->inside);
}

struct profile *session_profile(const struct session *session, struct profile_options options,
                                GError **error)
{
    options.range = session->range;
    struct profile *profile = profile_create(session->metadata, &options, error);
    if (profile != NULL)
        session_warn(session);
    else
        g_prefix_error(error, "%s: ", session->name);
    return profile;
}
