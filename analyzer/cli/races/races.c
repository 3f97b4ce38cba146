/* emberline races: runs a program under the race detector, and reports what it found. */
#include <stdio.h>

#include "analysis/races/suppressions.h"
#include "cli/command.h"
#include "recorder/checked_run.h"
#include "recorder/death.h"
#include "report/races.h"

enum { STATUS_RACES = 66 };

/* Nothing was checked, so there is no report. `fault` follows the program's name. */
static int refuse(const char *program, const char *fault)
{
    command_warn("%s %s, so it was not checked. Build it like this:", program, fault);
    fputs("  cc -fopenmp $(pkg-config --cflags emberline-races) -c program.c\n"
          "  cc -fopenmp program.o $(pkg-config --libs emberline-races) -o program\n",
          stderr);
    return STATUS_FAILED;
}

static int report(const struct races *races, const struct command_line *line, int wait_status,
                  bool shows_all)
{
    const char *const program = line->operands[0];
    if (races->process_count == 0)
        return refuse(program, "ran no code that is linked with the flags of emberline-races");
    if (races_have_note(races, RACE_NOTE_OUT_OF_ROOM) && races->list->len == 0) {
        command_warn("the detector ran out of memory, so %s was not checked. Use a smaller input, "
                     "or raise `ulimit -v`",
                     program);
        return STATUS_FAILED;
    }
    if (races->checked->len == 0)
        return refuse(program,
                      "was linked with the flags of emberline-races, but not compiled with them");
    if (races_have_note(races, RACE_NOTE_DISPLACED)) {
        refuse(program, "loads a sanitizer, OpenMP or libc before libemberline-races");
        fputs("If only a library or a plugin can be built so, load the detector first:\n"
              "  folder=$(pkg-config --variable=libdir emberline-races)\n"
              "  emberline races -- env LD_PRELOAD=$folder/libemberline-races.so PROGRAM\n",
              stderr);
        return STATUS_FAILED;
    }
    if (line->json)
        races_print_json(races, wait_status);
    else
        races_print(races, wait_status, shows_all);
    fflush(stdout);
    return races->list->len > 0 ? STATUS_RACES : death_shell_status(wait_status);
}

static int check(const struct command_line *line, const struct suppressions *suppressions,
                 bool shows_all, GError **error)
{
    if (checked_run_has_sanitizer(line->operands[0]))
        return refuse(line->operands[0],
                      "is linked with the compiler's own ThreadSanitizer runtime");
    struct checked_run run = {0};
    int status = STATUS_FAILED;
    if (checked_run(&run, line->operands, line->json, error)) {
        struct races *const races = races_read(run.folder, suppressions, error);
        if (races != NULL)
            status = report(races, line, run.wait_status, shows_all);
        races_destroy(races);
    } else if (run.launch_error != 0) {
        status = command_refuse_launch(line->operands[0], run.launch_error);
    }
    checked_run_finish(&run);
    return status;
}

static int run(const struct command *command, int argc, char **argv, GError **error)
{
    g_autofree char *path = NULL;
    gboolean shows_all = FALSE;
    const GOptionEntry options[] = {
        {"suppressions", 0, 0, G_OPTION_ARG_FILENAME, &path, "Leave out the races that this lists",
         "FILE"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &shows_all, "List every race, with whole stacks", NULL},
        {0},
    };
    struct command_line line = {0};
    struct suppressions *suppressions = NULL;
    int status = STATUS_USAGE;
    if (command_parse(command, argc, argv, OPTION_JSON | OPTION_PROGRAM, options, &line, error) &&
        (line.operand_count > 0 ||
         error_set(error, ERROR_USAGE,
                   "name a program to run, as in: emberline races -- ./program")) &&
        (path == NULL || (suppressions = suppressions_read(path, error)) != NULL))
        status = check(&line, suppressions, shows_all, error);
    suppressions_destroy(suppressions);
    command_line_finish(&line);
    return status;
}

const struct command races_command = {
    .name = "races",
    .arguments = "-- PROGRAM [ARGUMENT...]",
    .job = "Find the races of every schedule, from one run",
    .examples = "  cc -fopenmp sum.c $(pkg-config --cflags --libs emberline-races) -o sum\n"
                "  emberline races -- ./sum\n"
                "  emberline races --json --suppressions known.txt -- ./sum\n",
    .run = run,
};
