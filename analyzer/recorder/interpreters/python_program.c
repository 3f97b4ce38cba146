#include "recorder/interpreters/python_program.h"

#include <string.h>

#include "recorder/procfs.h"
#include "symbols/system.h"

/* What the interpreter was told to run. */
struct operand {
    char option; /* 'c' for code, 'm' for a module, or 0 for a script */
    const char *text;
};

/* Letters may be joined, as in -um, and so may the value of the last, as in -mflake8. */
static struct operand find_operand(char *const *argv)
{
    for (char *const *word = argv + (*argv != NULL); *word != NULL; word++) {
        if (**word != '-')
            return (struct operand){0, *word};
        const char *const letter = (*word)[1] != '-' ? strpbrk(*word, "cmWX") : NULL;
        if (letter == NULL)
            continue;
        const char *const value = letter[1] != '\0' ? letter + 1 : *++word;
        if (value == NULL)
            break;
        if (*letter == 'c' || *letter == 'm')
            return (struct operand){*letter, value};
    }
    return (struct operand){0};
}

char *python_program_name(uint32_t tid)
{
    enum { MOST_ANCESTORS = 16 };
    for (uint32_t id = tid, pid = 0, steps = 0; steps <= MOST_ANCESTORS; steps++) {
        g_auto(GStrv) argv = procfs_read_words(id, "cmdline");
        const struct operand operand = find_operand(argv);
        if (operand.text == NULL)
            break;
        if (operand.option == 'm')
            return g_strndup(operand.text, strcspn(operand.text, "."));
        if (operand.option == 0)
            return g_strdelimit(g_path_get_basename(operand.text), "-", '_');
        /* A pool's worker that starts afresh runs its parent's program. */
        if (!g_str_has_prefix(operand.text, "from multiprocessing.") ||
            !procfs_read_family(id, &pid, &id))
            break;
    }
    return NULL;
}

static bool is_of_package(const char *file, const char *package)
{
    const char *const folder = g_strrstr(file, "-packages/");
    const char *const path = folder != NULL ? folder + strlen("-packages/") : NULL;
    if (path == NULL || !g_str_has_prefix(path, package))
        return false;
    const char *const rest = path + strlen(package);
    return *rest == '/' || strcmp(rest, ".py") == 0;
}

/* The methods that namedtuple and dataclasses write have no file. */
static bool is_generated(const char *file, const char *name)
{
    return strcmp(file, "<string>") == 0 &&
           (strcmp(name, "<lambda>") == 0 || g_str_has_prefix(name, "__create_fn__"));
}

bool python_is_library(const char *program, const char *file, const char *name)
{
    return is_generated(file, name) ||
           (system_owns_script(file) && (program == NULL || !is_of_package(file, program)));
}
