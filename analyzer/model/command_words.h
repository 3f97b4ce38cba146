/* Reads command lines: what sort of program each one runs, and which of its words set it apart from
 * the others of a run. */
#ifndef ANALYZER_MODEL_COMMAND_WORDS_H
#define ANALYZER_MODEL_COMMAND_WORDS_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum program_sort {
    PROGRAM_OTHER,
    PROGRAM_DRIVER, /* a compiler, whose children are its own passes */
    /* The rest do next to nothing but run other commands. */
    PROGRAM_WRAPPER, /* as `time` and `timeout` run one */
    PROGRAM_SHELL,
    PROGRAM_MAKE,
    PROGRAM_NINJA,
    PROGRAM_XARGS,
};

enum word_role {
    WORD_OPTION,
    WORD_VALUE,  /* of the option before it */
    WORD_OUTPUT, /* the value of -o */
    WORD_OPERAND,
};

struct command_word {
    const char *text;
    enum word_role role;
};

/* Its texts are the vocabulary's, in which equal texts have one address. */
struct command_words {
    const char *program; /* without its folder */
    enum program_sort sort;
    struct command_word *words; /* after the program; free it */
    uint32_t word_count;
    uint64_t shape; /* the same for lines that differ only in their operands, values and numbers */
};

/* The words of all of a run's command lines, with how often each program was given each. */
struct vocabulary;

struct vocabulary *vocabulary_create(void);
void vocabulary_destroy(struct vocabulary *vocabulary);

/* `command` is quoted as for a shell, and may have been cut short. */
struct command_words vocabulary_add_line(struct vocabulary *vocabulary, const char *command);

/* Whether at most half of the lines that run the same program have this word, or only this one. */
bool vocabulary_is_rare(const struct vocabulary *vocabulary, const struct command_words *line,
                        const char *word);

/* The program, and the few words that set the line apart. Free it. */
char *vocabulary_shorten(const struct vocabulary *vocabulary, const struct command_words *line);

enum program_sort program_sort_of(const char *program);

static inline bool program_only_launches(enum program_sort sort)
{
    return sort >= PROGRAM_WRAPPER;
}

#endif
