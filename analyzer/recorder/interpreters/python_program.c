#include "recorder/interpreters/python_program.h"

#include <string.h>

#include "record/common/system.h"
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

/* The launcher that an installer writes names its package: that of sphinx-build starts with
 * `from sphinx.cmd.build import main`. Any other script may have the name of its package. */
static char *package_of_script(uint32_t id, const char *script)
{
    g_autofree char *base = procfs_path(id, g_path_is_absolute(script) ? "root" : "cwd");
    g_autofree char *path = g_build_filename(base, script, NULL);
    char text[1024] = "";
    /* To read a pipe would take its text from the interpreter. */
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        ember_read_file(path, text, sizeof text);
    g_autoptr(GRegex) launcher = g_regex_new(
        "^from (\\w+)[\\w.]* import \\w+\\s+if __name__ == .__main__.:\\s+(if )?sys\\.argv\\[0\\]",
        G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(launcher, text, 0, &match)
               ? g_match_info_fetch(match, 1)
               : g_strdelimit(g_path_get_basename(script), "-", '_');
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
            return package_of_script(id, operand.text);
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

/* Code that was frozen, or that a library wrote, has no file. Whatever else runs from <string> or
 * <stdin> may be the user's, but not the methods that namedtuple and dataclasses write. */
static bool is_generated(const char *file, const char *name)
{
    return g_str_has_prefix(file, "<frozen ") || g_str_has_prefix(file, "<__array_function__ ") ||
           (strcmp(file, "<string>") == 0 &&
            (strcmp(name, "<lambda>") == 0 || g_str_has_prefix(name, "__create_fn__")));
}

bool python_is_library(const char *program, const char *file, const char *name)
{
    return is_generated(file, name) ||
           (system_owns_script(file) && (program == NULL || !is_of_package(file, program)));
}
