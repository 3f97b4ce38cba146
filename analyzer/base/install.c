#include "base/install.h"

#include <glib.h>
#include <string.h>

#include "base/config.h"

/* What is left of `folder` without `suffix`, or NULL if it does not end so. */
static char *root_before(const char *folder, const char *suffix)
{
    return g_str_has_suffix(folder, suffix) ? g_strndup(folder, strlen(folder) - strlen(suffix))
                                            : NULL;
}

char *install_find(const char *build_path)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    if (program == NULL)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *name = g_path_get_basename(build_path);
    g_autofree char *build_tree = root_before(folder, "/analyzer/cli");
    g_autofree char *prefix = root_before(folder, "/" INSTALL_BINDIR);

    g_autofree char *path = NULL;
    if (build_tree != NULL)
        path = g_build_filename("/", build_tree, build_path, NULL);
    else if (g_path_is_absolute(INSTALL_LIBDIR))
        path = g_build_filename(INSTALL_LIBDIR, "emberline", name, NULL);
    else
        path = g_build_filename("/", prefix != NULL ? prefix : INSTALL_PREFIX, INSTALL_LIBDIR,
                                "emberline", name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}
