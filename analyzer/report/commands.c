#include "report/commands.h"

#include "base/escape.h"
#include "base/units.h"

/* What to do about a launcher. NULL stands for the first row's. */
static const struct launcher_words {
    const char *run_together, *start_first, *keep_busy;
} launcher_words[] = {
    [PROGRAM_OTHER] = {"Start those that do not need each other together, and then wait for them.",
                       "Start it first: hand out the longest commands before the short ones.",
                       "Start the next command as soon as any one ends, the longest first."},
    [PROGRAM_SHELL] = {"Run those that do not need each other side by side, with `xargs -P` or "
                       "with & and `wait`.",
                       NULL,
                       "Do not wait for a whole batch: `xargs -P` starts the next command as soon "
                       "as any one ends. Put the longest first."},
    [PROGRAM_MAKE] = {"Give make -j and the number of CPUs. If it has that, make each command a "
                      "rule of its own, drop prerequisites and .NOTPARALLEL that are not needed, "
                      "and call a sub-make as $(MAKE).",
                      "Start it first: make takes prerequisites in the order given, so put its "
                      "target at the front of the list.",
                      "Let one make see all the rules, so that it need not finish one folder or "
                      "step before the next. List the longest targets first."},
    [PROGRAM_NINJA] =
        {"Give ninja a larger -j, and drop dependencies and pools that are not needed.",
         "Start it first: move its build statement up, or name its target first.", NULL},
    [PROGRAM_XARGS] = {"Give xargs -P and the number of CPUs.",
                       "Start it first: sort the input so that the largest comes first, as `ls -S` "
                       "does.",
                       "Give each command fewer arguments, with -n, and the largest first."},
};

char *command_label(const struct commands *commands, uint32_t command)
{
    g_autofree char *name = commands_name(commands, command);
    g_autofree char *safe = escape_for_display(name);
    return g_strdup_printf("`%s`", safe);
}

char *finding_command_label(const struct explanation *explanation, const struct finding *finding)
{
    const struct commands *commands = explanation->culprits->commands;
    if (explanation->culprits->by_command == NULL || finding->rank >= 0 ||
        finding->cause == CAUSE_PREEMPTED || finding->cause >= CAUSE_TRACING)
        return NULL;
    return command_label(commands, commands->of_process[finding->process]);
}

char *command_reason(const struct explanation *explanation, const struct finding *finding)
{
    g_autofree char *name = finding_command_label(explanation, finding);
    const struct command_evidence *evidence = &finding->command;
    const struct quantity alone = units_time((double)evidence->alone_ns);
    const char *const how = evidence->slots > 2 ? "on while slots stood free" : "alone";
    switch (finding->kind) {
    case LOSS_SLOW_STAGE:
        return g_strdup_printf("%s is the pipeline's slowest stage, and the others wait for it",
                               name);
    case LOSS_LATE_COMMAND:
        return g_strdup_printf("%s started %s and ran %s for %s", name,
                               evidence->is_last ? "last" : "late", how, alone.text);
    case LOSS_LONG_COMMAND:
        return g_strdup_printf("%s outlasted the other commands and ran %s for %s", name, how,
                               alone.text);
    case LOSS_LONE_COMMAND:
        return g_strdup_printf("%s ran alone, on one thread, for %s", name,
                               units_time((double)evidence->life_ns).text);
    case LOSS_COMMANDS_IN_TURN:
        return g_strdup_printf("%s runs its commands one at a time", name);
    case LOSS_TINY_COMMANDS:
        return g_strdup_printf("the work is cut too fine, as %s starts a process for each item",
                               name);
    case LOSS_COMMAND_CHAIN:
        return g_strdup_printf("the commands of %s wait for each other, and run one at a time",
                               name);
    default:
        return g_strdup_printf("%s waits, again and again, for the longest of a few commands",
                               name);
    }
}

static char *label_or_null(const struct commands *commands, uint32_t command)
{
    return command != NO_COMMAND ? command_label(commands, command) : NULL;
}

char *command_evidence(const struct explanation *explanation, const struct finding *finding)
{
    const struct command_evidence *evidence = &finding->command;
    g_autofree char *other = label_or_null(explanation->culprits->commands, evidence->other);
    g_autofree char *launcher = label_or_null(explanation->culprits->commands, evidence->launcher);
    const struct quantity life = units_time((double)evidence->life_ns);
    const struct quantity lost = units_time(finding->lost_ns);
    const struct quantity count = units_count(evidence->count);
    switch (finding->kind) {
    case LOSS_SLOW_STAGE:
        return g_strdup_printf("It worked for %s of its %s. The next busiest stage, %s, worked for "
                               "%s.",
                               units_time((double)evidence->running_ns).text, life.text, other,
                               units_time((double)evidence->other_ns).text);
    case LOSS_LATE_COMMAND:
        return g_strdup_printf(
            "%s ran %s commands, %u at a time. This one took %s. Other commands "
            "held every slot for %s before it, and it names none of their files.",
            launcher, count.text, evidence->slots, life.text,
            units_time((double)evidence->late_ns).text);
    case LOSS_LONG_COMMAND:
        return g_strdup_printf("%s ran %s commands, %u at a time. This one took %s, and no other "
                               "order would hide much of that.",
                               launcher, count.text, evidence->slots, life.text);
    case LOSS_LONE_COMMAND:
        return g_strdup_printf("%s ran nothing beside it, and cores stood empty for %s.", launcher,
                               lost.text);
    case LOSS_TINY_COMMANDS:
        return g_strdup_printf(
            "It ran %s commands of %s each, which is about what it takes to start a process.",
            count.text, units_time((double)evidence->running_ns / evidence->count).text);
    default:
        return g_strdup_printf("It ran %s commands in %s, while cores stood empty for %s. The "
                               "longest was %s, with %s.",
                               count.text, life.text, lost.text, other,
                               units_time((double)evidence->other_ns).text);
    }
}

static struct launcher_words words_for(const struct commands *commands, uint32_t launcher)
{
    const struct launcher_words *plain = &launcher_words[PROGRAM_OTHER];
    const struct launcher_words *own =
        launcher != NO_COMMAND ? &launcher_words[commands->items[launcher].line.sort] : plain;
    return (struct launcher_words){
        own->run_together != NULL ? own->run_together : plain->run_together,
        own->start_first != NULL ? own->start_first : plain->start_first,
        own->keep_busy != NULL ? own->keep_busy : plain->keep_busy,
    };
}

static bool got_all_arguments(const struct commands *commands, uint32_t launcher)
{
    return launcher != NO_COMMAND && commands->items[launcher].line.sort == PROGRAM_XARGS &&
           commands->items[launcher].launched == 1;
}

static bool compiles_several_files(const struct commands *commands, uint32_t process)
{
    const struct command_words *line = &commands->items[commands->of_process[process]].line;
    uint32_t sources = 0;
    for (uint32_t i = 0; i < line->word_count && line->sort == PROGRAM_DRIVER; i++)
        sources += line->words[i].role == WORD_OPERAND &&
                   g_regex_match_simple("\\.(c|cc|cpp|cxx|f[0-9]*)$", line->words[i].text,
                                        G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return sources > 1;
}

char *command_advice(const struct explanation *explanation, const struct finding *finding)
{
    const struct command_evidence *evidence = &finding->command;
    const struct launcher_words words =
        words_for(explanation->culprits->commands, evidence->launcher);
    switch (finding->kind) {
    case LOSS_SLOW_STAGE:
        return g_strdup("Only this stage sets the pace. Use a form of it that has threads, or "
                        "split its input among several copies of it.");
    case LOSS_LATE_COMMAND:
        return g_strdup(words.start_first);
    case LOSS_LONG_COMMAND:
        return g_strdup(
            "Split its input into parts that can run side by side, or make it shorter.");
    case LOSS_LONE_COMMAND:
        if (compiles_several_files(explanation->culprits->commands, finding->process))
            return g_strdup("One command compiles several files, one after another. Give each file "
                            "a rule of its own, so that they can be compiled side by side.");
        if (got_all_arguments(explanation->culprits->commands, evidence->launcher))
            return g_strdup("xargs gave all the arguments to one command. Give it -n, so that it "
                            "makes several, and -P to run them side by side.");
        return g_strdup("Make it shorter, or split its work among threads or commands. If other "
                        "commands neither need it nor are needed by it, run them beside it.");
    case LOSS_COMMAND_CHAIN:
        return g_strdup("Drop the dependencies between them that are not needed, so that several "
                        "can run at once.");
    case LOSS_UNEVEN_COMMANDS:
        return g_strdup(words.keep_busy);
    case LOSS_TINY_COMMANDS:
        return g_strdup("Give each command a batch of many items, as xargs does with a large -n, "
                        "or do the whole loop in one program.");
    default:
        return g_strdup(words.run_together);
    }
}
