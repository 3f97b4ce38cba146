/* What a command provides, and what all commands share: options, opening a trace, and messages.
 * A command is `const struct command NAME_command`, and NAME in its folder's meson.build. */
#ifndef ANALYZER_CLI_COMMAND_H
#define ANALYZER_CLI_COMMAND_H

#include "model/metadata.h"
#include "model/range.h"

enum { STATUS_DONE = 0, STATUS_FAILED = 1, STATUS_USAGE = 2 };

struct command {
    const char *name;
    const char *arguments; /* "TRACE..." */
    const char *job;       /* one line of under 66 columns */
    const char *examples;  /* the end of --help */

    /* argv[0] is the command's name. Returns the exit status, or anything with `error` set. */
    int (*run)(const struct command *command, int argc, char **argv, GError **error);
};

enum command_option {
    OPTION_JSON = 1,    /* --json */
    OPTION_RANGE = 2,   /* --from and --to */
    OPTION_CORES = 4,   /* --cores */
    OPTION_PROGRAM = 8, /* the first operand ends the options: it is a program to run */
};

struct command_line {
    char **operands; /* ends with NULL; points into argv */
    uint32_t operand_count;
    gboolean json;
    char *from, *to; /* as typed, or NULL */
    uint32_t cores;  /* or 0 */
};

/* Runs a command as a program's main function would: prints its error, and picks the status. */
int command_main(const struct command *command, int argc, char **argv);

/* Parses the `shared` options and the command's `own`, which may be NULL. --help prints and exits.
 * Give text options as G_OPTION_ARG_FILENAME, which keeps their bytes in any locale. */
bool command_parse(const struct command *command, int argc, char **argv, uint32_t shared,
                   const GOptionEntry *own, struct command_line *line, GError **error);
void command_line_finish(struct command_line *line);

/* Reads a list such as "2,4,64" into an array of uint32_t, in rising order without repeats. */
GArray *command_parse_counts(const char *option, const char *text, uint32_t most, GError **error);

/* Finds `text` among `choices`, which end with NULL, in any letter case. A NULL text leaves `index`
 * as it is. */
bool command_parse_choice(const char *option, const char *text, const char *const *choices,
                          uint32_t *index, GError **error);

/* An open trace, and the part of it that was asked for. All zero is closed. */
struct session {
    char *name; /* for messages */
    char **paths;
    ember_trace *trace;
    struct trace_metadata *metadata;
    struct range range;
};

/* Opens `paths`, which ends with NULL, as one trace. `from` and `to` are each NULL, a time from the
 * trace's start, or the text of a mark. */
bool session_open(struct session *session, const char *const *paths, const char *from,
                  const char *to, GError **error);

/* Warns of damage, a missing end or rank, and lost events. Call it after the trace has been read,
 * which is when damage is found. */
void session_warn(const struct session *session);
void session_close(struct session *session);

/* Explains an open trace, and then warns of what was wrong with it. See explain_options. */
struct explanation;
struct explanation *session_explain(const struct session *session, uint32_t cores,
                                    const struct explanation *baseline, GError **error);

/* One line on standard error. Control characters and bad bytes in it are escaped. */
void command_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Says why a program could not be run, from its errno, and returns the status that a shell would.
 */
int command_refuse_launch(const char *name, int error);

/* A bar on standard error, once a job proves slow, and only on a terminal. It clears itself when a
 * stage reaches 1, and before a message. */
const struct progress *command_progress(void);

#endif
