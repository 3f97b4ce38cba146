/* Picks the command. */
#include <stdio.h>
#include <string.h>

#include "base/config.h"
#include "cli/command.h"
#include "cli/commands.h"

#define COMMAND(name) extern const struct command name##_command;
COMMANDS
#undef COMMAND

#define COMMAND(name) &name##_command,
static const struct command *const commands[] = {COMMANDS};

static void print_help(FILE *stream)
{
    fputs("Usage: emberline COMMAND [OPTION...] [TRACE]\n\n"
          "Shows what each core did in a parallel program, and why it is not faster.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->job);
    fputs("\nA TRACE is a .ember file, a GHC .eventlog or the text form; - is standard input.\n\n"
          "Examples:\n"
          "  emberline record -- ./program     writes trace.ember\n"
          "  emberline stats trace.ember       what each thread and call site did\n"
          "  emberline explain trace.ember     where the time went, and what to change\n"
          "  emberline view trace.ember        the timeline\n"
          "  emberline stats --help            more on one command\n",
          stream);
}

static int print_and_finish(const struct command *command, int argc, char **argv, GError **error)
{
    (void)command, (void)argc, (void)error;
    if (strstr(argv[0], "version") != NULL)
        puts("emberline " EMBERLINE_VERSION);
    else
        print_help(stdout);
    return STATUS_DONE;
}

static int run(const char *name, int argc, char **argv)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return command_main(commands[i], argc, argv);
    if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
        command_warn("put a command before %s, as in 'emberline %s %s'", name,
                     g_file_test(name, G_FILE_TEST_IS_EXECUTABLE) ? "record --" : "stats", name);
    else
        command_warn("there is no command '%s'; 'emberline --help' lists them", name);
    return STATUS_USAGE;
}

int main(int argc, char **argv)
{
    static const char *const own[] = {"--help", "-h", "help", "--version", "version", NULL};
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    if (argc > 2 && strcmp(argv[1], "help") == 0)
        return run(argv[2], 2, (char *[]){argv[2], "--help", NULL});
    if (g_strv_contains(own, argv[1]))
        return command_main(&(struct command){.name = argv[1], .run = print_and_finish}, 1,
                            argv + 1);
    return run(argv[1], argc - 1, argv + 1);
}
