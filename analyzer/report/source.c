#include "report/source.h"

#include <sys/stat.h>

enum { MOST_SOURCE_BYTES = 16 << 20 };

static uint64_t changed_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

char *source_text(const char *path)
{
    struct stat source;
    g_autofree char *text = NULL;
    gsize size = 0;
    if (path[0] != '/' || stat(path, &source) != 0 || !S_ISREG(source.st_mode) ||
        source.st_size == 0 || source.st_size > MOST_SOURCE_BYTES ||
        !g_file_get_contents(path, &text, &size, NULL) || strlen(text) != size)
        return NULL;
    return g_steal_pointer(&text);
}

bool source_has_changed(const struct process_metadata *process, const char *path,
                        const char *module)
{
    struct stat source, binary;
    if (stat(path, &source) != 0 || changed_ns(&source) > process->wall_ns)
        return true;
    /* An interpreter is no measure of its script's age. */
    return module != NULL && !g_str_has_prefix(module, "/usr/") &&
           strstr(module, "/bin/") == NULL && stat(module, &binary) == 0 &&
           changed_ns(&source) > changed_ns(&binary);
}

char **source_read(const struct process_metadata *process, const char *path, const char *module)
{
    g_autofree char *text = source_has_changed(process, path, module) ? NULL : source_text(path);
    return text != NULL ? g_strsplit(text, "\n", -1) : NULL;
}
