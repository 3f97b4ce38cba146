/* A command's options, and its way out. */
#include "cli/command.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/scaling/forecast.h"

enum { MAX_CORES = 1000000 };

static bool flush_output(GError **error)
{
    return (fflush(stdout) == 0 && !ferror(stdout)) ||
           error_set(error, ERROR_FAILED, "cannot write to standard output: %s", g_strerror(errno));
}

int command_main(const struct command *command, int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    const int status = command->run(command, argc, argv, &error);
    if (error == NULL && flush_output(&error))
        return status;
    if (!g_error_matches(error, ANALYZER_ERROR, ERROR_USAGE)) {
        command_warn("%s", error->message);
        return STATUS_FAILED;
    }
    command_warn("%s (see 'emberline %s --help')", error->message, command->name);
    return STATUS_USAGE;
}

static void print_help(const struct command *command, GOptionContext *context)
{
    g_autofree char *help = g_option_context_get_help(context, FALSE, NULL);
    const char *options = strstr(help, "\n  -");
    printf("Usage:\n  emberline %s [OPTION...] %s\n\n%c%s%s\n\nOptions:%s", command->name,
           command->arguments, g_ascii_toupper(command->job[0]), command->job + 1,
           g_str_has_suffix(command->job, ".") ? "" : ".", options);
    if (command->examples != NULL)
        printf("%s%s%s", strstr(command->examples, "Examples:") != NULL ? "" : "Examples:\n",
               command->examples, g_str_has_suffix(command->examples, "\n") ? "" : "\n");
}

static bool parse_cores(const char *text, uint32_t *cores, GError **error)
{
    guint64 number = 0;
    if (text != NULL && !g_ascii_string_to_unsigned(text, 10, 1, MAX_CORES, &number, NULL))
        return error_set(error, ERROR_USAGE, "--cores takes a number from 1 to %d, not '%s'",
                         MAX_CORES, text);
    *cores = (uint32_t)number;
    return true;
}

/* GLib leaves the "--" in when what follows it looks like an option. */
static void take_operands(struct command_line *line, int argc, char **argv, bool is_program)
{
    line->operands = argv + 1;
    bool separated = false;
    for (int i = 1; i < argc; i++) {
        if (!separated && (i == 1 || !is_program) && strcmp(argv[i], "--") == 0)
            separated = true;
        else
            line->operands[line->operand_count++] = argv[i];
    }
    line->operands[line->operand_count] = NULL;
}

bool command_parse(const struct command *command, int argc, char **argv, uint32_t shared,
                   const GOptionEntry *own, struct command_line *line, GError **error)
{
    *line = (struct command_line){0};
    g_autofree char *cores = NULL;
    gboolean help = FALSE;
    const struct {
        uint32_t option;
        GOptionEntry entry;
    } common[] = {
        {OPTION_JSON,
         {"json", 0, 0, G_OPTION_ARG_NONE, &line->json, "Print one JSON object", NULL}},
        {OPTION_RANGE,
         {"from", 0, 0, G_OPTION_ARG_FILENAME, &line->from,
          "Start at a time (1.5s, 200ms) or at a mark", "WHEN"}},
        {OPTION_RANGE,
         {"to", 0, 0, G_OPTION_ARG_FILENAME, &line->to, "Stop at a time or at a mark", "WHEN"}},
        {OPTION_CORES,
         {"cores", 0, 0, G_OPTION_ARG_FILENAME, &cores, "Take the run to have had N cores", "N"}},
        {0, {"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help", NULL}},
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_help_enabled(context, FALSE);
    g_option_context_set_strict_posix(context, (shared & OPTION_PROGRAM) != 0);
    if (own != NULL)
        g_option_context_add_main_entries(context, own, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(common); i++)
        if ((shared & common[i].option) == common[i].option)
            g_option_context_add_main_entries(context, (GOptionEntry[]){common[i].entry, {0}},
                                              NULL);

    g_autoptr(GError) failure = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &failure))
        return error_set(error, ERROR_USAGE, "%c%s", g_ascii_tolower(failure->message[0]),
                         failure->message + 1);
    if (help) {
        print_help(command, context);
        exit(flush_output(NULL) ? STATUS_DONE : STATUS_FAILED);
    }
    take_operands(line, argc, argv, (shared & OPTION_PROGRAM) != 0);
    if (parse_cores(cores, &line->cores, error))
        return true;
    command_line_finish(line);
    return false;
}

void command_line_finish(struct command_line *line)
{
    g_clear_pointer(&line->from, g_free);
    g_clear_pointer(&line->to, g_free);
}

GArray *command_parse_counts(const char *option, const char *text, uint32_t most, GError **error)
{
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_auto(GStrv) words = g_strsplit(text, ",", -1);
    bool sound = words[0] != NULL;
    for (char **word = words; sound && *word != NULL; word++) {
        guint64 number = 0;
        sound = g_ascii_string_to_unsigned(g_strstrip(*word), 10, 1, most, &number, NULL);
        const uint32_t count = (uint32_t)number;
        uint32_t at = 0;
        while (at < counts->len && g_array_index(counts, uint32_t, at) < count)
            at++;
        if (at == counts->len || g_array_index(counts, uint32_t, at) != count)
            g_array_insert_vals(counts, at, &count, 1);
        sound &= counts->len <= FORECAST_MOST_COUNTS;
    }
    if (sound)
        return g_steal_pointer(&counts);
    error_set(error, ERROR_USAGE, "%s %s: give up to %d numbers from 1 to %u, as in 1,2,4", option,
              text, FORECAST_MOST_COUNTS, most);
    return NULL;
}

bool command_parse_choice(const char *option, const char *text, const char *const *choices,
                          uint32_t *index, GError **error)
{
    if (text == NULL)
        return true;
    g_autofree char *word = g_strstrip(g_strdup(text));
    for (*index = 0; choices[*index] != NULL; ++*index)
        if (g_ascii_strcasecmp(word, choices[*index]) == 0)
            return true;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return error_set(error, ERROR_USAGE, "%s cannot be '%s'; it is one of %s", option, text, list);
}
