/* The options that choose which time goes into a profile. `profile` has them, and so does every
 * command that draws or exports one. */
#ifndef ANALYZER_CLI_PROFILE_FILTERS_H
#define ANALYZER_CLI_PROFILE_FILTERS_H

#include "analysis/profile/profile.h"
#include "cli/command.h"

/* As typed, or NULL. All zero keeps all the running time. */
struct profile_filters {
    char *state, *cause, *inside;
};

/* Rows for a command's own GOptionEntry list. */
/* clang-format off */
#define PROFILE_FILTER_OPTIONS(filters)                                                            \
    {"state", 0, 0, G_OPTION_ARG_FILENAME, &(filters)->state,                                      \
     "Count running time (the default) or waiting time", "STATE"},                                 \
    {"cause", 0, 0, G_OPTION_ARG_FILENAME, &(filters)->cause,                                      \
     "Only while cores were lost to this, such as serial", "CAUSE"},                               \
    {"in", 0, 0, G_OPTION_ARG_FILENAME, &(filters)->inside,                                        \
     "Only in this task, region or span", "NAME"}
/* clang-format on */

/* Sets all of `options` but the range and the cores, and points into `filters`. Fails with
 * ERROR_USAGE, so call it before a trace is opened. */
bool profile_filters_parse(const struct profile_filters *filters, struct profile_options *options,
                           GError **error);
void profile_filters_finish(struct profile_filters *filters);

/* Profiles an open trace's range, and then warns of what was wrong with the trace. */
struct profile *session_profile(const struct session *session, struct profile_options options,
                                GError **error);

#endif
