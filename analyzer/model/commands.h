/* The commands of a build, a script or a pipeline, as its user thinks of them.
 *
 * A trace has one process for each program that ran. A command is a process together with those
 * that only serve it: its forks, and the programs that a driver such as gcc runs for it. A command
 * that starts other commands, as make and a shell do, is a launcher.
 *
 * Commands never change once made, so any thread may use them. */
#ifndef ANALYZER_MODEL_COMMANDS_H
#define ANALYZER_MODEL_COMMANDS_H

#include "model/command_words.h"
#include "model/metadata.h"

#define NO_COMMAND UINT32_MAX
#define NO_PROCESS UINT32_MAX

struct traced_command {
    uint32_t process;  /* the index of the one whose command line it has */
    uint32_t launcher; /* an earlier command, or NO_COMMAND */
    struct interval life;
    struct command_words line;

    uint32_t launched; /* how many commands it started */
    uint32_t slots;    /* the most of those that ran at once, with a pipeline as one */

    /* The commands that write its standard input and read its standard output, or NO_COMMAND. */
    uint32_t upstream, downstream;
};

/* Where one process came from. The first two are indexes, or NO_PROCESS. */
struct lineage {
    uint32_t parent;      /* the process that forked it, or forked its predecessor */
    uint32_t predecessor; /* the process that it replaced, by exec */
    bool is_copy;         /* of its parent: a fork, or a pool's worker that starts afresh */
};

struct commands {
    const struct trace_metadata *metadata; /* not owned */
    struct traced_command *items;          /* in the order in which they began */
    uint32_t count;
    uint32_t *of_process;     /* the index of each process's command */
    struct lineage *lineages; /* by process */
    struct vocabulary *vocabulary;
};

struct commands *commands_create(const struct trace_metadata *metadata);
void commands_destroy(struct commands *commands);

/* A short name that sets a command apart from the others, such as "g++ -c solver.cc". Free it. It
 * is text from the trace, and not yet safe to show. */
char *commands_name(const struct commands *commands, uint32_t command);

static inline uint32_t commands_of_thread(const struct commands *commands, uint32_t thread)
{
    return commands->of_process[ember_trace_thread(commands->metadata->trace, thread)->process];
}

static inline bool command_is_stage(const struct traced_command *command)
{
    return command->upstream != NO_COMMAND || command->downstream != NO_COMMAND;
}

#endif
