#include "model/command_words.h"

#include <string.h>

#include "base/array.h"
#include "model/metadata.h"

enum {
    WHOLE_LINE_BYTES = 32, /* a line that is no longer needs no shortening */
    WORD_BYTES = 40,       /* a longer word loses its folder, and then its end */
    MOST_TELLING_WORDS = 2,
};

struct vocabulary {
    GStringChunk *texts;
    GHashTable *programs; /* of program_words */
};

struct program_words {
    uint32_t line_count;
    GHashTable *counts; /* by the word's address */
};

static void free_program_words(void *item)
{
    struct program_words *words = item;
    g_hash_table_unref(words->counts);
    g_free(words);
}

struct vocabulary *vocabulary_create(void)
{
    struct vocabulary *vocabulary = g_new(struct vocabulary, 1);
    *vocabulary = (struct vocabulary){g_string_chunk_new(4096),
                                      g_hash_table_new_full(NULL, NULL, NULL, free_program_words)};
    return vocabulary;
}

void vocabulary_destroy(struct vocabulary *vocabulary)
{
    g_hash_table_unref(vocabulary->programs);
    g_string_chunk_free(vocabulary->texts);
    g_free(vocabulary);
}

/* Whether a program is one of these, perhaps for a target or in a version: aarch64-linux-gcc-12. */
static bool is_named(const char *program, const char *const *names)
{
    size_t length = strlen(program);
    while (length > 0 && strchr("0123456789.-", program[length - 1]) != NULL)
        length--;
    const char *const dash = memrchr(program, '-', length);
    const char *const start = dash != NULL ? dash + 1 : program;
    g_autofree char *name = g_strndup(start, length - (size_t)(start - program));
    return g_strv_contains(names, name);
}

enum program_sort program_sort_of(const char *program)
{
    static const char *const drivers[] = {
        "cc",  "c++",  "gcc",    "g++",   "gfortran", "clang", "clang++", "flang", "rustc",
        "ghc", "nvcc", "ccache", "mpicc", "mpicxx",   "mpif",  "mpifort", NULL};
    static const char *const launchers[][9] = {
        [PROGRAM_WRAPPER] = {"time", "timeout", "env", "sudo", "flock", "setsid", "cmake"},
        [PROGRAM_SHELL] = {"sh", "bash", "dash", "zsh", "ksh", "ash", "fish"},
        [PROGRAM_MAKE] = {"make", "gmake", "bmake"},
        [PROGRAM_NINJA] = {"ninja", "samu"},
        [PROGRAM_XARGS] = {"xargs"},
    };
    for (enum program_sort sort = PROGRAM_WRAPPER; sort < G_N_ELEMENTS(launchers); sort++)
        if (g_strv_contains(launchers[sort], program))
            return sort;
    return is_named(program, drivers) ? PROGRAM_DRIVER : PROGRAM_OTHER;
}

/* Takes the next word into `word`, and returns what follows it, or NULL if there is none. The
 * recorder quotes a word as a whole, and never escapes. */
static const char *next_word(const char *text, GString *word)
{
    text += strspn(text, " \t\r\n");
    if (*text == '\0')
        return NULL;
    const bool is_quoted = *text == '\'' || *text == '"';
    const char *const stops = !is_quoted ? " \t\r\n" : *text == '"' ? "\"" : "'";
    text += is_quoted;
    const size_t length = strcspn(text, stops);
    g_string_append_len(g_string_truncate(word, 0), text, (gssize)length);
    return text + length + (text[length] != '\0');
}

static enum word_role role_of(const char *word, const char *previous, enum program_sort sort)
{
    static const char *const valued[] = {"-MF", "-MT",      "-MQ",      "-I",       "-L", "-D",
                                         "-x",  "-isystem", "-include", "-Xlinker", NULL};
    if (word[0] == '-' && word[1] != '\0')
        return WORD_OPTION;
    if (strcmp(previous, "-o") == 0)
        return WORD_OUTPUT;
    return sort == PROGRAM_DRIVER && g_strv_contains(valued, previous) ? WORD_VALUE : WORD_OPERAND;
}

/* An option counts up to its value or its number. */
static uint64_t add_to_shape(uint64_t shape, struct command_word word)
{
    const size_t length = word.role == WORD_OPTION ? strcspn(word.text, "=0123456789") : 0;
    for (size_t i = 0; i < length; i++)
        shape = shape * 1000003 + (uint8_t)word.text[i];
    return shape * 31 + word.role;
}

struct command_words vocabulary_add_line(struct vocabulary *vocabulary, const char *command)
{
    const char *rest = NULL;
    g_autofree char *program = command_program(command, &rest);
    rest += *rest == '\'' || *rest == '"';
    struct command_words line = {.program = g_string_chunk_insert_const(vocabulary->texts, program),
                                 .sort = program_sort_of(program),
                                 .shape = g_str_hash(program)};
    struct program_words *known = g_hash_table_lookup(vocabulary->programs, line.program);
    if (known == NULL) {
        known = g_new(struct program_words, 1);
        *known = (struct program_words){0, g_hash_table_new(NULL, NULL)};
        g_hash_table_insert(vocabulary->programs, (char *)line.program, known);
    }
    known->line_count++;

    GArray *words = g_array_new(FALSE, FALSE, sizeof(struct command_word));
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *previous = ""; (rest = next_word(rest, text)) != NULL;) {
        char *const kept = g_string_chunk_insert_const(vocabulary->texts, text->str);
        const struct command_word word = {kept, role_of(kept, previous, line.sort)};
        g_array_append_vals(words, &word, 1);
        const guint count = GPOINTER_TO_UINT(g_hash_table_lookup(known->counts, kept));
        g_hash_table_insert(known->counts, kept, GUINT_TO_POINTER(count + 1));
        line.shape = add_to_shape(line.shape, word);
        previous = kept;
    }
    line.word_count = words->len;
    line.words = (struct command_word *)(void *)g_array_free(words, FALSE);
    return line;
}

static uint32_t count_of(const struct vocabulary *vocabulary, const struct command_words *line,
                         const char *word)
{
    const struct program_words *known = g_hash_table_lookup(vocabulary->programs, line->program);
    return GPOINTER_TO_UINT(g_hash_table_lookup(known->counts, word));
}

bool vocabulary_is_rare(const struct vocabulary *vocabulary, const struct command_words *line,
                        const char *word)
{
    const struct program_words *known = g_hash_table_lookup(vocabulary->programs, line->program);
    return count_of(vocabulary, line, word) <= MAX(known->line_count / 2, 1);
}

static void append_word(GString *name, const char *word)
{
    const char *const slash = strrchr(word, '/');
    const bool is_path = slash != NULL && slash[1] != '\0' && strchr(word, ' ') == NULL;
    if (strlen(word) > WORD_BYTES && is_path)
        word = slash + 1;
    size_t length = MIN(strlen(word), (size_t)WORD_BYTES);
    while (length > 0 && (word[length] & 0xc0) == 0x80) /* within a character */
        length--;
    const char *const quote = word[0] == '\0' || strchr(word, ' ') != NULL ? "'" : "";
    g_string_append_printf(name, " %s%.*s%s%s", quote, (int)length, word,
                           word[length] != '\0' ? "..." : "", quote);
}

/* Marks the first few of the rarest words that have a role. Returns how many were that rare. */
static uint32_t mark_rarest(const struct vocabulary *vocabulary, const struct command_words *line,
                            enum word_role role, bool *is_kept)
{
    uint32_t least = UINT32_MAX, found = 0;
    for (uint32_t i = 0; i < line->word_count; i++)
        if (line->words[i].role == role &&
            vocabulary_is_rare(vocabulary, line, line->words[i].text))
            least = MIN(least, count_of(vocabulary, line, line->words[i].text));
    for (uint32_t i = 0; i < line->word_count; i++)
        if (line->words[i].role == role && count_of(vocabulary, line, line->words[i].text) == least)
            is_kept[i] = ++found <= MOST_TELLING_WORDS;
    return found;
}

static void mark_telling_words(const struct vocabulary *vocabulary,
                               const struct command_words *line, bool *is_kept)
{
    const struct command_word *words = line->words;
    const uint32_t operands = mark_rarest(vocabulary, line, WORD_OPERAND, is_kept);
    uint32_t output = 0;
    while (output < line->word_count && words[output].role != WORD_OUTPUT)
        output++;
    /* A link has many inputs, and is known by what it makes. */
    if (operands != 1 && output < line->word_count) {
        memset(is_kept, 0, line->word_count * sizeof *is_kept);
        is_kept[output] = true;
    } else if (operands == 0) {
        mark_rarest(vocabulary, line, WORD_OPTION, is_kept);
    }
    /* A script or a subcommand comes first, and a number means little without its option. */
    is_kept[0] |= words[0].role == WORD_OPERAND && line->sort != PROGRAM_DRIVER;
    for (uint32_t i = 0; i < line->word_count; i++) {
        const bool has_value = i + 1 < line->word_count && is_kept[i + 1] &&
                               (i + 1 == output || g_ascii_isdigit(words[i + 1].text[0]));
        if (words[i].role == WORD_OPTION && (has_value || strcmp(words[i].text, "-c") == 0))
            is_kept[i] = true;
    }
}

static bool sets_slots(const char *word)
{
    return (g_str_has_prefix(word, "-j") || g_str_has_prefix(word, "-P")) &&
           g_ascii_isdigit(word[2]);
}

char *vocabulary_shorten(const struct vocabulary *vocabulary, const struct command_words *line)
{
    size_t length = strlen(line->program);
    for (uint32_t i = 0; i < line->word_count; i++)
        length += 1 + strlen(line->words[i].text);
    g_autofree bool *is_kept = g_new0(bool, line->word_count + 1);
    /* The targets of a build do not set it apart from its commands. */
    if (length > WHOLE_LINE_BYTES && line->word_count > 0 && line->sort < PROGRAM_MAKE)
        mark_telling_words(vocabulary, line, is_kept);
    GString *name = g_string_new(line->program);
    for (uint32_t i = 0; i < line->word_count; i++)
        if (is_kept[i] || length <= WHOLE_LINE_BYTES ||
            (line->sort >= PROGRAM_MAKE && sets_slots(line->words[i].text)))
            append_word(name, line->words[i].text);
    return g_string_free(name, FALSE);
}
